"""The paper's tables from our scores: means, bootstrap intervals, ranks and published values."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stylemend.config.study import Run
from stylemend.degradations.tasks import COMPOSED_TASKS, SINGLE_TASKS
from stylemend.metrics.catalogue import METRICS, Metric

RESAMPLES = 2000
THREE = ("accuracy", "fidelity", "pfid")
L1 = ("l1-accuracy", "l1-fidelity", "l1-authenticity")


@dataclass(frozen=True)
class Column:
    label: str
    method: str
    phase: str = "final"
    minus: str = ""  # another method, for a paired difference


@dataclass(frozen=True)
class Cell:
    mean: float | None = None  # None if the method did not run, or no image has a score
    low: float | None = None
    high: float | None = None
    images: int = 0
    missing: int = 0
    rank: int | None = None  # 1 or 2
    published: str = ""
    spread: float | None = None  # the deviation of the mean over a method's repeats


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    metrics: dict[str, Metric]
    columns: list[Column]
    rows: dict[str, dict[str, list[Cell]]]  # by task, then by metric, one for each column


@cache
def published() -> dict[tuple[str, str, str, str], str]:
    frame = pd.read_csv(Path(__file__).with_name("published.csv"), comment="#", dtype=str)
    return {tuple(row[:4]): row[4] for row in frame.itertuples(index=False)}


@cache
def _resamples(images: int) -> np.ndarray:
    return np.random.default_rng(0).integers(images, size=(RESAMPLES, images), dtype=np.int32)


def summarise(values: pd.Series) -> Cell:
    """The mean with its 95% percentile interval over images, and how many have no score."""
    known = values.dropna().to_numpy(float)
    cell = Cell(images=len(known), missing=len(values) - len(known))
    if len(known) < 2 or not np.isfinite(known).all():
        return replace(cell, mean=float(known.mean()) if len(known) else None)
    low, high = np.quantile(known[_resamples(len(known))].mean(1), [0.025, 0.975])
    return replace(cell, mean=float(known.mean()), low=float(low), high=float(high))


def spread_of(repeats: list[float]) -> float | None:
    return (
        float(np.std(repeats, ddof=1)) if len(repeats) > 1 and np.isfinite(repeats).all() else None
    )


class Scores:
    def __init__(
        self,
        rows: Sequence[Mapping[str, Any]],
        metrics: Mapping[str, Metric] = METRICS,
        unranked: Collection[str] = (),
    ) -> None:
        frame = pd.DataFrame(rows, dtype=object).astype({"value": float}).set_index("image")
        groups = frame.groupby(["method", "task", "phase", "metric"], sort=False)["value"]
        self.values: dict[Any, pd.Series] = dict(iter(groups))
        self.methods = list(frame["method"].unique())
        self.tasks = list(frame["task"].unique())
        self.metrics, self.unranked = metrics, unranked

    def cell(self, task: str, metric: str, column: Column) -> Cell:
        key = (column.method, task, column.phase, metric)
        values = self.values.get(key)
        if column.minus:
            other = self.values.get((column.minus, task, "final", metric))
            return Cell() if values is None or other is None else summarise(values - other)
        cell = Cell() if values is None else summarise(values)
        return replace(
            cell, published=published().get(key, ""), spread=spread_of(self.repeats(*key))
        )

    def repeats(self, method: str, *rest: str) -> list[float]:
        """Each repeat's mean over the images."""
        keys = takewhile(self.values.__contains__, ((f"{method}~{n}", *rest) for n in count(1)))
        return [self.values[key].mean() for key in keys]

    def ranked(self, cells: list[Cell], metric: str) -> list[Cell]:
        """Mark the best and second best. A mean over fewer images does not compete."""
        if metric in self.unranked:
            return cells
        fewest = min((cell.missing for cell in cells if cell.mean is not None), default=0)
        whole = [cell.mean for cell in cells if cell.mean is not None and cell.missing == fewest]
        order = sorted(set(whole), reverse=self.metrics[metric].higher_is_better)
        order = order[: min(2, len(whole) - 1)]
        return [
            replace(cell, rank=order.index(cell.mean) + 1)
            if cell.mean in order and cell.missing == fewest
            else cell
            for cell in cells
        ]

    def table(
        self,
        name: str,
        title: str,
        metrics: Sequence[str],
        columns: list[Column],
        tasks: Sequence[str] | Mapping[str, Any] | None = None,
        needs: slice = slice(None),
    ) -> Table:
        """It has a row for each task on which one of `columns[needs]` ran."""
        present = [
            (task, metric)
            for task in self.tasks
            for metric in metrics
            if task in (tasks or self.tasks)
            and any((c.method, task, c.phase, metric) in self.values for c in columns[needs])
        ]
        metrics = [metric for metric in metrics if any(m == metric for _, m in present)]
        columns = [column for column in columns if column.method in self.methods]
        rows: dict[str, dict[str, list[Cell]]] = {}
        for task in dict(present):
            cells = {m: [self.cell(task, m, column) for column in columns] for m in metrics}
            rows[task] = {m: c if columns[0].minus else self.ranked(c, m) for m, c in cells.items()}
        return Table(name, title, {m: self.metrics[m] for m in metrics}, columns, rows)


