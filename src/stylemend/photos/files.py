"""A photograph as its file describes it: pixels, JPEG settings and a mask."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from stylemend.decoding import Picture, decode
from stylemend.degradations.jpeg import Quantisation
from stylemend.photos.masks import read_mask


@dataclass(frozen=True)
class Photograph:
    pixels: np.ndarray  # upright sRGB, with masked pixels filled in from their surroundings
    damaged: np.ndarray  # True under the mask
    jpeg: Quantisation | None
    grid: tuple[int, int]  # an (x, y) at which JPEG blocks start
    stored: Picture

    def masked(self, marked: np.ndarray) -> Photograph:
        """With those pixels damaged too. Their values then have no influence."""
        widened = cv2.dilate(marked.astype(np.uint8), np.ones((3, 3), np.uint8))  # for soft edges
        damaged, pixels = self.damaged | (widened > 0), self.pixels.copy()
        pixels[damaged] = 0
        pixels = cv2.inpaint(pixels, damaged.view(np.uint8), 3, cv2.INPAINT_NS)
        return replace(self, pixels=pixels, damaged=damaged)


def read_photograph(path: Path, mask: Path | None) -> Photograph:
    stored = decode(path)
    pixels, orientation, jpeg = stored.in_srgb(), stored.orientation, None
    if stored.header.get("vips-loader").startswith(("jpeg", "uhdr")):
        with Image.open(path) as file:  # libvips does not give the tables
            jpeg = _quantisation(file, turned=orientation in (5, 6, 7, 8))
    # Blocks start at the stored image's top left, which turning it can move to any corner.
    height, width = pixels.shape[:2]
    grid = width * (orientation in (2, 3, 6, 7)), height * (orientation in (3, 4, 7, 8))
    photo = Photograph(pixels, np.zeros((height, width), bool), jpeg, grid, stored)
    return photo.masked(read_mask(mask, stored)) if mask else photo


def _quantisation(image: Any, turned: bool) -> Quantisation:
    luma, chroma = image.layer[0], image.layer[-1]  # each: id, sampling across and down, table
    tables = [np.reshape(image.quantization[part[3]], (8, 8)).clip(1) for part in (luma, chroma)]
    down, across = max(1, luma[2] // chroma[2]), max(1, luma[1] // chroma[1])
    if turned:
        tables, down, across = [table.T for table in tables], across, down
    luma_table, chroma_table = (tuple(table.ravel().tolist()) for table in tables)
    return Quantisation(luma_table, chroma_table, (down, across))
