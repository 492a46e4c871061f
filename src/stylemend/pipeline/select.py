"""Choosing the test set, and writing down what was decided and why."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stylemend.config.schema import Config
from stylemend.dataset import review
from stylemend.dataset.flickr import NOTICE
from stylemend.dataset.manifest import encode_manifest
from stylemend.dataset.selection import Chosen, Selection, gather, select, shortage
from stylemend.logs import log
from stylemend.pipeline.align import FACES, AlignFaces
from stylemend.pipeline.collect import CollectPhotos
from stylemend.pipeline.job import Job
from stylemend.store.entries import Entry, Made

SHEET = "dataset/review"


def review_file(config: Config) -> Path:
    return config.dataset.review or config.results / "dataset" / "review.csv"


@dataclass
class SelectFaces(Job[Selection]):
    """It succeeds even if nothing passes or the review has a mistake: its files show why."""

    rule, stage, index, gives = "select_faces", "dataset", "dataset/selection.json", Selection

    def settings(self) -> dict[str, Any]:
        dataset = self.config.dataset.model_dump(exclude={"flickr": {"pause"}})
        return {"dataset": dataset, "the review": review.read_decisions(review_file(self.config))}

    def work(self) -> Selection:
        from stylemend.report import audit

        dataset, collected = self.config.dataset, self.read(CollectPhotos(self.study))
        chosen_already = dataset.source == "manifest"
        thresholds = dict(dataset.thresholds) if dataset.filter and not chosen_already else {}
        count = None if chosen_already else dataset.count
        queries = dataset.flickr.queries if dataset.source == "flickr" else [""]

        review.create_if_absent(review_file(self.config))
        candidates = gather(collected, self.read(AlignFaces(self.study)))
        decisions = review.read_decisions(review_file(self.config))
        matched = review.match(decisions, (c.name for c in candidates), self._earlier_names())
        select(candidates, thresholds, count, matched.decisions)
        kept = [candidate for candidate in candidates if candidate.kept]
        log.info("%d of %d candidates kept", len(kept), len(candidates))

        notice = NOTICE if any("flickr.com" in c.face.get("link", "") for c in candidates) else ""
        files = audit.contact_sheet(self.folder / SHEET, candidates, notice)
        files["../audit.csv"] = audit.audit(candidates)
        files["../credits.html"] = audit.credits(kept, notice)
        files["../manifest.json"] = encode_manifest(candidate.face for candidate in kept)
        self.publish(SHEET, Made(files, {"reviewed": [*matched.decisions, *matched.absent]}))

        expected = {f["name"]: f["pixels"] for p in collected.photos.values() for f in p.faces}
        faces = {
            c.name: Chosen(
                c.face["photo"],
                c.file(".png").name,
                c.face["pixels"],
                c.face["measurements"]["face_size"],
            )
            for c in kept
        }
        differing = [name for name, f in faces.items() if expected.get(name, f.pixels) != f.pixels]
        warnings = [
            f"{words}: {', '.join(names)}."
            for words, names in (
                (
                    "An image library differs, so these faces' pixels are not the manifest's",
                    differing,
                ),
                ("The review has rows for faces that are not in this set", matched.absent),
            )
            if names
        ]
        for warning in warnings:
            log.warning("%s", warning)
        unusable = {c.name: c.reasons[0] for c in candidates if not c.face}
        problem = matched.problem or shortage(candidates, count, queries)
        return Selection(faces, unusable, warnings, notice, problem)

    def _earlier_names(self) -> Iterator[str]:
        """Those that a review has rightly named before, and every face that is still aligned."""
        if sheet := Entry.read(self.folder / SHEET):
            yield from sheet.info.get("reviewed", ())
        for entry in filter(None, map(Entry.read, (self.folder / FACES).glob("*/"))):
            yield from (face["name"] for face in entry.info["faces"])
