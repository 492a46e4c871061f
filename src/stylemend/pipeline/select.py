"""Showing the selection: `audit.csv`, the contact sheet, the manifest and the credits."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stylemend.dataset import filters
from stylemend.dataset.flickr import NOTICE
from stylemend.dataset.manifest import write_manifest
from stylemend.dataset.selection import Candidate, gather, select, shortage
from stylemend.dataset.sources import photos_of
from stylemend.logs import log
from stylemend.store.entries import Index
from stylemend.text.pages import write_page
from stylemend.text.spreadsheets import write_csv

NOT_CHECKED = "not checked"
FACES_PER_PAGE = 30  # the most that Flickr's terms allow


def audit(collected: Index, aligned: Index, settings: Mapping[str, Any], folder: Path) -> Index:
    """Select, and write what was decided and why. It succeeds even if nothing passes."""
    candidates = gather(collected, aligned)
    select(candidates, settings)
    kept = [candidate for candidate in candidates if candidate.kept]
    log.info("%d of %d candidates kept", len(kept), len(candidates))
    from_flickr = any("flickr.com" in c.face.get("link", "") for c in candidates)
    notice = NOTICE if from_flickr else ""

    columns = ["file", "kept", "reasons", *filters.MEASUREMENTS, "query"]
    write_csv(folder / "audit.csv", columns, map(_row, candidates))
    _write_sheet(folder / "review", candidates, notice)
    write_manifest(folder / "manifest.json", (candidate.face for candidate in kept))
    write_page(
        folder / "credits.html", "report/credits.html", faces=[c.face for c in kept], notice=notice
    )

    expected = {f["name"]: f["pixels"] for p in photos_of(collected).values() for f in p.faces}
    differing = [c.name for c in kept if expected.get(c.name, c.face["pixels"]) != c.face["pixels"]]
    for name in differing:
        log.warning("%s: the pixels are not the manifest's; an image library differs.", name)
    faces = {
        c.name: {"file": os.path.relpath(c.file(".png"), folder)}
        | {"pixels": c.face["pixels"], "size": c.face["measurements"]["face_size"]}
        for c in kept
    }
    info = {
        "faces": faces,
        "source": collected.info["source"],
        "filtered": bool(settings["thresholds"]),
        "differing": differing,
        "notice": notice,
        "shortage": shortage(candidates, settings["count"], settings["queries"]),
    }
    return Index(failures={c.name: c.reasons[0] for c in candidates if not c.face}, info=info)


def _row(candidate: Candidate) -> dict[str, Any]:
    row = {"file": candidate.name, "kept": candidate.kept, "reasons": "; ".join(candidate.reasons)}
    measured = candidate.face.get("measurements", {})
    for name in filters.MEASUREMENTS:
        row[name] = NOT_CHECKED if measured.get(name) is None else round(measured[name], 3)
    if row["nudity"] == NOT_CHECKED and candidate.face.get("query"):
        row["nudity"] = "safe search only"
    return row | {"query": candidate.face.get("query")}


def _write_sheet(folder: Path, candidates: list[Candidate], notice: str) -> None:
    """The kept faces first, then those that came closest."""
    ordered = sorted(
        candidates,
        key=lambda c: (not c.kept, not c.face, c.reasons != ["not selected"], len(c.reasons)),
    )
    starts = range(0, max(1, len(ordered)), FACES_PER_PAGE)
    pages = ["index.html", *(f"{number}.html" for number in range(2, len(starts) + 1))]
    shutil.rmtree(folder, ignore_errors=True)
    for number, start in enumerate(starts):
        write_page(
            folder / pages[number],
            "report/review.html",
            cards=[(c, _row(c)) for c in ordered[start : start + FACES_PER_PAGE]],
            pages=pages,
            number=number,
            kept=sum(candidate.kept for candidate in candidates),
            total=len(candidates),
            notice=notice,
        )
