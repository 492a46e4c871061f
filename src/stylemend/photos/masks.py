"""Users' masks: which file is whose, and what it marks."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from stylemend.decoding import Picture, decode, in_8_bits
from stylemend.errors import InputError
from stylemend.store.listing import SUFFIXES, list_images

ADVICE = "White means damaged, and black intact"


class Masks:
    """Those that were `given`, as one file or a folder, and those that lie beside their photos."""

    def __init__(self, given: str | Path | None) -> None:
        self.given, self.by_name = Path(given) if given else None, dict[str, list[Path]]()
        self.folders: dict[Path, dict[str, list[Path]]] = {}
        if self.given and self.given.is_dir():
            for file in list_images(self.given):
                name = _stem(file.relative_to(self.given))
                self.by_name.setdefault(re.sub(r"[-_. ]mask$", "", name), []).append(file)

    def of(self, photo: Path, name: str) -> Path | None:
        """`name` is the photo's path in its batch."""
        if self.given and not self.given.is_dir():
            return self.given
        # A mask for a.jpg is named a.jpg.png or else a.png.
        for wanted in (name.casefold(), _stem(Path(name))):
            found = [f for f in self.by_name.get(wanted, []) if not self._is_photo(f, photo)]
            if found:
                return _the_one(found)
        return _the_one(self._beside(photo))

    def is_mask(self, file: Path) -> bool:
        """Whether it is named after a photo beside it."""
        owner = re.fullmatch(r"(.+)[-_. ]mask", _stem(Path(file.name)))
        return bool(owner and owner[1] in self._images_in(file.parent))

    def _is_photo(self, file: Path, photo: Path) -> bool:
        """The folder of masks may be that of the photos."""
        return file.parent.samefile(photo.parent) and not self.is_mask(file)

    def _beside(self, photo: Path) -> list[Path]:
        images = self._images_in(photo.parent)
        for owner in (photo.name.casefold(), photo.stem.casefold()):
            if found := [file for mark in "-_. " for file in images.get(f"{owner}{mark}mask", [])]:
                return found
        return []

    def _images_in(self, folder: Path) -> dict[str, list[Path]]:
        """Each under its name, with its suffix and without."""
        if folder not in self.folders:
            images = self.folders[folder] = {}
            for file in sorted(folder.glob("*")):
                if file.suffix.lower() in SUFFIXES:
                    for name in (file.name, file.stem):
                        images.setdefault(name.casefold(), []).append(file)
        return self.folders[folder]


def _stem(path: Path) -> str:
    return str(path.with_suffix("")).casefold()


def _the_one(found: Sequence[Path]) -> Path | None:
    if len(found) > 1:
        raise InputError(f"several masks fit its name: {', '.join(map(str, found))}")
    return found[0] if found else None


def read_mask(path: Path, photo: Picture, may_be_empty: bool = False) -> np.ndarray:
    try:
        if not (marked := _marked(path, photo)).any() and not may_be_empty:
            raise InputError(f"it marks nothing. {ADVICE}")
    except InputError as error:
        raise InputError(f"its mask {path}: {error}") from None
    return marked


def _marked(path: Path, photo: Picture) -> np.ndarray:
    """True where it is white, painted on a transparent layer, or erased from the photo's copy."""
    size, mask = photo.colours.shape[:2], decode(path)
    if mask.colours.shape[:2] != size:  # it may fit the photo's stored pixels
        mask = decode(path, unless_tagged=photo.orientation)
    if (found := mask.colours.shape[:2]) != size:
        raise InputError(
            f"it is {found[1]}x{found[0]} px, and the photo {size[1]}x{size[0]}. "
            "If it is no mask, rename it"
        )
    level, alpha = mask.in_srgb().max(2), _opacity(mask)
    if _is_copy(level, alpha, photo):
        marked = alpha < 0.9 * _opacity(photo)
        if not marked.any():
            raise InputError(
                "it is a copy of the photo. Erase the damage from it to transparency and save it "
                "as a PNG, or paint the damage white on a black picture"
            )
    elif alpha.min() == 0:
        marked = alpha > 0
    elif (np.abs(level / max(1, level.max()) - 0.5) < 0.35).mean() > 0.4:
        raise InputError(f"it looks like a photograph. If it is one, rename it. {ADVICE}")
    else:
        marked = level > level.max() / 2
    if marked.mean() > 0.6:
        raise InputError(f"it marks most of the photo. {ADVICE}")
    return marked


def _opacity(picture: Picture) -> np.ndarray:
    if picture.alpha is None:
        return np.broadcast_to(np.uint8(255), picture.colours.shape[:2])
    return in_8_bits(picture.alpha)


def _is_copy(level: np.ndarray, alpha: np.ndarray, photo: Picture) -> bool:
    """Whether it has most of the photo's middle tones, which no mask has."""
    theirs = photo.in_srgb().max(2).astype(np.int16)
    middle = (theirs > 30) & (theirs < 225)
    return bool((middle & (np.abs(theirs - level) < 12) & (alpha > 0)).sum() > middle.sum() / 2)
