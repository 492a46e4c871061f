"""Choosing the test set: filters, then the user's review, then a diverse few for each query."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from stylemend.dataset import filters
from stylemend.dataset.sources import Collection
from stylemend.store.entries import Index


@dataclass
class Candidate:
    """A face, or a photo that gave none. It is kept if there is no reason against it."""

    name: str
    face: dict[str, Any] = field(default_factory=dict)
    folder: Path = Path()
    reasons: list[str] = field(default_factory=list)
    decision: bool | None = None

    @property
    def kept(self) -> bool:
        return bool(self.face) and (not self.reasons if self.decision is None else self.decision)

    def file(self, suffix: str) -> Path:
        return self.folder / f"{self.face['number']}{suffix}"


@dataclass(frozen=True)
class Chosen:
    photo: str
    file: str  # in the photo's entry of aligned faces
    pixels: str  # their hash
    size: float  # in the photo


@dataclass(frozen=True)
class Selection:
    """The test set, and what a reader should know about it."""

    faces: dict[str, Chosen]
    unusable: dict[str, str]  # photos that gave no face, and why
    warnings: list[str]
    notice: str  # that the source's terms ask for
    problem: str  # why the workflow cannot go on with it, if it cannot


def gather(collected: Collection, aligned: Index) -> list[Candidate]:
    failures = collected.failures | aligned.failures
    candidates = [Candidate(name, reasons=[cause]) for name, cause in failures.items()]
    photos = collected.photos
    for name, entry in aligned.entries.items():
        origin = {"photo": name, "sha256": photos[name].sha256, **asdict(photos[name].credit)}
        faces = [Candidate(f["name"], f | origin, entry.folder) for f in entry.info["faces"]]
        candidates += faces or [Candidate(name, reasons=["no face"])]
    return sorted(candidates, key=lambda candidate: candidate.name)


def select(
    candidates: list[Candidate],
    thresholds: Mapping[str, float],
    count: int | None,
    decisions: Mapping[str, bool],
) -> None:
    """Give each candidate its reasons and decision."""
    faces = [candidate for candidate in candidates if candidate.face]
    for face in faces:
        face.reasons = filters.reasons(face.face["measurements"], thresholds)
        face.decision = decisions.get(face.name)
    _mark_duplicates(faces, thresholds)
    if count:
        for query in {face.face["query"] for face in faces}:
            passed = [face for face in faces if face.kept and face.face["query"] == query]
            _keep_diverse(passed, count)
    for face in faces:
        if face.decision is not None:
            face.reasons.append("kept in review" if face.decision else "dropped in review")


def _mark_duplicates(faces: list[Candidate], thresholds: Mapping[str, float]) -> None:
    """Of near-identical faces, the one that the user kept stays, or else the largest."""
    ranked = sorted(faces, key=lambda c: (not c.decision, -c.face["measurements"]["face_size"]))
    prints = np.array([face.face["print"] for face in ranked], np.float32)
    staying, count = np.empty_like(prints), 0
    for face, fingerprint in zip(ranked, prints, strict=True):
        unit = fingerprint / (np.linalg.norm(fingerprint) + 1e-6)
        measured = {"similarity": min(1.0, float((staying[:count] @ unit).max(initial=0)))}
        face.face["measurements"] |= measured
        face.reasons += filters.reasons(measured, thresholds)
        if face.kept:
            staying[count], count = unit, count + 1


def _keep_diverse(passed: list[Candidate], count: int) -> None:
    looks = np.array([face.face["look"] for face in passed], float)
    chosen = spread_out(looks, count, [i for i, face in enumerate(passed) if face.decision])
    for i, face in enumerate(passed):
        if i not in chosen:
            face.reasons.append("not selected")


def spread_out(points: np.ndarray, count: int, given: list[int]) -> set[int]:
    """From the given points or else the most typical, keep adding the one farthest from all."""
    if len(points) <= count:
        return set(range(len(points)))
    chosen = list(given) or [int(np.square(points - points.mean(0)).sum(1).argmin())]
    nearest = np.min([np.square(points - points[i]).sum(1) for i in chosen], axis=0)
    while len(chosen) < count:
        nearest[chosen] = -1
        chosen.append(int(nearest.argmax()))
        nearest = np.minimum(nearest, np.square(points - points[chosen[-1]]).sum(1))
    return set(chosen)


def shortage(candidates: list[Candidate], count: int | None, queries: list[str]) -> str:
    """What to tell the user if too few faces are left; else empty."""
    kept = Counter(c.face["query"] for c in candidates if c.kept)
    if count:
        short = [
            f"{kept[query]} of {count}" + (f" for '{query}'" if query else "")
            for query in queries
            if kept[query] < count
        ]
    else:
        short = [] if kept else ["none"]
    if not short:
        return ""
    causes = Counter(r.partition(":")[0] for c in candidates if not c.kept for r in c.reasons)
    del causes["not selected"]
    counts = ", ".join(f"{reason}: {number}" for reason, number in causes.most_common())
    return (
        f"Too few faces are left: {', '.join(short)}. Of {len(candidates)} candidates, rejected "
        f"for {counts or 'nothing'}. See audit.csv and review/index.html in the results' dataset "
        "folder. Then add photos, keep faces in review.csv, or change dataset.thresholds or "
        "dataset.count."
    )
