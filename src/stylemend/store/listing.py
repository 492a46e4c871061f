"""Which of a folder's files are somebody's photos."""

import json
import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from stylemend.store.entries import RECORD, Entry

SUFFIXES = {".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jpe", ".jpeg", ".jpg", ".png"}
SUFFIXES |= {".tif", ".tiff", ".webp"}
# Pictures that we cannot read: cameras' raw files, editors' files and rare formats.
UNREAD_SUFFIXES = {".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".pef", ".raf", ".rw2", ".srw"}
UNREAD_SUFFIXES |= {".jp2", ".jxl", ".pcx", ".pdf", ".pgm", ".ppm", ".psd", ".tga", ".xcf"}
# Where file servers and Windows keep thumbnails and deleted files.
SYSTEM_FOLDERS = {"@eaDir", "@__thumb", "@Recycle", "#recycle", "#snapshot", "$RECYCLE.BIN"}


def list_images(folder: Path) -> list[Path]:
    """Image files at any depth."""
    return _pictures(folder, list(_files(folder)), SUFFIXES)


def list_photos(folder: Path, suffixes: Collection[str] = SUFFIXES) -> list[Path]:
    """The images in a folder, without those that the workflow or `stylemend restore` made."""
    files = list(_files(folder))
    entries = filter(None, (Entry.read(file.parent) for file in files if file.name == RECORD))
    ours = {file.path for entry in entries for file in entry.files()}
    # In format 1, the report had no record.
    for index in (file for file in files if file.name == ".report.json"):
        with suppress(ValueError, KeyError, TypeError):
            listed = json.loads(index.read_bytes())["watch"]
            ours |= {Path(os.path.normpath(index.parent / file)) for file in listed}
    return [
        path
        for path in _pictures(folder, files, suffixes)
        if Path(os.path.normpath(re.sub(r"\.kept-\d+(?=\.\w+$)", "", str(path)))) not in ours
    ]


def _pictures(folder: Path, files: list[Path], suffixes: Collection[str]) -> list[Path]:
    """Hidden files, such as macOS's `._photo.jpg`, are none."""
    return sorted(
        path
        for path in files
        if path.suffix.lower() in suffixes
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def _files(folder: Path) -> Iterator[Path]:
    """Each folder is read once. Links come last, so that a folder keeps its own name."""
    tops, seen = [folder], set(folder.resolve().parents)
    for top in tops:
        for name, folders, files in os.walk(top):
            if (here := Path(name)).resolve() in seen:
                folders.clear()
                continue
            seen.add(here.resolve())
            folders[:] = sorted(set(folders) - SYSTEM_FOLDERS)
            links = [here / each for each in folders if (here / each).is_symlink()]
            tops += [link for link in links if not link.name.startswith(".")]
            yield from (here / file for file in files)
