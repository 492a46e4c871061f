"""A photograph as its file describes it: pixels, transparency, JPEG settings and a mask."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageCms

from stylemend.degradations.jpeg import Quantisation
from stylemend.errors import InputError
from stylemend.images import (
    SRGB,
    colour_profile,
    encode,
    opened,
    to_srgb,
    upright,
)
from stylemend.store.listing import SUFFIXES, list_images

# Other formats would change every pixel on saving, so their results get `.png` added.
LOSSLESS = {".png": "PNG", ".tif": "TIFF", ".tiff": "TIFF", ".webp": "WEBP"}


@dataclass(frozen=True)
class Photograph:
    pixels: np.ndarray  # upright sRGB, with masked pixels filled in from their surroundings
    alpha: np.ndarray | None
    damaged: np.ndarray  # True under the mask
    jpeg: Quantisation | None
    grid: tuple[int, int]  # an (x, y) at which JPEG blocks start
    own_colours: tuple[ImageCms.ImageCmsProfile, np.ndarray] | None = (
        None  # profile, and pixels in it
    )


def read_photograph(path: Path, mask: Path | None) -> Photograph:
    with opened(path) as stored:
        orientation = stored.getexif().get(ExifTags.Base.Orientation, 1)
        jpeg = _quantisation(stored, turned=orientation in (5, 6, 7, 8))
        image = upright(stored)
        pixels, alpha = np.array(to_srgb(image)), _alpha(image)
        profile, mode = colour_profile(image) or (None, "")
        own_colours = (
            (profile, np.array(image.convert("RGB"))) if profile and mode == "RGB" else None
        )
    # Blocks start at the stored image's top left, which turning it can move to any corner.
    grid = image.width * (orientation in (2, 3, 6, 7)), image.height * (orientation in (3, 4, 7, 8))
    damaged = np.zeros(pixels.shape[:2], bool)
    if mask is not None:
        try:
            marked = read_mask(mask, image.size, orientation).astype(np.uint8)
        except InputError as error:
            raise InputError(f"its mask {mask}: {error}") from None
        damaged = cv2.dilate(marked, np.ones((3, 3), np.uint8)) > 0  # scratches have soft edges
        pixels[damaged] = 0
        pixels = cv2.inpaint(pixels, damaged.astype(np.uint8), 3, cv2.INPAINT_NS)
    return Photograph(pixels, alpha, damaged, jpeg, grid, own_colours)


def _alpha(image: Image.Image) -> np.ndarray | None:
    return np.array(image.convert("RGBA"))[..., 3] if image.has_transparency_data else None


def _quantisation(image: Any, turned: bool) -> Quantisation | None:
    if image.format not in ("JPEG", "MPO"):
        return None
    luma, chroma = image.layer[0], image.layer[-1]  # each: id, sampling across and down, table
    tables = [np.reshape(image.quantization[part[3]], (8, 8)).clip(1) for part in (luma, chroma)]
    down, across = max(1, luma[2] // chroma[2]), max(1, luma[1] // chroma[1])
    if turned:
        tables, down, across = [table.T for table in tables], across, down
    luma_table, chroma_table = (tuple(table.ravel().tolist()) for table in tables)
    return Quantisation(luma_table, chroma_table, (down, across))


def read_mask(path: Path, size: tuple[int, int], orientation: int) -> np.ndarray:
    """True where it is white or, if it was painted on a transparent layer, where it is painted."""
    with opened(path) as stored:
        # A mask that fits only the photo's stored pixels has to be turned like them.
        mask = upright(stored, unless_tagged=1 if stored.size == size else orientation)
        alpha, level = _alpha(mask), np.array(to_srgb(mask)).max(2)
    if mask.size != size:
        raise InputError(f"it is {mask.width}x{mask.height} px, and the photo {size[0]}x{size[1]}")
    marked = alpha > 0 if alpha is not None and alpha.min() == 0 else level > level.max() / 2
    if marked.mean() > 0.6:
        raise InputError("it marks most of the photo. White means damaged, and black intact")
    if not marked.any():
        raise InputError("it marks nothing. White means damaged, and black intact")
    return marked


def mask_for(name: str, masks: str | Path | None) -> Path | None:
    """The mask itself, or from a folder the one named like the result `name`, if there is one."""
    if masks is None or not Path(masks).is_dir():
        return None if masks is None else Path(masks)

    def bare(path: Path) -> str:
        return re.sub(r"[-_. ]mask$", "", str(path.with_suffix("")).casefold())

    files = [(bare(file.relative_to(masks)), file) for file in list_images(Path(masks))]
    result = Path(name.casefold())
    photo = result.with_suffix("")
    # For a.jpg.png: a.jpg.png, then a.png, each with or without `_mask`.
    for wanted in (result, photo, photo.with_suffix("") if photo.suffix in SUFFIXES else photo):
        found = [file for stem, file in files if stem == str(wanted)]
        if len(found) > 1:
            raise InputError(f"several masks fit its name: {', '.join(map(str, found))}")
        if found:
            return found[0]
    return None


def output_name(name: str) -> str:
    return name if Path(name).suffix.lower() in LOSSLESS else f"{name}.png"


def encode_result(name: str, pixels: np.ndarray, photo: Photograph) -> bytes:
    """In the photo's own colour profile and with its alpha, so that untouched pixels stay so."""
    options: dict[str, Any] = {"lossless": True, "exact": True, "compress_level": 4}
    if photo.own_colours:
        profile, stored = photo.own_colours
        back = ImageCms.buildTransform(SRGB, profile, "RGB", "RGB")
        converted, options["icc_profile"] = (
            np.array(back.apply(Image.fromarray(pixels))),
            profile.tobytes(),
        )
        if pixels.shape == stored.shape:
            untouched = (pixels == photo.pixels).all(2) & ~photo.damaged
            converted[untouched] = stored[untouched]
        pixels = converted
    if photo.alpha is not None:
        alpha = np.asarray(Image.fromarray(photo.alpha).resize(pixels.shape[1::-1]))
        pixels = np.dstack([pixels, alpha])
    return encode(pixels, LOSSLESS[Path(name).suffix.lower()], **options)
