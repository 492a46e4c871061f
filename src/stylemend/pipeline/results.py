"""Taking a folder for results, without costing anyone a file."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from stylemend.files import write_bytes
from stylemend.pipeline import format1
from stylemend.store.entries import FORMAT

MARK = ".stylemend"
ASIDE = "superseded"
# Snakemake deletes a job's index and log before the job starts, whoever wrote them.
INDEXES = (
    *(f"dataset/{name}.json" for name in ("photos", "faces", "selection", "images")),
    *("weights/*.json", "targets/*.json", "restored/*/*/[0-9]*.json", "scores/*.json"),
    *(
        "scores/pfid/reference.json",
        "scores/*/index.json",
        "report/index.json",
        "training/index.json",
    ),
)
LOGS = (
    *(f"logs/{name}.*" for name in ("collect", "align", "select", "dataset", "metrics", "report")),
    *(
        "logs/prune.*",
        "logs/estimate.*",
        "logs/train.*",
        "logs/degrade/*",
        "logs/restore/*",
        "logs/metrics/*",
    ),
)
FOR_PEOPLE = (
    *("dataset/audit.csv", "dataset/manifest.json", "dataset/credits.html", "dataset/review/*"),
    *("metrics.csv", "provenance.json", "report/index.html", "report/record.json"),
)


def strangers(folder: Path) -> list[Path]:
    """The files that are in our way, in a folder that has never held our results."""
    if (folder / MARK).exists() or any(map(_is_index, _matching(folder, INDEXES))):
        return []
    return list(_matching(folder, INDEXES + LOGS + FOR_PEOPLE))


def mark(folder: Path) -> None:
    """Mark the folder as ours. In format 1 the mark was empty."""
    with FileLock(folder / f"{MARK}.lock"):
        if not (folder / MARK).exists() or not (folder / MARK).stat().st_size:
            format1.record_pages(folder)
            write_bytes(folder / MARK, json.dumps({"format": FORMAT}).encode())


def _matching(folder: Path, patterns: tuple[str, ...]) -> Iterator[Path]:
    return (path for pattern in patterns for path in sorted(folder.glob(pattern)))


def _is_index(path: Path) -> bool:
    with suppress(ValueError, OSError, TypeError):
        keys = set(json.loads(path.read_bytes()))
        return {"format", "watch"} <= keys or {"format", "sources"} <= keys
    return False
