"""The report's pictures of single faces."""

from dataclasses import dataclass
from itertools import islice

from stylemend.images import encode, read_image, resize
from stylemend.report.findings import Findings, TaskResults
from stylemend.report.names import Names
from stylemend.report.tables import Scores
from stylemend.store.entries import File

THUMBNAIL_SIDE = 256


@dataclass(frozen=True)
class Shown:
    label: str
    picture: File
    lpips: float | None = None


@dataclass(frozen=True)
class Face:
    name: str
    truth: Shown
    damaged: Shown  # at the working resolution
    results: list[Shown]
    earlier: list[Shown]  # the methods' phases before their last

    @property
    def everything(self) -> list[Shown]:
        return [self.damaged, *self.results, self.truth, *self.earlier]


def gallery(results: TaskResults, findings: Findings, scores: Scores) -> list[Face]:
    """Of the set's first few images."""
    study, names = findings.study, Names(findings.study)
    rows = [
        r.row
        for r in study.runs.values()
        if results.chosen.get(r.row) == r.name and not r.is_variant
    ]

    def shown(name: str, row: str, phase: str) -> Shown:
        label = names.method(row) + ("" if phase == "final" else f", {phase}")
        # With repeats the row has their mean, and the picture is the first one's.
        scored = f"{row}~1" if f"{row}~1" in scores.methods else row
        lpips = scores.values[scored, results.task.name, phase, "accuracy"][name]
        return Shown(label, results.pictures[row][phase][name], lpips)

    faces = []
    for name in islice(results.targets.entries, study.config.report.images):
        made = [(r, p) for r in rows for p, files in results.pictures[r].items() if name in files]
        last = [shown(name, row, phase) for row, phase in made if phase == "final"]
        earlier = [shown(name, row, phase) for row, phase in made if phase != "final"]
        truth = Shown("ground truth", findings.truth[name])
        faces.append(Face(name, truth, shown(name, "input", "final"), last, earlier))
    return faces


def thumbnail(picture: File) -> tuple[str, bytes]:
    """Small pictures stay exact; large ones become JPEGs that link to the original."""
    image, stem = read_image(picture.path), f"images/{picture.sha256[:16]}"
    if len(image) <= THUMBNAIL_SIDE:
        return f"{stem}.png", picture.path.read_bytes()
    return f"{stem}.jpg", encode(resize(image, THUMBNAIL_SIDE), "JPEG", quality=92)
