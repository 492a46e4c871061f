"""The `metrics` stage for one task: score every method, and choose each baseline's best setting."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from itertools import groupby, product
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from stylemend.config.study import Run
from stylemend.degradations.tasks import COMPOSED_TASKS
from stylemend.images import read_image
from stylemend.logs import tracked
from stylemend.pipeline import own_code
from stylemend.pipeline.degrade import MakeTargets
from stylemend.pipeline.job import plain
from stylemend.pipeline.reference import ENTRIES, STATISTICS, Cropping, FitReference
from stylemend.pipeline.restore import pictures_of, read_runs
from stylemend.pipeline.truth import MakeTruth
from stylemend.pipeline.weights import hashes_of
from stylemend.restoration.methods import Predictions
from stylemend.store.code import code_of
from stylemend.store.entries import Entry, Made, Notebook, Recipe


@dataclass(frozen=True)
class Score:
    """A line of `metrics.csv`."""

    method: str
    task: str
    phase: str
    image: str  # empty for a score of the whole set
    metric: str
    value: float | None = None
    why: str = ""  # there is no value


@dataclass(frozen=True)
class TaskScores:
    scores: list[Score]
    chosen: dict[str, str]  # each row's run
    weights: dict[str, str]  # the hashes of the metrics' own


class Question(NamedTuple):
    image: str
    run: str
    phase: str
    metric: str


@dataclass
class ScoreTask(Cropping[TaskScores]):
    task: str
    shards: int
    rule, stage, index, gives = "score_task", "metrics", "scores/{task}.json", TaskScores

    def metrics_of(self, run: Run | None, phase: str) -> list[str]:
        """Costly metrics go only where one of the paper's tables shows them. No run is `input`."""
        metrics, is_variant = dict(self.study.metrics), bool(run and run.is_variant)
        if run is None or isinstance(run.method, Predictions):
            metrics.pop("seconds", None)
        if phase == "final":
            is_single = not is_variant and self.task not in COMPOSED_TASKS
            return [name for name, m in metrics.items() if is_single or not m.single_tasks_only]
        if run is None or is_variant:
            return []
        in_table = ["pfid"] if run.method.last_phase else []
        return [name for name, m in metrics.items() if m.every_phase or name in in_table]

    def weights(self) -> list[str]:
        metrics = self.metrics_of(None, "final")
        names = {name for metric in metrics for name in self.study.metrics[metric].weights}
        return sorted(names | {self.inception} if self.set_metrics else names)

    def settings(self) -> dict[str, Any]:
        runs = {run.name: self.metrics_of(run, "final") for run in self.study.runs_on(self.task)}
        return {
            "the list of methods": list(runs),
            "metrics": [self.metrics_of(None, "final"), runs],
            "shards": self.shards,
        } | {
            name: [metric.keywords, self._files_of(name)]
            for name, metric in self.study.metrics.items()
            if metric.keywords
        }

    def _files_of(self, metric: str) -> list[Path]:
        return own_code.data_files(self.config.custom_metrics.get(metric), self.folder)

    def entry_points(self) -> list[str]:
        operators = MakeTargets(self.study, self.task).entry_points()
        metrics = (entry for metric in self.study.metrics.values() for entry in metric.entries)
        return [FitReference.__module__, *operators, *metrics]

    def work(self) -> TaskScores:
        self.source = MakeTargets(self.study, self.task)
        self.truth, self.targets = self.read(MakeTruth(self.study)), self.read(self.source)
        self.restored = read_runs(self, self.task, self.shards)
        self.pictures = pictures_of(self.targets, self.restored)
        self.hashes = hashes_of(self, self.weights())
        self.files = {m: list(map(self.hash_of, self._files_of(m))) for m in self.study.metrics}
        self.notebook = self.shelf(Notebook(self.index_file.with_suffix(".jsonl"), self.policy))

        # Choose each row's most accurate setting.
        runs = self.study.runs_on(self.task)
        tried = [(r.setting, r.name, "final", ["accuracy"]) for r in runs if r.grid_point]
        swept, chosen = _means(self._scores(tried)), {"input": "input"}
        for row, rivals in groupby(runs, key=lambda run: run.row):
            chosen[row] = min((run.setting for run in rivals), key=lambda run: _cost(run, swept))
        # Score it in full. With repeats, the row has their means, and each has lines of its own.
        requests = [("input", "input", "final", self.metrics_of(None, "final"))]
        for run in (run for run in runs if run.setting == chosen[run.row]):
            repeated = (
                [f"{run.row}~{run.repeat}"] if self.config.repeats.get(run.row, 1) > 1 else []
            )
            for name, phase in product([run.row, *repeated], self.pictures[run.name]):
                requests.append((name, run.name, phase, self.metrics_of(run, phase)))
        return TaskScores(_means(self._scores(requests)) + swept, chosen, self.hashes)

    def _scores(self, requests: list[tuple[str, str, str, list[str]]]) -> list[Score]:
        """Each request is a row's name, its run, a phase and its metrics."""
        masked = any("mask.png" in entry.hashes for entry in self.targets.entries.values())
        asked = [
            (row, Question(image, run, phase, metric))
            for images, of_the_set in ((list(self.truth.entries), False), ([""], True))
            for row, run, phase, metrics in requests
            for image in images
            for metric in metrics
            if self.study.metrics[metric].of_the_set == of_the_set
            and (masked or not self.study.metrics[metric].needs_mask)
        ]
        recipes = {question: self._recipe(question) for _, question in asked}
        # Equal pictures, such as an unchanged input, share one entry.
        self.questions = {r.key: q for q, r in recipes.items() if isinstance(r, Recipe)}
        wanted = {r.key: r for r in recipes.values() if isinstance(r, Recipe)}
        entries, scores = self.notebook.obtain(wanted, self._answer).entries, []
        for row, question in asked:
            recipe = recipes[question]
            answer = entries[recipe.key].info if isinstance(recipe, Recipe) else recipe
            scores.append(
                Score(row, self.task, question.phase, question.image, question.metric, **answer)
            )
        return scores

    def _recipe(self, question: Question) -> Recipe | dict[str, Any]:
        """Or the answer, if it takes no work: a time, or why there is nothing to score."""
        image, run, phase, name = question
        pictures, metric = self.pictures[run][phase], self.study.metrics[name]
        inputs = dict[str, Any](metric=name)
        if metric.keywords:
            inputs |= {"settings": plain(metric.keywords), "files": self.files[name]}
        if metric.of_the_set:
            if absent := len(self.truth.entries) - len(pictures):
                return {
                    "why": f"{metric.heading} needs the whole set, and {absent} images are missing"
                }
            if self.config.crops_of(name)[0] * len(pictures) < 2:
                return {"why": f"{metric.heading} needs two images or more"}
            reference = self._references[ENTRIES[name]]
            inputs["reference"] = [reference.key, reference.hashes]
            inputs["pictures"] = {name: file.sha256 for name, file in pictures.items()}
        elif image not in pictures:
            return {"why": self.restored[run].failures.get(image, "no prediction")}
        elif name == "seconds":
            return {"value": sum(self.restored[run].entries[image].info["seconds"].values())}
        else:
            target = self.targets.entries[image]
            inputs |= {"picture": pictures[image].sha256, "target": [target.key, target.hashes]}
            inputs["weights"] = [self.hashes[weights] for weights in metric.weights]
        return Recipe(inputs, _code_of(*metric.entries, *self.source.entry_points()))

    def _answer(self, keys: list[str]) -> Iterator[tuple[str, Made]]:
        """Image by image, so that each ground truth goes through VGG once."""
        from stylemend.metrics.case import Case, Judges, Unscorable

        judges = Judges(self.weights_folder, self.device)  # before a user's code can start CUDA
        ordered = sorted(keys, key=self.questions.__getitem__, reverse=True)
        load = lru_cache(1)(read_image)
        for image, group in groupby(
            tracked(ordered, len(keys), "scoring"), key=lambda key: self.questions[key].image
        ):
            if image:
                truth = read_image(self.truth.entries[image].folder / "truth.png")
                case = Case(truth, self.source.load(self.targets.entries[image]), judges)
            for key in group:
                _, run, phase, metric = self.questions[key]
                pictures = self.pictures[run][phase]
                try:
                    if image:
                        value = case.score(self.study.metrics[metric], load(pictures[image].path))
                    else:
                        fitted = self.statistics(metric, pictures, "prediction")
                        file = self._references[ENTRIES[metric]].file(STATISTICS).path
                        value = fitted.distance(fitted.load(file, self.device))
                    yield key, Made({}, {"value": value})
                except Unscorable as reason:
                    yield key, Made({}, {"why": str(reason)})

    @cached_property
    def _references(self) -> dict[str, Entry]:
        return self.read(FitReference(self.study)).entries


@cache
def _code_of(*entries: str) -> dict[str, str]:
    return code_of(__name__, FitReference.__module__, *entries)


def _means(scores: list[Score]) -> list[Score]:
    """One line in place of each set of repeats. It has no value if any of them has none."""
    repeats = defaultdict(list)
    for score in scores:
        repeats[replace(score, value=None, why="")].append(score)
    return [
        next((s for s in same if s.value is None), None)
        or replace(line, value=fmean(s.value or 0 for s in same))
        for line, same in repeats.items()
    ]


def _cost(run: str, scores: list[Score]) -> tuple[int, float]:
    """The best setting has the fewest failures, then the best accuracy on the test set."""
    values = [score.value for score in scores if score.method == run]
    return values.count(None), math.fsum(value or 0 for value in values)
