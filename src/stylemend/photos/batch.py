"""Many photographs into one folder, with a before-and-after page. Originals are never touched."""

import base64
import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from stylemend import devices
from stylemend.errors import InputError
from stylemend.files import file_digest
from stylemend.images import encode
from stylemend.logs import Progress, duration, log
from stylemend.photos import previews
from stylemend.photos.album import Album, beside
from stylemend.photos.files import Photograph, read_photograph
from stylemend.photos.masks import Masks, read_mask
from stylemend.photos.metadata import read_metadata
from stylemend.photos.names import name_photos
from stylemend.photos.networks import Networks
from stylemend.photos.options import Options
from stylemend.photos.photograph import restore_photograph, seconds_a_unit, work
from stylemend.photos.saving import check_fits, encode_result, output_name
from stylemend.photos.scratches import find_scratches
from stylemend.photos.survey import Survey, find_faces, survey
from stylemend.store.code import code_of
from stylemend.store.entries import Made, Recipe
from stylemend.store.listing import UNREAD_SUFFIXES
from stylemend.weights.register import GAUGE, MEND_NETWORK

IF_UNCHANGED = (
    "If it is small, try --scale 2. For grain give --noise, and for a soft face --face-resolution."
)


@dataclass(frozen=True)
class Outcome:
    photo: Path
    output: Path | None = None  # none after an error, or in a dry run
    error: str | None = None
    changed: bool = False
    notes: tuple[str, ...] = ()  # what was seen in the picture
    faces: tuple[str, ...] = ()  # and in each face, from left to right
    advice: tuple[str, ...] = ()  # those of the notes that say what to try


def restore_photos(
    photos: str | Path | Iterable[str | Path], folder: str | Path, **options: Any
) -> list[Outcome]:
    """Restore photographs, or folders of them. `options` are those of `Options`.

    A photo that fails has an `error` in its outcome, and does not stop the others.
    """
    chosen, folder, outcomes = Options(**options), Path(folder), list[Outcome]()
    masks, device = Masks(chosen.mask), devices.choose(chosen.device)
    networks = Networks(chosen, device)
    names = name_photos([photos] if isinstance(photos, str | Path) else photos, folder, masks)
    with Album(folder) as album, devices.repeatable(device), torch.inference_mode(False):
        log.info("Working on the %s.", "GPU" if device.type == "cuda" else "CPU")
        batch = Batch(album, masks, networks, len(names))
        for number, (photo, name) in enumerate(names.items(), 1):
            log.info("%s (%d of %d)", photo, number, len(names))
            try:
                outcomes.append(batch.restore(photo, name))
            except Exception as error:  # whatever it is, it must not cost the other photos
                cause = str(error) if isinstance(error, InputError | OSError) else repr(error)
                outcomes.append(Outcome(photo, error=cause))
                log.error("  not restored: %s", cause)
            batch.finish_photo()
        _sum_up(outcomes, chosen.dry_run)
        if earlier := len(names) - batch.progress.total:
            log.info("%d of them came from an earlier run.", earlier)
        if chosen.dry_run:
            log.info("That would take about %s.", duration(batch.seconds_to_come))
            album.write_plan(batch.plans)
        else:
            album.write_page([outcome for outcome in outcomes if outcome.error])
    return outcomes


def _sum_up(outcomes: list[Outcome], is_dry: bool) -> None:
    failed = [each for each in outcomes if each.error]
    unchanged = [each for each in outcomes if not each.error and not each.changed]
    counts = len(outcomes) - len(failed) - len(unchanged), len(unchanged), len(failed)
    log.info(f"%d {'to restore' if is_dry else 'restored'}, %d unchanged, %d failed.", *counts)
    for each in outcomes:
        advice = " ".join(each.advice)
        if each.error:
            log.error("Not restored: %s: %s", each.photo, each.error)
        elif advice or not each.changed:
            log.info(
                "%s%s: %s",
                "" if each.changed else "Unchanged: ",
                each.photo,
                advice or IF_UNCHANGED,
            )


