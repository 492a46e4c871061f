"""Showing the selection: `audit.csv`, the contact sheet and the credits."""

from pathlib import Path
from typing import Any

from stylemend.dataset import filters
from stylemend.dataset.selection import Candidate
from stylemend.text.pages import render_page
from stylemend.text.spreadsheets import to_csv

NOT_CHECKED = "not checked"
FACES_PER_PAGE = 30  # the most that Flickr's terms allow


def audit(candidates: list[Candidate]) -> bytes:
    columns = ["file", "kept", "reasons", *filters.MEASUREMENTS, "query"]
    return to_csv(columns, map(_row, candidates))


def credits(kept: list[Candidate], notice: str) -> bytes:
    return render_page(Path(), "report/credits.html", faces=[c.face for c in kept], notice=notice)


def contact_sheet(folder: Path, candidates: list[Candidate], notice: str) -> dict[str, bytes]:
    """Its pages by name. The kept faces come first, then those that came closest."""
    ordered = sorted(
        candidates,
        key=lambda c: (not c.kept, not c.face, c.reasons != ["not selected"], len(c.reasons)),
    )
    starts = range(0, max(1, len(ordered)), FACES_PER_PAGE)
    pages = ["index.html", *(f"{number}.html" for number in range(2, len(starts) + 1))]
    kept = sum(candidate.kept for candidate in candidates)
    return {
        pages[number]: render_page(
            folder,
            "report/review.html",
            cards=[(c, _row(c)) for c in ordered[start : start + FACES_PER_PAGE]],
            pages=pages,
            number=number,
            kept=kept,
            total=len(candidates),
            notice=notice,
        )
        for number, start in enumerate(starts)
    }


def _row(candidate: Candidate) -> dict[str, Any]:
    row = {"file": candidate.name, "kept": candidate.kept, "reasons": "; ".join(candidate.reasons)}
    measured = candidate.face.get("measurements", {})
    for name in filters.MEASUREMENTS:
        row[name] = NOT_CHECKED if measured.get(name) is None else round(measured[name], 3)
    if row["nudity"] == NOT_CHECKED and candidate.face.get("query"):
        row["nudity"] = "safe search only"
    return row | {"query": candidate.face.get("query")}
