"""Many photographs into one folder, with a before-and-after page. Originals are never touched."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock
from PIL import Image

from stylemend import devices
from stylemend.errors import InputError
from stylemend.faces.measure import window
from stylemend.images import encode, list_images, read_image
from stylemend.logs import log
from stylemend.photos import files
from stylemend.photos.options import Options
from stylemend.photos.photograph import restore_photograph
from stylemend.restoration.methods import BUILT_IN
from stylemend.store.entries import (
    RECORD,
    Entry,
    Store,
    digest,
    file_digest,
    read_json,
    write_bytes,
)
from stylemend.text.pages import write_page

RECORDS = ".before-after"  # hidden, so that its pictures are never taken for photos
PAGE = "before-after.html"
PREVIEW_SIDE = 640
VERSION = 1  # raise it when results change, and they are recomputed


@dataclass(frozen=True)
class Outcome:
    photo: Path
    output: Path | None = None
    error: str | None = None


def restore_photos(
    photos: str | Path | Iterable[str | Path], folder: str | Path, **options: Any
) -> list[Outcome]:
    """Restore the faces in photographs or folders of them. `options` are those of `Options`.

    A photo that fails has an `error` in its outcome, and does not stop the others.
    """
    chosen, folder = Options(**options), Path(folder)
    names = _names([photos] if isinstance(photos, str | Path) else photos, folder, chosen)
    store, outcomes = Store(folder / RECORDS), []
    store.folder.mkdir(parents=True, exist_ok=True)
    with FileLock(store.folder / ".lock"), devices.claim(chosen.device) as device:
        log.info("Restoring on the %s.", "GPU" if device.type == "cuda" else "CPU")
        for number, (photo, name) in enumerate(names.items(), 1):
            log.info("%s (%d of %d)", photo, number, len(names))
            try:
                _restore(photo, folder / name, name, store, chosen, device)
                outcomes.append(Outcome(photo, output=folder / name))
            except Exception as error:  # whatever it is, it must not cost the other photos
                cause = str(error) if isinstance(error, InputError) else repr(error)
                outcomes.append(Outcome(photo, error=cause))
                log.error("  not restored: %s", cause)
        _write_page(folder, store, outcomes)
    return outcomes


def _names(given: Iterable[str | Path], folder: Path, options: Options) -> dict[Path, str]:
    """Each photo's name in the output folder. Namesakes keep enough of their path to differ."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. The output is a folder.")
    not_photos = [Path(path).resolve() for path in (folder, options.mask) if path]
    found: dict[Path, tuple[Path, str]] = {}
    for path in map(Path, given):
        if (path if path.is_dir() else path.parent).resolve() == folder.resolve():
            raise InputError(
                f"{folder} holds the originals. Choose another folder for the results."
            )
        if not path.is_dir():
            found.setdefault(path.resolve(), (path, path.name))
            continue
        inside = [p for p in not_photos if p.is_relative_to(path.resolve())]
        for photo in list_images(path):
            if not any(map(photo.resolve().is_relative_to, inside)):
                found.setdefault(photo.resolve(), (photo, str(photo.relative_to(path))))
    if not found:
        raise InputError("No images were found.")
    uses = Counter(files.output_name(name).casefold() for _, name in found.values())
    common = os.path.commonpath([path.parent for path in found])
    return {
        photo: files.output_name(
            name if uses[files.output_name(name).casefold()] == 1 else os.path.relpath(path, common)
        )
        for path, (photo, name) in found.items()
    }


def _restore(
    photo: Path, output: Path, name: str, store: Store, options: Options, device: torch.device
) -> None:
    if not photo.is_file():
        raise InputError("there is no such file")
    mask, original = files.mask_for(name, options.mask), file_digest(photo)
    if options.mask:
        log.info("  mask: %s", mask or f"none in {options.mask} is named like it")
    settings = asdict(options) | {
        "mask": mask and file_digest(mask),
        "device": None,
        "weights": None,
    }
    if options.prior:
        prior = Path(options.prior)
        settings["prior"] = file_digest(prior) if prior.is_file() else options.prior
    key = digest(original, settings, VERSION, BUILT_IN["robust-plus"].version)
    if output.exists():
        if store.get(name, key):
            log.info("  already done")
            return
        # Only our own, unedited result for this same photo may be replaced.
        ours = earlier.info if (earlier := store.peek(name)) else {}
        same_photo = ours.get("photo") == str(photo.resolve()) or ours.get("original") == original
        if not same_photo or ours["output"] != file_digest(output):
            raise InputError(f"{output} exists and is not our result for it. Move it first")

    photograph = files.read_photograph(photo, mask)
    restored = restore_photograph(photograph, options, device)
    content = files.encode_result(name, restored.after, photograph)
    before = read_image(photo)
    previews = {"0-before.jpg": _preview(before), "0-after.jpg": _preview(restored.after)}
    for number, quad in enumerate(restored.quads, 1):
        previews[f"{number}-before.jpg"] = _preview(window(before, quad / options.scale, 0.5))
        previews[f"{number}-after.jpg"] = _preview(window(restored.after, quad, 0.5))
    # With the record first, a kill leaves no output that a later run would take for a stranger's.
    output.unlink(missing_ok=True)
    store.put(
        name,
        key,
        previews,
        name=name,
        photo=str(photo.resolve()),
        original=original,
        output=hashlib.sha256(content).hexdigest(),
        settings=settings,
        faces=restored.notes,
    )
    write_bytes(output, content)
    log.info("  wrote %s", output)


def _preview(pixels: np.ndarray) -> bytes:
    image = Image.fromarray(pixels)
    image.thumbnail((PREVIEW_SIDE, PREVIEW_SIDE), Image.Resampling.LANCZOS)
    return encode(np.asarray(image), "JPEG", quality=95, subsampling=0)


def _write_page(folder: Path, store: Store, outcomes: list[Outcome]) -> None:
    """It shows everything in the folder, from earlier runs too."""
    records = sorted(store.folder.glob(f"*/{RECORD}"))
    entries = [Entry(record.parent, **read_json(record)) for record in records]
    write_page(
        folder / PAGE,
        "photos/photos.html",
        entries=[entry for entry in entries if (folder / entry.info["name"]).exists()],
        folder=folder,
        failures=[outcome for outcome in outcomes if outcome.error],
    )
    log.info("See %s", folder / PAGE)