class Batch:
    def __init__(self, album: Album, masks: Masks, networks: Networks, count: int) -> None:
        self.album, self.masks, self.networks = album, masks, networks
        self.options, self.progress, self.done = networks.options, Progress(count), 0
        self.plans, self.seconds_to_come = list[dict[str, Any]](), 0.0
        prior = Path(networks.prior).expanduser()
        self.settings = asdict(self.options) | {
            "prior": file_digest(prior) if prior.is_file() else networks.prior,
            "networks": [file_digest(file) for file in (MEND_NETWORK, GAUGE)],
            **dict.fromkeys(["device", "weights", "dry_run"]),
        }

    def restore(self, photo: Path, own_name: str) -> Outcome:
        if not photo.is_file():
            raise InputError("there is no such file")
        if photo.suffix.lower() in UNREAD_SUFFIXES:
            raise InputError("this kind of file is not read. Export it as a TIFF or PNG")
        mask, original = self.masks.of(photo, own_name), file_digest(photo)
        if mask or self.options.mask:
            log.info("  mask: %s", mask or f"none in {self.options.mask} is named like it")
        name = self.album.name_for(output_name(own_name, self.options.format), original)
        found = self.album.found_mask(original) if self.options.scratches else None
        edited = file_digest(found.path) if found and not found.is_intact() else None
        settings = self.settings | {"mask": mask and file_digest(mask), "edited": edited}
        recipe = Recipe(settings | {"photo": original}, code_of(__name__))

        if self.options.dry_run:
            start, seen = time.monotonic(), self._survey(photo, mask, own_name, original)
            if not self.album.store.holds(name, recipe):
                self.seconds_to_come += time.monotonic() - start
                self.seconds_to_come += work(seen) * seconds_a_unit(self.networks)
            return self._plan(photo, seen)
        if entry := self.album.store.find(name, recipe):
            self.done, self.progress.total = self.done - 1, self.progress.total - 1
            log.info("  already done: %s", self.album.folder / name)
        else:
            seen = self._survey(photo, mask, own_name, original)
            info = {"name": name, "original": original, "settings": settings, **_findings(seen)}
            entry = self.album.store.put(name, recipe, Made(self._files(photo, name, seen), info))
            log.info("  wrote %s", self.album.folder / name)
        return _outcome(photo, self.album.folder / name, entry.info)

    def finish_photo(self) -> None:
        self.done += 1
        self.progress.update(self.done, "All photos")

    def _survey(self, path: Path, mask: Path | None, name: str, original: str) -> Survey:
        photo = read_photograph(path, mask)
        check_fits(
            output_name(name, self.options.format), self.options.scale * max(photo.pixels.shape)
        )
        quads = find_faces(photo, self.options, self.networks)
        if self.options.scratches:
            photo = self._with_scratches(photo, quads, name, original)
        seen = survey(photo, quads, self.options, self.networks)
        log.info("  %s", " ".join(seen.notes + seen.advice))
        for number, face in enumerate(seen.faces, 1):
            log.info("  face %d: %s", number, face.note)
        return seen

    def _with_scratches(
        self, photo: Photograph, quads: list[np.ndarray], name: str, original: str
    ) -> Photograph:
        if found := self.album.found_mask(original):
            path, marked = found.path, read_mask(found.path, photo.stored, may_be_empty=True)
        elif (marked := find_scratches(photo, quads, self.networks.gauge)).any():
            path = self.album.keep_mask(name, original, encode(marked * np.uint8(255)))
        else:
            log.info("  No scratches were found.")
            return photo
        log.info("  The scratches are white in %s. You can edit it, and run this again.", path)
        return photo.masked(marked)

    def _files(self, path: Path, name: str, seen: Survey) -> dict[str, bytes]:
        photo, total, done = seen.of_picture.photo, work(seen), 0.0
        metadata = read_metadata(path, photo.stored.header, self.options.keep_gps)

        def advance(units: float) -> None:
            nonlocal done
            done += units
            self.progress.update(self.done + min(1, done / total), "All photos")

        after = restore_photograph(seen, self.networks, advance)
        before = photo.stored.in_srgb() if photo.damaged.any() else photo.pixels
        quads = [face.quad for face in seen.faces]
        files = previews.before_and_after(before, after, photo.stored.alpha, quads)
        return files | {beside(name): encode_result(name, after, photo, metadata)}

    def _plan(self, photo: Path, seen: Survey) -> Outcome:
        read, quads = seen.of_picture.photo, [face.quad for face in seen.faces]
        picture = previews.numbered(read.pixels, read.stored.alpha, quads)
        plan = {"photo": photo, "picture": base64.b64encode(picture).decode(), **_findings(seen)}
        self.plans.append(plan)
        return _outcome(photo, None, plan)


def _findings(seen: Survey) -> dict[str, Any]:
    faces, notes = [face.note for face in seen.faces], seen.notes + seen.advice
    return {"changed": seen.changes_anything, "notes": notes, "faces": faces, "advice": seen.advice}


def _outcome(photo: Path, output: Path | None, info: dict[str, Any]) -> Outcome:
    words = (tuple(info[key]) for key in ("notes", "faces", "advice"))
    return Outcome(photo, output, None, info["changed"], *words)
