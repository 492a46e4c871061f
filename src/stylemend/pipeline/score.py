"""The `metrics` stage for one task: score every method, and choose each baseline's best setting."""

import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from stylemend.errors import InputError
from stylemend.images import read_image
from stylemend.logs import Progress
from stylemend.metrics import patch_fid
from stylemend.metrics.case import Case, Judges, Unscorable
from stylemend.report.pictures import Picture, pictures_of
from stylemend.store.entries import Index, digest, read_json, write_json

L1_METRICS = ["l1-accuracy", "l1-fidelity", "l1-authenticity"]
SAVE_EVERY = 20  # seconds

Score = float | str  # or the reason that there is none
Row = dict[str, Any]


@dataclass(frozen=True)
class Request:
    method: str
    run: str
    phase: str
    metrics: list[str]


class Memo(dict[str, Score]):
    """Scores by a hash of all that they depend on, so that only new ones are computed."""

    def __init__(self, path: Path) -> None:
        super().__init__(read_json(path)["scores"] if path.exists() else {})
        self.path, self.saved = path, time.monotonic()

    def save(self, unless_within: float = 0) -> None:
        if time.monotonic() - self.saved >= unless_within:
            write_json(self.path, {"scores": self})
            self.saved = time.monotonic()


@dataclass
class Scoring:
    truth: Index
    targets: Index
    runs: Mapping[str, Index]
    reference: Index  # for pFID
    settings: Mapping[str, Any]
    hashes: Mapping[str, str]  # of the metrics' weights
    judges: Judges
    memo: Memo

    def run(self) -> Index:
        self.pictures = pictures_of(self.targets, self.runs)
        methods = self.settings["methods"]
        swept = [run for m, plan in methods.items() for run in plan["runs"] if run != m]
        rows = self._rows([Request(run, run, "final", ["accuracy"]) for run in swept])
        chosen = {method: _most_accurate(plan["runs"], rows) for method, plan in methods.items()}
        requests = [
            Request(method, run, phase, methods[method]["final" if phase == "final" else "earlier"])
            for method, run in chosen.items()
            for phase in self.pictures[run]
        ]
        rows = self._rows(requests) + list(self._pfid_rows(requests)) + rows
        self.memo.save()
        task = self.targets.info["task"]
        return Index(info={"task": task, "chosen": chosen, "rows": rows, "weights": self.hashes})

    def _rows(self, requests: list[Request]) -> list[Row]:
        """Image by image, so that each ground truth goes through VGG once."""
        rows: dict[int, list[Row]] = {i: [] for i in range(len(requests))}
        progress = Progress(len(self.truth.entries))
        for done, (name, truth) in enumerate(self.truth.entries.items()):
            target = self.targets.entries.get(name)
            case = target and Case(truth, target, self.judges)
            for i, request in enumerate(requests):
                metrics = self._per_image(request.metrics)
                if case and (picture := self.pictures[request.run][request.phase].get(name)):
                    scores = self._scores(case, picture, metrics)
                else:
                    failures = self.runs.get(request.run, self.targets).failures
                    scores = dict.fromkeys(metrics, failures.get(name, "no prediction"))
                rows[i] += [_row(request, name, metric, scores[metric]) for metric in metrics]
            self.memo.save(unless_within=SAVE_EVERY)
            progress.update(done + 1, "scoring")
        return [row for group in rows.values() for row in group]

    def _per_image(self, metrics: list[str]) -> list[str]:
        masked = any("mask.png" in entry.hashes for entry in self.targets.entries.values())
        l1 = L1_METRICS if masked and "l1" in metrics else []
        return [metric for metric in metrics if metric not in ("pfid", "l1")] + l1

    def _scores(self, case: Case, picture: Picture, metrics: list[str]) -> dict[str, Score]:
        inputs = (self.settings["version"], picture.sha256, case.target_entry.key)
        judge = {"accuracy": "vgg16", "fidelity": "vgg16", "niqe": "niqe"}
        keys = {m: digest(m, self.hashes.get(judge.get(m, "")), inputs)[:32] for m in metrics}
        if missing := [metric for metric in metrics if keys[metric] not in self.memo]:
            try:
                prediction = read_image(picture.path)
            except InputError as error:
                return dict.fromkeys(metrics, str(error))
            for metric in missing:
                try:
                    self.memo[keys[metric]] = case.score(metric, prediction)
                except Unscorable as reason:
                    self.memo[keys[metric]] = str(reason)
        return {metric: self.memo[keys[metric]] for metric in metrics}

    @cached_property
    def _inception(self) -> patch_fid.Network:
        kind = self.settings["pfid"]["inception"]
        return patch_fid.load_inception(kind, self.judges.weights, self.judges.device)

    def _pfid_rows(self, requests: list[Request]) -> Iterator[Row]:
        requests = [request for request in requests if "pfid" in request.metrics]
        progress = Progress(len(requests))
        for done, request in enumerate(requests):
            pictures = self.pictures[request.run][request.phase]
            yield _row(request, "", "pfid", self._pfid(pictures))
            self.memo.save(unless_within=SAVE_EVERY)
            progress.update(done + 1, "pFID")

    def _pfid(self, pictures: Mapping[str, Picture]) -> Score:
        if absent := len(self.truth.entries) - len(pictures):
            return f"pFID needs the whole set, and {absent} images are missing"
        hashes = {name: picture.sha256 for name, picture in pictures.items()}
        key = digest(self.reference.entries["reference"].key, hashes)[:32]
        if key not in self.memo:
            files = {name: picture.path for name, picture in pictures.items()}
            settings, device = {**self.settings["pfid"], "side": "prediction"}, self.judges.device
            network = self._inception
            try:
                fitted = patch_fid.crop_statistics(network, files, settings, device)
            except InputError as error:
                return str(error)
            self.memo[key] = fitted.distance(patch_fid.read_reference(self.reference, device))
        return self.memo[key]


def _row(request: Request, image: str, metric: str, score: Score) -> Row:
    row = {"method": request.method, "phase": request.phase, "image": image, "metric": metric}
    return row | ({"value": None, "why": score} if isinstance(score, str) else {"value": score})


def _most_accurate(runs: list[str], rows: list[Row]) -> str:
    """The setting with the fewest failures, then the best accuracy on the test set."""

    def cost(run: str) -> tuple[int, float]:
        values = [row["value"] for row in rows if row["method"] == run]
        return values.count(None), math.fsum(value or 0 for value in values)

    return min(runs, key=cost)
