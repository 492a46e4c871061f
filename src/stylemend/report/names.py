"""What readers see methods, tasks and metrics called."""

from dataclasses import dataclass

from stylemend.config.study import Study
from stylemend.degradations.tasks import COMPOSED_TASKS

MOST_TASKS = 8  # that a figure of the supplement shows
ALL_UP_TO = 12  # tasks in the main table and figure


@dataclass(frozen=True)
class Names:
    study: Study

    def method(self, row: str) -> str:
        return self._chosen(row) or ("damaged input" if row == "input" else row)

    def metric(self, name: str) -> str:
        return self._chosen(name) or self.study.metrics[name].heading

    def task(self, name: str) -> str:
        return self._chosen(name) or (
            COMPOSED_TASKS[name].title if name in COMPOSED_TASKS else name
        )

    def about(self, task: str) -> str:
        """What `task` leaves unsaid: the task in words, or else its name in the config."""
        return self.study.tasks[task].title if self.task(task) == task else task

    def _chosen(self, name: str) -> str:
        return self.study.config.report.names.get(name, "")


def typical_tasks(study: Study) -> list[str]:
    """All tasks of a small run. Of a large one: level M, UNAP, and those that have no levels."""
    typical = [
        name
        for name, task in study.tasks.items()
        if task.level == "M" or name == "UNAP" or not (task.level or name in COMPOSED_TASKS)
    ]
    return (typical if len(study.tasks) > MOST_TASKS and typical else list(study.tasks))[
        :MOST_TASKS
    ]


def shown_tasks(study: Study, part: str) -> list[str]:
    """Those of the main `table` or `figure`."""
    chosen = getattr(study.config.report, part).tasks
    if chosen:
        return study.tasks_named(f"report.{part}.tasks", chosen)
    return list(study.tasks) if len(study.tasks) <= ALL_UP_TO else typical_tasks(study)
