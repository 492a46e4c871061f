"""What a config asks for: its tasks, runs and metrics, spelled out and checked."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from stylemend.config.loading import refuse, suggestion, typed, with_defaults
from stylemend.config.schema import Config, section_name
from stylemend.degradations.tasks import MIN_TARGET_SIDE, PAPER_TASKS, Stage, Task, linear_tasks
from stylemend.metrics.catalogue import METRICS
from stylemend.restoration.methods import BUILT_IN, Custom, Method, Predictions, Robust
from stylemend.weights.register import PRIORS


@dataclass(frozen=True)
class Run:
    """A method with one choice of its settings."""

    row: str  # its name in the config's `methods`
    method: Method
    tasks: tuple[str, ...]
    grid_point: tuple[str, ...] = ()  # the values of the settings that the method sweeps
    is_variant: bool = False

    @property
    def name(self) -> str:
        return f"{self.row}@{'_'.join(self.grid_point)}" if self.grid_point else self.row


class Study:
    def __init__(self, config: Config) -> None:
        self.config = config
        self._known = self._known_tasks()
        self.tasks = self._spelled_out("tasks", config.tasks)
        self._check_methods()
        self._only = {row: self._spelled_out(f"only.{row}", t) for row, t in config.only.items()}
        self.rows = [row for row in dict.fromkeys(config.methods) if row != "input"]
        self.runs = {run.name: run for row in self.rows for run in self._runs_of(row)}
        self.metrics = {
            name: metric
            for wanted in ("accuracy", *config.metrics)
            for name, metric in METRICS.items()
            if wanted == (metric.group or name)
        }
        self._check_sizes()

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "Study":
        """From a whole config, as a job gets it."""
        return cls(typed(settings))

    @classmethod
    def load(cls, changes: Mapping[str, Any]) -> "Study":
        return cls.of(with_defaults(changes))

    @property
    def in_training_data(self) -> bool:
        dataset = self.config.dataset
        # FFHQ was collected from Flickr in 2018.
        too_early = dataset.source == "flickr" and dataset.flickr.uploaded_from.year < 2019
        return dataset.in_training_data or too_early

    def notes(self) -> Iterator[str]:
        """What is allowed, since overlays do it, and yet may be a mistake."""
        for row in self.rows:
            named = self.config.only.get(row, [])
            if named and not any(run.tasks for run in self.runs.values() if run.row == row):
                yield f"`only.{row}` names none of this run's `tasks`, so {row} does not run."
            elif absent := [n for n in named if n in self._known and n not in self.tasks]:
                yield f"`only.{row}` names {', '.join(absent)}, which `tasks` leaves out."

    def runs_on(self, task: str) -> list[Run]:
        return [run for run in self.runs.values() if task in run.tasks]

    def grid_of(self, run: Run) -> list[Run]:
        """The runs of its row, itself included."""
        return [other for other in self.runs.values() if other.row == run.row]

    def _known_tasks(self) -> dict[str, Task]:
        known = PAPER_TASKS | linear_tasks(
            self.config.gaussian_sigmas, self.config.uncropping_share
        )
        taken = {name for task in known.values() for name in (task.name, *task.groups)}
        for name, custom in self.config.custom_tasks.items():
            if name in taken:
                refuse(f"custom_tasks.{name}", "that name is taken.")
            known[name] = Task(name, (Stage(custom.entry, custom.settings),))
        return known

    def _spelled_out(self, key: str, names: list[str]) -> dict[str, Task]:
        groups: dict[str, list[Task]] = {}
        for task in self._known.values():
            for name in (task.name, *task.groups):
                groups.setdefault(name, []).append(task)
        for name in names:
            if name not in groups:
                refuse(key, f"there is no task '{name}'.{suggestion(name, groups)}")
        return {task.name: task for name in names for task in groups[name]}

    def _check_methods(self) -> None:
        config, known = self.config, ["input", *BUILT_IN]
        for key, names in (
            ("variants", config.variants),
            ("custom_methods", config.custom_methods),
        ):
            for name in names:
                if name in known:
                    refuse(f"{key}.{name}", "that name is taken.")
                known.append(name)
        for name, custom in config.custom_methods.items():
            if bool(custom.entry) == bool(custom.predictions):
                refuse(f"custom_methods.{name}", "give either `entry` or `predictions`.")
        for key, used in (("methods", config.methods), ("only", list(config.only))):
            for name in used:
                if name not in known:
                    refuse(key, f"there is no method '{name}'.{suggestion(name, known)}")

    def _runs_of(self, row: str) -> Iterator[Run]:
        allowed = [
            task for task in self.tasks.values() if task.name in self._only.get(row, self.tasks)
        ]
        for method in self._methods_of(row):
            tasks = tuple(task.name for task in allowed if method.can_do(task))
            point = tuple(_shortest(getattr(method, setting)) for setting in method.swept)
            yield Run(row, method, tasks, point, is_variant=row in self.config.variants)

    def _methods_of(self, row: str) -> list[Method]:
        """One for each point of its grid."""
        config = self.config
        if custom := config.custom_methods.get(row):
            if custom.predictions:
                return [Predictions(custom.predictions)]
            return [Custom(str(custom.entry), custom.settings)]
        kind = BUILT_IN.get(row, Robust)
        if kind is Robust:
            return [config.robust(row)]
        settings = dict(getattr(config, section_name(kind)))
        points = (p if isinstance(p, tuple) else (p,) for p in settings.pop("grid", [()]))
        return [kind(**settings, **dict(zip(kind.swept, p, strict=True))) for p in points]

    def _check_sizes(self) -> None:
        resolution, prior = self.config.resolution, self.config.prior
        if resolution & (resolution - 1):
            refuse("resolution", f"it should be a power of two, not {resolution}.")
        if resolution > PRIORS.get(prior, resolution):
            refuse("resolution", f"{prior} draws at most {PRIORS[prior]} px.")
        for task in self.tasks.values():
            if resolution < (needed := MIN_TARGET_SIDE * task.shrinks_by):
                refuse(
                    "tasks",
                    f"{task.name} would leave under {MIN_TARGET_SIDE} px at resolution "
                    f"{resolution}. It needs resolution {needed} or more.",
                )
            self._check_fairness(task)
        if "pfid" in self.metrics and self.config.pfid.crop_size > resolution:
            refuse("pfid.crop_size", f"it is larger than the resolution, {resolution}.")

    def _check_fairness(self, task: Task) -> None:
        sides = {run.row: run.method.smallest_fair_target() for run in self.runs_on(task.name)}
        target = self.config.resolution // task.shrinks_by
        if any(side <= target for side in sides.values()):
            for row in (row for row, side in sides.items() if side > target):
                refuse(
                    "tasks",
                    f"at resolution {self.config.resolution}, {task.name} leaves {target} px, "
                    f"where {row} has no LPIPS term, so comparing it with other methods would be "
                    f"unfair. It needs resolution {sides[row] * task.shrinks_by} or more.",
                )


def _shortest(value: float) -> str:
    """As short as it can be without two values getting one name."""
    return f"{value:g}" if float(f"{value:g}") == value else repr(value)
