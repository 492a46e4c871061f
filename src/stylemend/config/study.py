"""What a config asks for: its tasks, runs and metrics, spelled out and checked."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

from stylemend.config.loading import refuse, suggestion, typed, with_defaults
from stylemend.config.metrics import metrics_named
from stylemend.config.schema import Config, CustomMethod, section_name
from stylemend.config.tasks import check_size, known_tasks, spelled_out
from stylemend.degradations.tasks import Task, standard_tasks
from stylemend.files import digest
from stylemend.restoration.methods import BUILT_IN, RESERVED, Custom, Method, Predictions, Robust
from stylemend.weights.register import PRIORS

MAX_GRID = 1000


@dataclass(frozen=True)
class Run:
    """A method with one choice of its settings, and one seed."""

    row: str  # its name in the config's `methods`
    method: Method
    tasks: tuple[str, ...]
    grid_point: tuple[str, ...] = ()  # the values of the settings that the method sweeps
    is_variant: bool = False
    repeat: int = 1

    @property
    def setting(self) -> str:
        """The name that its repeats share."""
        return f"{self.row}@{'_'.join(self.grid_point)}" if self.grid_point else self.row

    @property
    def name(self) -> str:
        return self.setting if self.repeat == 1 else f"{self.setting}~{self.repeat}"


class Study:
    def __init__(self, config: Config) -> None:
        self.config = config
        self._known = known_tasks(config)
        self.tasks = spelled_out("tasks", config.tasks, self._known)
        self._check_methods()
        self._only = {r: spelled_out(f"only.{r}", t, self._known) for r, t in config.only.items()}
        self.rows = [row for row in dict.fromkeys(config.methods) if row != "input"]
        self.runs = {run.name: run for row in self.rows for run in self._runs_of(row)}
        self.metrics = metrics_named(["accuracy", *config.metrics], config)
        self._check_sizes()
        self._check_report()

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Study:
        """From a whole config, as a job gets it."""
        return cls(typed(settings))

    @classmethod
    def load(cls, changes: Mapping[str, Any]) -> Study:
        return cls.of(with_defaults(changes))

    @property
    def in_training_data(self) -> bool:
        dataset = self.config.dataset
        # FFHQ was collected from Flickr in 2018.
        too_early = dataset.source == "flickr" and dataset.flickr.uploaded_from.year < 2019
        return dataset.in_training_data or too_early

    def notes(self) -> Iterator[str]:
        """What is allowed, since overlays do it, and yet may be a mistake."""
        yield from self.left_out()
        for row in self.rows:
            named = self.config.only.get(row, [])
            if named and not any(run.tasks for run in self.runs.values() if run.row == row):
                yield f"`only.{row}` names none of this run's `tasks`, so {row} does not run."
            elif absent := [n for n in named if n in self._known and n not in self.tasks]:
                yield f"`only.{row}` names {', '.join(absent)}, which `tasks` leaves out."

    def left_out(self) -> Iterator[str]:
        """What the config asks for and cannot have."""
        for row in self.rows:
            method = next(run.method for run in self.runs.values() if run.row == row)
            if names := [task.name for task in self._allowed(row) if not method.can_do(task)]:
                some = ", ".join(names[:5]) + (f" and {len(names) - 5} more" if names[5:] else "")
                yield f"{row} is left out of the tasks that it cannot do: {some}."
        if "standard" in self.config.tasks and "standard" not in self.config.custom_tasks:
            for name, task in standard_tasks(self.config.resolution).items():
                if task.groups and name in self.config.custom_tasks:
                    yield f"Your own task {name} replaces ours, so `standard` leaves it out."

    def runs_on(self, task: str) -> list[Run]:
        return [run for run in self.runs.values() if task in run.tasks]

    def grid_of(self, run: Run) -> list[Run]:
        """The runs of its row that have its seed, itself included."""
        return [r for r in self.runs.values() if (r.row, r.repeat) == (run.row, run.repeat)]

    def plugin_of(self, run: Run) -> CustomMethod | None:
        """The user's own method, with this run's settings."""
        custom = self.config.custom_methods.get(run.row)
        return custom and custom.model_copy(update={"settings": run.method.keywords()})

    def tasks_named(self, key: str, names: list[str]) -> list[str]:
        return [name for name in spelled_out(key, names, self._known) if name in self.tasks]

    def _check_methods(self) -> None:
        config, own = self.config, list[str]()
        for key, names in (
            ("variants", config.variants),
            ("custom_methods", config.custom_methods),
        ):
            for name in names:
                if name in (*RESERVED, *own):
                    refuse(f"{key}.{name}", "that name is taken.")
                own.append(name)
        for name, custom in config.custom_methods.items():
            if bool(custom.entry) == bool(custom.predictions):
                refuse(
                    f"custom_methods.{name}", "give either `entry` or `predictions`, or `deepinv`."
                )
            if custom.predictions and (custom.grid or config.repeats.get(name, 1) > 1):
                refuse(f"custom_methods.{name}", "predictions have no grid and no repeats.")
            if math.prod(map(len, custom.grid.values())) > MAX_GRID:
                refuse(f"custom_methods.{name}.grid", f"it has more than {MAX_GRID} points.")
        known = ["input", *BUILT_IN, *own]
        for key in ("methods", "only", "repeats"):
            for name in getattr(config, key):
                if name not in known:
                    refuse(key, f"there is no method '{name}'.{suggestion(name, known)}")

    def _allowed(self, row: str) -> list[Task]:
        return [
            task for task in self.tasks.values() if task.name in self._only.get(row, self.tasks)
        ]

    def _runs_of(self, row: str) -> Iterator[Run]:
        allowed, repeats = self._allowed(row), range(1, self.config.repeats.get(row, 1) + 1)
        for method, repeat in product(self._methods_of(row), repeats):
            tasks = tuple(task.name for task in allowed if method.can_do(task))
            point = tuple(map(_shortest, method.grid_point().values()))
            yield Run(row, method, tasks, point, row in self.config.variants, repeat)

    def _methods_of(self, row: str) -> list[Method]:
        """One for each point of its grid."""
        config = self.config
        if custom := config.custom_methods.get(row):
            if custom.predictions:
                return [Predictions(custom.predictions)]
            changes = (
                dict(zip(custom.grid, p, strict=True)) for p in product(*custom.grid.values())
            )
            return [
                Custom(custom.entry, custom.settings | change, tuple(change), not custom.deepinv)
                for change in changes
            ]
        kind = Robust if row in config.variants else BUILT_IN[row]
        if kind is Robust:
            return [config.robust(row)]
        settings = dict(getattr(config, section_name(kind)))
        points = (p if isinstance(p, tuple) else (p,) for p in settings.pop("grid", [()]))
        return [kind(**settings, **dict(zip(kind.swept, p, strict=True))) for p in points]

    def _check_sizes(self) -> None:
        check_resolution(self.config)
        for task in self.tasks.values():
            check_size(task, self.config.resolution)
            self._check_fairness(task)
        if "pfid" in self.metrics and self.config.pfid.crop_size > self.config.resolution:
            refuse("pfid.crop_size", f"it is larger than the resolution, {self.config.resolution}.")

    def _check_report(self) -> None:
        report = self.config.report
        for part in ("table", "figure"):
            key, names = f"report.{part}.tasks", getattr(report, part).tasks
            if names and not self.tasks_named(key, names):
                refuse(key, "`tasks` has none of these.")
        for name in report.table.metrics or ():
            if not metrics_named([name], self.config).keys() <= self.metrics.keys():
                refuse("report.table.metrics", f"add {name} to `metrics` too.")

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


def check_resolution(config: Config) -> None:
    resolution, prior = config.resolution, config.prior
    if resolution & (resolution - 1):
        refuse("resolution", f"it should be a power of two, not {resolution}.")
    if resolution > PRIORS.get(prior, resolution):
        refuse("resolution", f"{prior} draws at most {PRIORS[prior]} px.")


def _shortest(value: Any) -> str:
    """As short as it can be without two values getting one name, and safe in a path."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return f"{value:g}" if float(f"{value:g}") == value else repr(value)
    safe = re.sub(r"[^A-Za-z0-9.+-]+", "-", text := str(value))[-30:]
    return text if safe == text else f"{safe.strip('-')}-{digest(text)[:6]}"
