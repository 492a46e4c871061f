"""The `estimate` stage: time a little of everything here, and say what is still to go."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import groupby
from typing import Any

import torch

from stylemend.config.study import Run
from stylemend.dataset.sources import sample_path
from stylemend.degradations.composition import Composition
from stylemend.degradations.target import Target
from stylemend.images import encode, read_image, resize
from stylemend.logs import duration, log, tracked
from stylemend.metrics import patch_fid
from stylemend.metrics.case import Case, Judges, Unscorable
from stylemend.pipeline.plan import Plan
from stylemend.pipeline.remaining import (
    Work,
    dataset_bytes,
    new_photos,
    new_tasks,
    remaining,
    set_size,
)
from stylemend.pipeline.restore import tuned_for
from stylemend.pipeline.score import ScoreTask
from stylemend.restoration.problem import Problem
from stylemend.restoration.solve import solve
from stylemend.restoration.trial import now, seconds_for
from stylemend.weights.register import weights_folder

SECONDS_TO_ALIGN = 1.5  # a photo, on one core


class Estimate:
    def __init__(self, plan: Plan, device: torch.device, start_up: float, at_once: int) -> None:
        """This job took `start_up` to import, as each other will. `at_once` jobs share the work."""
        self.at_once = at_once
        self.plan, self.config, self.device, self.start_up = plan, plan.config, device, start_up
        self.images, self.work = set_size(plan), remaining(plan)
        self.face = resize(
            read_image(sample_path("astronaut.png"))[:256, 100:356], self.config.resolution
        )
        self.judges = Judges(weights_folder(self.config.weights), device)
        self.target, self.metric_seconds = cache(self._target), cache(self._metric_seconds)
        self.saving = self._warm(lambda: encode(self.face))  # seconds for one picture
        self._batches: dict[Any, tuple[float, float]] = {}
        self._models: dict[bool, Any] = {}

    def lines(self) -> list[str]:
        at_once = self.at_once
        seconds, sizes, counts = (
            defaultdict[str, float](float),
            defaultdict[str, float](float),
            Counter[str](),
        )
        longest = 0.0
        for work in tracked(self.work, len(self.work) + 1, "timing"):
            log.info("Timing %s on %s", work.run.name, work.task)
            seconds[work.run.row] += (spent := self._restoring(work))
            sizes[work.run.row] += work.bytes
            counts[work.run.row] += work.images
            longest = max(longest, spent / self.plan.shards)
        seconds["scoring"] = sum(map(self._scoring, self.plan.study.tasks))
        seconds["the rest"], sizes["the rest"] = self._the_rest(), dataset_bytes(self.plan)
        rows = [(row, counts[row] or "", s / at_once, sizes[row]) for row, s in seconds.items()]
        total = max(longest, sum(seconds.values()) / at_once)
        rows.append(("in all", counts.total(), total, sum(sizes.values())))
        where = torch.cuda.get_device_name() if self.device.type == "cuda" else "the CPU"
        return [
            f"Still to go on {where}, with jobs running {at_once} at a time:",
            f"{'':24}{'images':>8}{'time':>10}{'GB':>9}",
            *(f"{row:24}{n:>8}{duration(s):>10}{size / 1e9:9.2f}" for row, n, s, size in rows),
            "Downloads are not counted.",
        ]

    def _restoring(self, work: Work) -> float:
        jobs = min(self.plan.shards, work.images)
        share = math.ceil(work.images / jobs)
        torch.cuda.empty_cache()  # a job starts with a free card, and sizes its batch by that
        models, batch = tuned_for(self.config, work.run.method, self.device, share)
        models = self._models.setdefault(models.compile, models)
        # A step's cost follows the target's size and its mask. The other damage costs little.
        target = self.target(work.task)
        run = work.run
        if run not in self.plan.study.grid_of(run)[: self.at_once]:  # those start with no memo
            run = replace(run, method=run.method.given_memos())
        shape = (target.pixels.shape, "mask" in target.drawn, run.method.total_steps())
        task = work.task if run.method.cost_follows_the_task else ""
        key = (run.row, task, *shape, batch, models.compile)
        if key not in self._batches:
            problem = Problem.of([target] * batch, range(batch), models)
            self._batches[key] = self._time_batch(run, problem)
        each, set_up = self._batches[key]
        batches = jobs * math.ceil(share / batch) if models.compile else work.images / batch
        saving = work.images * work.run.method.pictures * self.saving
        return jobs * (self.start_up + set_up) + batches * each + saving

    def _time_batch(self, run: Run, problem: Problem) -> tuple[float, float]:
        """Its seconds, and those of what a job does only once, such as loading its networks."""
        if (shortest := run.method.shortened(1)) == run.method:  # it can only be run whole
            return seconds_for(run.method, problem), 0
        cold, warm = (self._timed(lambda: list(solve(shortest, problem))) for _ in range(2))
        first = next(
            (set_up for key, (_, set_up) in self._batches.items() if key[0] == run.row), None
        )
        # Later jobs find compiled code on the disk, which is why only the first shape's counts.
        return seconds_for(run.method, problem), max(0, cold - warm) if first is None else first

    def _scoring(self, task: str) -> float:
        job, seconds = ScoreTask(self.plan.study, task, self.plan.shards), 0.0
        for images, metrics in self._unscored(job):
            for name in set(metrics) & set(self.plan.study.metrics) if images else ():
                sets = math.ceil(images / self.images)
                count = sets * self.images if self.plan.study.metrics[name].of_the_set else images
                seconds += count * self.metric_seconds(name, task)
        return seconds + self.start_up if seconds else 0

    def _unscored(self, job: ScoreTask) -> Iterator[tuple[int, list[str]]]:
        """How many pictures still need which metrics."""
        runs = self.plan.study.runs_on(job.task)
        new = Counter({work.run.name: work.images for work in self.work if work.task == job.task})
        if not job.index_file.exists():
            new = Counter({run.name: self.images for run in runs})
            yield self.images, job.metrics_of(None, "final")
        # Embedding the ground truth and the target costs as much as one more prediction.
        yield max(new.values(), default=0), ["accuracy", "fidelity"]
        for _, group in groupby(runs, key=lambda run: run.row):
            first, *_ = rivals = list(group)
            for run in rivals:  # any setting may be the one that is scored in full
                if run.setting != first.setting:
                    yield new[run.name], ["accuracy"]
                    continue
                yield new[run.name], job.metrics_of(run, "final")
                yield new[run.name] * (run.method.pictures - 1), job.metrics_of(run, "earlier")

    def _metric_seconds(self, name: str, task: str) -> float:
        """For one image. Only fidelity's depends on the task."""
        metric = self.plan.study.metrics[name]
        if not metric.needs_target and task != (first := next(iter(self.plan.study.tasks))):
            return self.metric_seconds(name, first)
        if metric.of_the_set:
            crops, size = self.config.crops_of(name)
            few = min(crops, 250 if self.device.type == "cuda" else 8)
            kind = self.config.pfid.inception
            network = patch_fid.load_inception(kind, self.judges.weights, self.device)
            arguments = network, [(self.face, 0)], few, size, self.device
            return self._warm(lambda: patch_fid.crop_statistics(*arguments)) * crops / few
        case = Case(self.face, self.target(task), self.judges)
        if metric.function and not metric.needs_mask:  # the others cost next to nothing
            with suppress(Unscorable):
                return self._warm(lambda: case.score(metric, self.face))
        return 0.0

    def _the_rest(self) -> float:
        """Aligning, degrading and the report."""
        degrading = new_tasks(self.plan) * (self.start_up + 3 * self.images * self.saving)
        reporting = 5 * self.start_up if self.work else 0
        return new_photos(self.plan) * SECONDS_TO_ALIGN + degrading + reporting

    def _warm(self, work: Callable[[], Any]) -> float:
        return min(self._timed(work) for _ in range(2))

    def _target(self, task: str) -> Target:
        return Target.make(self.face, Composition.of(self.plan.study.tasks[task]), 0)

    def _timed(self, work: Callable[[], Any]) -> float:
        start = now(self.device)
        work()
        return now(self.device) - start
