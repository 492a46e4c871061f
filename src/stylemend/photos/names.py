"""Which photos a batch has, and what each is called in it."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from stylemend.errors import InputError
from stylemend.logs import log
from stylemend.photos.masks import Masks
from stylemend.photos.saving import output_name
from stylemend.store.listing import SUFFIXES, UNREAD_SUFFIXES, list_photos


def name_photos(given: Iterable[str | Path], folder: Path, masks: Masks) -> dict[Path, str]:
    """Each photo's name in the batch. Namesakes keep enough of their path to differ."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. The output is a folder.")
    not_photos = [path.resolve() for path in (folder, masks.given) if path]
    found: dict[Path, tuple[Path, str]] = {}
    for path in map(Path, given):
        if (path if path.is_dir() else path.parent).resolve() == folder.resolve():
            raise InputError(
                f"{folder} holds the originals. Choose another folder for the results."
            )
        if not path.is_dir():
            found.setdefault(path.resolve(), (path, path.name))
            continue
        inside = [p for p in not_photos if path.resolve() in p.parents]
        for photo in list_photos(path, SUFFIXES | UNREAD_SUFFIXES):
            if photo.suffix.lower() in UNREAD_SUFFIXES:
                log.warning("%s is passed over. To restore it, export it as a TIFF or PNG.", photo)
            elif not any(map(photo.resolve().is_relative_to, inside)):
                found.setdefault(photo.resolve(), (photo, str(photo.relative_to(path))))
    for path in [path for path, (photo, _) in found.items() if masks.is_mask(photo)]:
        log.info("%s is taken for a mask. If it is a photo, rename it.", found.pop(path)[0])
    if not found:
        raise InputError("No images were found, apart from masks and any that stylemend made.")
    uses = Counter(output_name(name, None).casefold() for _, name in found.values())
    common = os.path.commonpath([path.parent for path in found])
    return {
        photo: name
        if uses[output_name(name, None).casefold()] == 1
        else os.path.relpath(path, common)
        for path, (photo, name) in found.items()
    }
