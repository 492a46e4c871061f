"""The kinds of figure in the paper's supplement, drawn from whatever the run has."""

import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from matplotlib.figure import Figure as Plot
from PIL import Image

from stylemend.degradations.tasks import COMPOSED_TASKS, LEVELS
from stylemend.images import read_image
from stylemend.report.findings import Findings
from stylemend.report.names import Names, typical_tasks
from stylemend.report.sheets import Tile, sheet, split_view, with_inset
from stylemend.store.entries import Index

SIDE = 192
DDRM_FAMILIES = ("gaussian", "uncropping")
Rows = list[list[Tile]]


@dataclass(frozen=True)
class Figure:
    name: str
    caption: str
    pixels: np.ndarray


def in_rows(tiles: list[Tile], length: int) -> Rows:
    return [tiles[start : start + length] for start in range(0, len(tiles), length)]


class Figures:
    """Figures show the set's first image: nothing is picked for looking good."""

    def __init__(self, findings: Findings) -> None:
        self.study, self.truth, self.tasks = findings.study, findings.truth, findings.tasks
        self.image, self.resolution = next(iter(self.truth)), self.study.config.resolution
        self.method = next(iter(self.study.rows), "input")
        self.some_tasks, self.names = typical_tasks(self.study), Names(self.study)
        self.original: Tile = ("ground truth", self._truth(self.image))

    def __iter__(self) -> Iterator[Figure]:
        method, large = self.method, min(self.resolution * 2, 1024)
        ablations = [row for row in self.study.rows if row in self.study.config.variants]
        rivals = [row for row in self.study.rows if row not in ("robust", *ablations)]
        linear = [name for name, task in self.study.tasks.items() if task.family in DDRM_FAMILIES]
        for name, caption, rows, side in (
            ("dataset", "The test set, up to 100 images.", self._dataset(), 128),
            ("levels", "Degradation levels, with the left eye magnified.", self._levels(), SIDE),
            ("methods", "Each method's result.", self._compare(rivals, self.some_tasks), SIDE),
            ("phases", "The end of each phase of robust.", self._phases(), SIDE),
            ("sweeps", "The methods' grids; * marks the chosen setting.", self._sweeps(), SIDE),
            ("ablations", "Ablations of robust.", self._compare(ablations, self.tasks), SIDE),
            ("ddrm", "The comparison with DDRM.", self._compare(["ddrm"], linear), SIDE),
            ("errors", f"How {method}'s result, degraded again, fits.", self._errors(), SIDE),
            ("composed", f"Composed tasks, restored by {method}.", self._composed(), SIDE),
            ("crops", f"The top-left corner of {method}'s results.", self._crops(), SIDE),
            ("split", f"Left, the damaged input; right, {method}.", self._split(large), large),
        ):
            if rows := [row for row in rows if row]:
                yield Figure(name, caption, sheet(rows, side))
        if (curves := self._curves()) is not None:
            yield Figure("losses", f"The loss of {method} at each step.", curves)

    def _truth(self, name: str) -> np.ndarray:
        return read_image(self.truth[name].path)

    def _tile(self, label: str, task: str, run: str, phase: str = "final") -> list[Tile]:
        """No tile if that picture does not exist. The run `target` is the target itself."""
        results = self.tasks[task]
        if run == "target":
            entry = results.targets.entries.get(self.image)
            path = entry.folder / "target.png" if entry else None
        else:
            picture = results.pictures.get(run, {}).get(phase, {}).get(self.image)
            path = picture.path if picture else None
        return [(label, read_image(path))] if path else []

    def _row(self, task: str, tiles: list[Tile]) -> list[Tile]:
        return (
            [self.original, *self._tile(self.names.task(task), task, "target"), *tiles]
            if tiles
            else []
        )

    def _pairs(self, tasks: Any) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
        for task in tasks:
            tiles = self._tile("", task, "target") + self._tile("", task, self.method)
            if len(tiles) == 2:
                yield task, tiles[0][1], tiles[1][1]

    def _by_level(self) -> list[list[str]]:
        """A row for each family of tasks, or one row if each has a single level."""
        tasks = [task for task in self.study.tasks.values() if task.level]
        rows: dict[str, list[str]] = {task.family: [] for task in tasks}
        for task in sorted(tasks, key=lambda task: LEVELS.index(task.level)):
            rows[task.family].append(task.name)
        return [[task.name for task in tasks]] if len(rows) == len(tasks) else list(rows.values())

    def _dataset(self) -> Rows:
        return in_rows([("", self._truth(name)) for name in islice(self.truth, 100)], 10)

    def _levels(self) -> Rows:
        targets = (
            [t for task in row for t in self._tile(task, task, "target")]
            for row in self._by_level()
        )
        return [
            [(task, with_inset(x, self.resolution, SIDE)) for task, x in row] for row in targets
        ]

    def _phases(self) -> Rows:
        phases = {"W": "W", "W+": "W+", "W++": "final"}.items()
        return [
            self._row(task, [t for name, p in phases for t in self._tile(name, task, "robust", p)])
            for task in self.some_tasks
        ]

    def _sweeps(self) -> Rows:
        rows = []
        for task in self.some_tasks[:2]:
            chosen = self.tasks[task].chosen.values()
            swept = [
                run.name for run in self.study.runs_on(task) if run.grid_point and run.repeat == 1
            ]
            tiles = [
                t
                for run in swept
                for t in self._tile(f"{run} *" if run in chosen else run, task, run)
            ]
            rows += in_rows(self._row(task, tiles), 8)
        return rows

    def _compare(self, methods: list[str], tasks: Any) -> Rows:
        """`robust` beside other methods, on the tasks that those ran."""
        rows = []
        for task in tasks:
            if tiles := [t for method in methods for t in self._tile(method, task, method)]:
                rows.append(self._row(task, self._tile("robust", task, "robust") + tiles))
        return rows

    def _errors(self) -> Rows:
        rows = []
        for task, target, result in self._pairs(self.some_tasks):
            results = self.tasks[task]
            again = results.load(results.targets.entries[self.image]).degrade(result)
            error = (4 * np.abs(again.astype(int) - target)).clip(0, 255).astype(np.uint8)
            tiles = [("error x 4", error), ("result, degraded", again), ("result", result)]
            rows.append(self._row(task, tiles))
        return rows

    def _composed(self) -> Rows:
        pairs = self._pairs(task for task in self.tasks if task in COMPOSED_TASKS)
        return in_rows(
            [t for task, y, x in pairs for t in ((self.names.task(task), y), ("result", x))], 6
        )

    def _crops(self) -> Rows:
        size = min(128, self.resolution // 2)
        return [
            [(task, result[:size, :size]) for task, _, result in self._pairs(row)]
            for row in self._by_level()
        ]

    def _split(self, side: int) -> Rows:
        tiles = [
            (self.names.task(task), split_view(y, x, side))
            for task, y, x in self._pairs(self.some_tasks)
        ]
        return in_rows(tiles, max(2, 1280 // side))

    def _curves(self) -> np.ndarray | None:
        plot = Plot((8, 3.5), layout="constrained")
        axes = plot.subplots(subplot_kw={"xlabel": "step", "ylabel": "loss", "yscale": "log"})
        for task in self.some_tasks:
            results = self.tasks[task]
            run = results.runs.get(results.chosen.get(self.method, ""), Index())
            if (entry := run.entries.get(self.image)) and "losses.json" in entry.hashes:
                phases = json.loads((entry.folder / "losses.json").read_bytes())
                axes.plot(
                    np.concatenate(list(phases.values())),
                    label=self.names.task(task).replace("$", r"\$"),
                    linewidth=1,
                )
        if not axes.lines:
            return None
        plot.legend(loc="outside right upper", frameon=False)
        plot.savefig(buffer := io.BytesIO(), format="png")
        return np.array(Image.open(buffer).convert("RGB"))
