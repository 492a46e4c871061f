"""A run's last words: its main scores, what passed a self-check, and where the report is."""

import math
from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean
from typing import Any

from stylemend.config.study import Study
from stylemend.pipeline.align import AlignFaces
from stylemend.pipeline.job import Job
from stylemend.pipeline.precision import ComparePrecisions
from stylemend.pipeline.restore import Shard
from stylemend.pipeline.score import ScoreTask
from stylemend.pipeline.weights import FetchWeights

MOST_TASKS = 6  # a larger run shows only the mean


def main_scores(study: Study, shards: int) -> list[str]:
    values: dict[str, dict[str, list[float]]] = {
        row: defaultdict(list) for row in ["input", *study.rows]
    }
    for task in study.tasks:
        for s in ScoreTask(study, task, shards).result().scores:
            if (
                s.method in values
                and (s.metric, s.phase) == ("accuracy", "final")
                and s.value is not None
            ):
                values[s.method][task].append(s.value)
    tasks = list(study.tasks) if len(study.tasks) <= MOST_TASKS else []
    table = [["", *tasks, "mean"]]
    for row, by_task in values.items():
        means = {task: fmean(each) for task, each in by_task.items()}
        cells = [f"{means[task]:.3f}" if task in means else "n/a" for task in tasks]
        mean = f"{fmean(means.values()):.3f}" if means else "n/a"
        some = f" ({len(means)} of the tasks)" if 0 < len(means) < len(study.tasks) else ""
        table.append([row, *cells, mean + some])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ("  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in table)
    return ["LPIPS to the ground truth (lower is better):", *lines]


def checklist(study: Study, shards: int) -> list[str]:
    """It goes by what is on the disk, so it also holds after some jobs have failed."""
    lines = []
    for kind, checks in (
        ("weights", dict(_weights(study, shards))),
        ("methods", dict(_methods(study, shards))),
        ("metrics", dict(_metrics(study, shards))),
    ):
        for word, wanted in (("Passed", True), ("NOT passed", False)):
            if names := [name for name, passed in checks.items() if passed == wanted]:
                lines.append(f"{word}, {kind}: {', '.join(names)}.")
    distances = _result(ComparePrecisions(study))
    return [*lines, str(distances) if distances else "NOT passed: bfloat16 against float32."]


def _result(job: Job[Any]) -> Any:
    return job.result() if job.index_file.exists() else None


def _weights(study: Study, shards: int) -> Iterator[tuple[str, bool]]:
    """A file has passed once it was verified, and a job that loads it has ended."""
    users: list[tuple[Any, Job[Any]]] = [(AlignFaces(study), AlignFaces(study))]
    users += [(job, job) for job in (ScoreTask(study, task, shards) for task in study.tasks)]
    users += [
        (r.method, Shard(study, r.name, t, 0, shards)) for r in study.runs.values() for t in r.tasks
    ]
    used = {name for user, job in users if job.index_file.exists() for name in user.weights()}
    for name in sorted({name for user, _ in users for name in user.weights()}):
        yield name, name in used and FetchWeights(study, name).index_file.exists()


def _methods(study: Study, shards: int) -> Iterator[tuple[str, bool]]:
    for row in study.rows:
        runs = [run for run in study.runs.values() if run.row == row]
        made = [
            _result(Shard(study, run.name, task, shard, shards))
            for run in runs
            for task in run.tasks
            for shard in range(shards)
        ]
        yield row, bool(made) and all(index and not index.failures for index in made)


def _metrics(study: Study, shards: int) -> Iterator[tuple[str, bool]]:
    results = [_result(ScoreTask(study, task, shards)) for task in study.tasks]
    for name in study.metrics:
        values = [s.value for each in results if each for s in each.scores if s.metric == name]
        yield name, bool(values) and all(v is not None and not math.isnan(v) for v in values)
