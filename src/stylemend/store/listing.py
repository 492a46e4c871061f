"""Which of a folder's files are somebody's photos."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

from stylemend.store.entries import RECORD, Entry

SUFFIXES = {".avif", ".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
# Listed as photos so that they are named as unreadable instead of being passed over.
UNSUPPORTED_SUFFIXES = {".heic", ".heif"}


def list_images(folder: Path) -> list[Path]:
    """Image files at any depth, without hidden ones such as macOS's `._photo.jpg`."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in SUFFIXES | UNSUPPORTED_SUFFIXES
        and not path.is_dir()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def list_photos(folder: Path) -> list[Path]:
    """The images in a folder, without those that the workflow or `stylemend restore` made."""
    entries = filter(None, (Entry.read(record.parent) for record in folder.rglob(RECORD)))
    ours = {file.path for entry in entries for file in entry.files()}
    for index in folder.rglob(".report.json"):  # in format 1, the report had no record
        with suppress(ValueError, KeyError, TypeError):
            listed = json.loads(index.read_bytes())["watch"]
            ours |= {Path(os.path.normpath(index.parent / file)) for file in listed}
    return [
        path
        for path in list_images(folder)
        if Path(os.path.normpath(re.sub(r"\.kept-\d+(?=\.\w+$)", "", str(path)))) not in ours
    ]
