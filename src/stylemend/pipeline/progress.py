"""The whole run's progress and its failures, from the notes that its jobs leave."""

import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from stylemend.logs import Status, duration
from stylemend.pipeline.align import AlignFaces
from stylemend.pipeline.collect import CollectPhotos
from stylemend.pipeline.job import Job
from stylemend.pipeline.plan import Plan
from stylemend.pipeline.remaining import new_photos, remaining, set_size
from stylemend.pipeline.restore import RestoreImages
from stylemend.pipeline.score import ScoreTask
from stylemend.pipeline.train import TrainMend

QUIET_MINUTES = 15  # output to a file gets a line for each tenth of the work, and at least so often


@dataclass(frozen=True)
class Watched:
    log: Path
    weight: float
    has_ended: Callable[[], bool]


class Weigher:
    """Guesses each job's seconds. Only their ratios matter: the pace is measured as they run."""

    def __init__(self, plan: Plan, on_gpu: bool) -> None:
        self.left = {(work.run.name, work.task): work.images for work in remaining(plan)}
        self.images, self.photos, side = set_size(plan), new_photos(plan), plan.config.resolution
        self.step = 0.002 + 0.008 * (side / 1024) ** 2 if on_gpu else 0.4 * (side / 128) ** 1.7
        self.crops = (
            plan.config.pfid.crops * (0.0005 if on_gpu else 0.2)
            if "pfid" in plan.study.metrics
            else 0
        )

    def __call__(self, job: Job[Any] | None) -> float:
        if isinstance(job, RestoreImages):
            steps = (
                self.left.get((job.run, job.task), 0)
                / job.shards
                * (job.method.total_steps() or 100)
            )
            shrinks = job.study.tasks[job.task].shrinks_by > 1
            return 1 + (4 + steps * self.step * (0.6 if shrinks else 1) if steps else 0)
        if isinstance(job, ScoreTask):
            runs = job.study.runs_on(job.task)
            pictures = sum(self.left.get((r.name, job.task), 0) * r.method.pictures for r in runs)
            return 5 + (self.images + pictures) * (self.step + self.crops)
        if isinstance(job, AlignFaces | CollectPhotos):
            is_slow = isinstance(job, AlignFaces) or job.config.dataset.source == "flickr"
            return 1 + (1.5 * self.photos if is_slow else 0)
        if isinstance(job, TrainMend):
            return job.recipe.lessons
        return 3 if job else 100  # `estimate` and `prune` have no index, and run alone


class Monitor(threading.Thread):
    def __init__(self, jobs: Sequence[Watched]) -> None:
        super().__init__(daemon=True)
        self.jobs, self.ended, self.began = jobs, threading.Event(), time.monotonic()
        for job in jobs:
            Status(job.log).clear()

    def run(self) -> None:
        on_screen, tenths, shown = sys.stderr.isatty(), 0, self.began
        while not self.ended.wait(1):
            share, line = self.progress()
            if on_screen:  # the cursor goes back, so that a warning writes over this line
                print(f"\x1b[K{line}\r", end="", file=sys.stderr, flush=True)
            elif time.monotonic() - shown > (
                10 if int(10 * share) > tenths else 60 * QUIET_MINUTES
            ):
                print(line, file=sys.stderr, flush=True)
                tenths, shown = int(10 * share), time.monotonic()
        if on_screen:
            print("\x1b[K", end="", file=sys.stderr, flush=True)

    def progress(self) -> tuple[float, str]:
        ended = [job.has_ended() for job in self.jobs]
        shares = (
            1 if end else Status(j.log).share() for j, end in zip(self.jobs, ended, strict=True)
        )
        weights = [job.weight for job in self.jobs]
        share, spent = fmean(list(shares), weights), time.monotonic() - self.began
        line = f"{share:4.0%} done, {sum(ended)} of {len(ended)} jobs, {duration(spent)} so far"
        if 0 < share < 1 and spent > 10:
            line += f", about {duration(spent * (1 - share) / share)} left"
        return share, line

    def stop(self) -> None:
        self.ended.set()
        self.join()


def failures(logs: Sequence[Path], scheduler_said: Mapping[Path, str]) -> list[str]:
    """Each cause once, after the jobs that it stopped."""
    if not logs:
        return ["Stopped. Run again to resume."]
    unknown = "It did not start, or was stopped from outside, as when memory or time runs out."
    by_cause = defaultdict(list)
    for log in sorted(logs):
        by_cause[Status(log).error() or scheduler_said.get(log) or unknown].append(log)
    lines = [f"{len(logs)} {'job' if len(logs) == 1 else 'jobs'} failed. Run again to resume."]
    for cause, stopped in by_cause.items():
        lines += [*(f"- {log}" for log in stopped), *(f"    {line}" for line in cause.splitlines())]
    return lines
