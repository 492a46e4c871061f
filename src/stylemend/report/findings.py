"""All that a report is made from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from stylemend.config.study import Study
from stylemend.dataset.selection import Selection
from stylemend.degradations.target import Target
from stylemend.degradations.tasks import Task
from stylemend.store.entries import Entry, File, Index


@dataclass
class TaskResults:
    task: Task
    targets: Index
    load: Callable[[Entry], Target]
    runs: dict[str, Index]
    pictures: dict[str, dict[str, dict[str, File]]]  # by run or row, phase and image
    chosen: dict[str, str]  # each row's run

    def __post_init__(self) -> None:
        self.pictures |= {row: self.pictures[run] for row, run in self.chosen.items()}


@dataclass(frozen=True)
class Findings:
    study: Study
    selection: Selection
    truth: Mapping[str, File]
    tasks: Mapping[str, TaskResults]
    scores: list[dict[str, Any]]  # the lines of metrics.csv, each with `why` it has no value
    provenance: Mapping[str, Any]