def build_tables(scores: Scores, runs: Sequence[Run]) -> list[Table]:
    """Every table that this run has scores for."""
    return [table for table in _tables(scores, runs) if table.rows]


def _tables(scores: Scores, runs: Sequence[Run]) -> Iterator[Table]:
    table, others = scores.table, slice(1, None)
    variants = dict.fromkeys(run.row for run in runs if run.is_variant)
    rows = dict.fromkeys(["input", *(run.row for run in runs if run.tasks and not run.is_variant)])
    methods = [Column(row, row) for row in rows]
    for metric in (name for name in scores.metrics if name not in (*L1, "niqe")):
        name = metric if metric in METRICS else f"metric-{metric.replace(':', '-')}"
        yield table(name, f"All methods by {scores.metrics[metric].heading}", [metric], methods)
    if "robust" in scores.methods:
        paired = [replace(c, minus="robust") for c in methods if c.method != "robust"]
        title = "Paired differences: each method minus robust, image by image"
        yield table("differences", title, ["accuracy"], paired)

    scales = {"all": "robust", "quarter": "robust-lpips-quarter", "full": "robust-lpips-full"}
    momenta = {"0": "robust", "0.5": "robust-momentum-0.5", "0.9": "robust-momentum-0.9"}
    ablations = {*scales.values(), *momenta.values()}
    own = {m: m for m in ["robust", *(m for m in variants if m not in ablations)]}
    for name, title, named in (
        ("table1", "Table 1. The scales at which the loss takes LPIPS", scales),
        ("table2", "Table 2. Momentum", momenta),
        ("variants", "Your variants of robust", own),
    ):
        yield table(name, title, THREE, [Column(*pair) for pair in named.items()], needs=others)
    restorers = methods[1:]
    yield table("table3", "Table 3. Uncropping, by L1", L1, restorers, ["uncropping"])

    grids: dict[str, list[Column]] = {}
    for run in (run for run in runs if run.grid_point and run.repeat == 1):
        grids.setdefault(run.row, []).append(Column(", ".join(run.grid_point), run.name))
    kinds = (("single", SINGLE_TASKS), ("composed", COMPOSED_TASKS))
    for first, method, setting in ((4, "pulse", "geodesic weight"), (6, "lbrgm", "two lambdas")):
        columns = grids.pop(method, [])
        for number, (kind, tasks) in enumerate(kinds, first):
            title = f"Table {number}. {method} by its {setting}, {kind} tasks"
            yield table(f"table{number}", title, ["accuracy"], columns, tasks)
    for method, columns in grids.items():
        yield table(f"grid-{method}", f"The grid of {method}", ["accuracy"], columns)
    phases = [Column("W", "robust", "W"), Column("W+", "robust", "W+"), Column("W++", "robust")]
    for number, (kind, tasks) in enumerate(kinds, 8):
        title = f"Table {number}. The phases of robust, {kind} tasks"
        yield table(f"table{number}", title, THREE, phases, tasks)
    yield table("table10", "Table 10. NIQE", ["niqe"], methods, needs=others)
