"""Many photographs into one folder, with a before-and-after page. Originals are never touched."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from stylemend import devices
from stylemend.errors import InputError
from stylemend.faces.measure import window
from stylemend.files import file_digest
from stylemend.images import encode
from stylemend.logs import log
from stylemend.photos.album import Album, beside
from stylemend.photos.files import read_photograph
from stylemend.photos.masks import Masks
from stylemend.photos.metadata import read_metadata
from stylemend.photos.options import Options
from stylemend.photos.photograph import Networks, restore_photograph
from stylemend.photos.saving import check_fits, encode_result, output_name
from stylemend.restoration.methods import RobustPlus
from stylemend.store.code import code_of
from stylemend.store.entries import Made, Recipe
from stylemend.store.listing import SUFFIXES, UNREAD_SUFFIXES, list_photos

PREVIEW_SIDE = 640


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
    masks = Masks(chosen.mask)
    names = _names([photos] if isinstance(photos, str | Path) else photos, folder, masks)
    device, outcomes = devices.choose(chosen.device), []
    networks = Networks(chosen, device)
    with Album(folder) as album, devices.repeatable(device):
        log.info("Restoring on the %s.", "GPU" if device.type == "cuda" else "CPU")
        for number, (photo, name) in enumerate(names.items(), 1):
            log.info("%s (%d of %d)", photo, number, len(names))
            try:
                output = _restore(photo, name, masks, album, chosen, networks)
                outcomes.append(Outcome(photo, output))
            except Exception as error:  # whatever it is, it must not cost the other photos
                cause = str(error) if isinstance(error, InputError | OSError) else repr(error)
                outcomes.append(Outcome(photo, error=cause))
                log.error("  not restored: %s", cause)
        album.write_page([outcome for outcome in outcomes if outcome.error])
    return outcomes


def _names(given: Iterable[str | Path], folder: Path, masks: Masks) -> dict[Path, str]:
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
        log.info("%s is taken for a mask, because of its name.", found.pop(path)[0])
    if not found:
        raise InputError("No images were found, apart from any that stylemend made.")
    uses = Counter(output_name(name, None).casefold() for _, name in found.values())
    common = os.path.commonpath([path.parent for path in found])
    return {
        photo: name
        if uses[output_name(name, None).casefold()] == 1
        else os.path.relpath(path, common)
        for path, (photo, name) in found.items()
    }


def _restore(
    photo: Path, name: str, masks: Masks, album: Album, options: Options, networks: Networks
) -> Path:
    if not photo.is_file():
        raise InputError("there is no such file")
    if photo.suffix.lower() in UNREAD_SUFFIXES:
        raise InputError("this kind of file is not read. Export it as a TIFF or PNG")
    mask, original = masks.of(photo, name), file_digest(photo)
    if mask or options.mask:
        log.info("  mask: %s", mask or f"none in {options.mask} is named like it")
    settings = asdict(options) | {
        "mask": mask and file_digest(mask),
        "device": None,
        "weights": None,
    }
    if options.prior:
        prior = Path(options.prior).expanduser()
        settings["prior"] = file_digest(prior) if prior.is_file() else options.prior
    name, made = album.name_for(output_name(name, options.format), original), False

    def make() -> Made:
        nonlocal made
        photograph, made = read_photograph(photo, mask), True
        check_fits(name, options.scale * max(photograph.pixels.shape))
        header = photograph.stored.header
        metadata = read_metadata(photo, header, options.keep_gps)
        restored = restore_photograph(photograph, options, networks)
        before = photograph.stored.in_srgb() if mask else photograph.pixels
        contents = {"0-before.jpg": _preview(before), "0-after.jpg": _preview(restored.after)}
        for number, quad in enumerate(restored.quads, 1):
            contents[f"{number}-before.jpg"] = _preview(window(before, quad / options.scale, 0.5))
            contents[f"{number}-after.jpg"] = _preview(window(restored.after, quad, 0.5))
        contents[beside(name)] = encode_result(name, restored.after, photograph, metadata)
        info = {"name": name, "original": original, "settings": settings, "faces": restored.notes}
        return Made(contents, info | {"pages": header.get_n_pages()})

    recipe = Recipe(settings | {"photo": original}, code_of(__name__, RobustPlus().entry()))
    if (pages := album.store.obtain_one(name, recipe, make).info["pages"]) > 1:
        log.warning("  %s has %d pages. Only the first of full size is restored.", photo, pages)
    log.info("  %s %s", "wrote" if made else "already done:", album.folder / name)
    return album.folder / name


def _preview(pixels: np.ndarray) -> bytes:
    image = Image.fromarray(pixels)
    image.thumbnail((PREVIEW_SIDE, PREVIEW_SIDE), Image.Resampling.LANCZOS)
    return encode(np.asarray(image), "JPEG", quality=95, subsampling=0)
