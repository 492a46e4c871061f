"""The `metrics` stage for one task: score every method, and choose each baseline's best setting."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import groupby
from typing import Any, NamedTuple

from stylemend import plugins
from stylemend.config.study import Run
from stylemend.images import read_image
from stylemend.logs import tracked
from stylemend.metrics.catalogue import METRICS
from stylemend.pipeline.degrade import MakeTargets
from stylemend.pipeline.reference import STATISTICS, Cropping, FitReference
from stylemend.pipeline.restore import pictures_of, read_runs
from stylemend.pipeline.truth import MakeTruth
from stylemend.pipeline.weights import hashes_of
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
        metrics, is_variant = self.study.metrics, bool(run and run.is_variant)
        if phase == "final":
            is_single = not is_variant and len(self.study.tasks[self.task].stages) == 1
            return [name for name, m in metrics.items() if is_single or not m.single_tasks_only]
        if run is None or is_variant:
            return []
        in_table = bool(run.method.last_phase)
        return [name for name, m in metrics.items() if m.every_phase or (m.of_the_set and in_table)]

    def weights(self) -> list[str]:
        metrics = self.metrics_of(None, "final")
        names = {name for metric in metrics for name in METRICS[metric].weights}
        return sorted(names | {self.inception} if "pfid" in metrics else names)

    def settings(self) -> dict[str, Any]:
        runs = {run.name: self.metrics_of(run, "final") for run in self.study.runs_on(self.task)}
        return {
            "the list of methods": list(runs),
            "metrics": [self.metrics_of(None, "final"), runs],
            "shards": self.shards,
        }

    def entry_points(self) -> list[str]:
        operators = MakeTargets(self.study, self.task).entry_points()
        metrics = (metric.entry for metric in self.study.metrics.values())
        return [FitReference.__module__, *operators, *metrics]

    def work(self) -> TaskScores:
        self.source = MakeTargets(self.study, self.task)
        self.truth, self.targets = self.read(MakeTruth(self.study)), self.read(self.source)
        self.restored = read_runs(self, self.task, self.shards)
        self.pictures = pictures_of(self.targets, self.restored)
        self.hashes = hashes_of(self, self.weights())
        self.notebook = self.shelf(Notebook(self.index_file.with_suffix(".jsonl"), self.policy))

        runs = self.study.runs_on(self.task)
        swept = self._scores(
            [(r.name, r.name, "final", ["accuracy"]) for r in runs if r.grid_point]
        )
        chosen = {"input": "input"}
        for row, rivals in groupby(runs, key=lambda run: run.row):
            chosen[row] = min((run.name for run in rivals), key=lambda run: _cost(run, swept))
        scores = self._scores(
            [
                (row, run, phase, self.metrics_of(self.study.runs.get(run), phase))
                for row, run in chosen.items()
                for phase in self.pictures[run]
            ]
        )
        return TaskScores(scores + swept, chosen, self.hashes)

    def _scores(self, requests: list[tuple[str, str, str, list[str]]]) -> list[Score]:
        """Each request is a row's name, its run, a phase and its metrics."""
        masked = any("mask.png" in entry.hashes for entry in self.targets.entries.values())
        asked = [
            (row, Question(image, run, phase, metric))
            for images, of_the_set in ((list(self.truth.entries), False), ([""], True))
            for row, run, phase, metrics in requests
            for image in images
            for metric in metrics
            if METRICS[metric].of_the_set == of_the_set
            and (masked or not METRICS[metric].needs_mask)
        ]
        recipes = {question: self._recipe(question) for _, question in asked}
        # Equal pictures, such as an unchanged input, share one entry.
        self.questions = {r.key: q for q, r in recipes.items() if isinstance(r, Recipe)}
        wanted = {r.key: r for r in recipes.values() if isinstance(r, Recipe)}
        entries, scores = self.notebook.obtain(wanted, self._answer).entries, []
        for row, question in asked:
            recipe = recipes[question]
            answer: Any = (
                entries[recipe.key].info if isinstance(recipe, Recipe) else {"why": recipe}
            )
            scores.append(
                Score(row, self.task, question.phase, question.image, question.metric, **answer)
            )
        return scores

    def _recipe(self, question: Question) -> Recipe | str:
        """Or the reason that there is nothing to score."""
        image, run, phase, metric = question
        pictures, inputs = self.pictures[run][phase], dict[str, Any](metric=metric)
        if METRICS[metric].of_the_set:
            if absent := len(self.truth.entries) - len(pictures):
                return f"pFID needs the whole set, and {absent} images are missing"
            inputs["reference"] = [self._reference.key, self._reference.hashes]
            inputs["pictures"] = {name: file.sha256 for name, file in pictures.items()}
        elif image in pictures:
            target = self.targets.entries[image]
            inputs |= {"picture": pictures[image].sha256, "target": [target.key, target.hashes]}
            inputs["weights"] = [self.hashes[name] for name in METRICS[metric].weights]
        else:
            return self.restored[run].failures.get(image, "no prediction")
        return Recipe(inputs, _code_of(METRICS[metric].entry, *self.source.entry_points()))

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
                        value = plugins.load(METRICS[metric].entry)(
                            case, load(pictures[image].path)
                        )
                    else:
                        fitted = self.statistics(pictures, "prediction")
                        file = self._reference.file(STATISTICS).path
                        value = fitted.distance(fitted.load(file, self.device))
                    yield key, Made({}, {"value": value})
                except Unscorable as reason:
                    yield key, Made({}, {"why": str(reason)})

    @cached_property
    def _reference(self) -> Entry:
        return self.read(FitReference(self.study)).entries["reference"]


@cache
def _code_of(*entries: str) -> dict[str, str]:
    return code_of(__name__, FitReference.__module__, *entries)


def _cost(run: str, scores: list[Score]) -> tuple[int, float]:
    """The best setting has the fewest failures, then the best accuracy on the test set."""
    values = [score.value for score in scores if score.method == run]
    return values.count(None), math.fsum(value or 0 for value in values)
