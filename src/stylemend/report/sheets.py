"""Laying pictures out in labelled grids."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from stylemend.images import resize

Tile = tuple[str, np.ndarray]  # a label, which may be empty, and a picture
GAP, LABEL_HEIGHT = 4, 20


def enlarged(image: np.ndarray, side: int) -> np.ndarray:
    """At a tile's size. A small target keeps its pixels visible."""
    blocky = len(image) * 2 < side
    return resize(image, side, Image.Resampling.NEAREST if blocky else Image.Resampling.LANCZOS)


def with_inset(image: np.ndarray, resolution: int, side: int) -> np.ndarray:
    """The image, with the area of the left eye magnified in its corner."""
    tile, inset = enlarged(image, side), side * 2 // 5
    full = resize(image, resolution, Image.Resampling.NEAREST)
    size = max(resolution // 16, min(16, resolution // 4))
    x, y = (round(share * resolution - size / 2) for share in (0.375, 0.474))
    tile[-inset - 2 :, : inset + 2] = 255
    tile[-inset:, :inset] = resize(
        full[y : y + size, x : x + size], inset, Image.Resampling.NEAREST
    )
    return tile


def split_view(left: np.ndarray, right: np.ndarray, side: int) -> np.ndarray:
    half = side // 2
    return np.hstack([enlarged(left, side)[:, :half], enlarged(right, side)[:, half:]])


def sheet(rows: Sequence[Sequence[Tile]], side: int) -> np.ndarray:
    label_height = LABEL_HEIGHT if any(label for row in rows for label, _ in row) else 0
    across, down = side + GAP, side + GAP + label_height
    canvas = Image.new("RGB", (max(map(len, rows)) * across - GAP, len(rows) * down - GAP), "white")
    draw, font = ImageDraw.Draw(canvas), ImageFont.load_default(13)
    for i, row in enumerate(rows):
        for j, (label, image) in enumerate(row):
            canvas.paste(
                Image.fromarray(enlarged(image, side)), (j * across, i * down + label_height)
            )
            draw.text((j * across + 1, i * down + 3), label, "black", font)
    return np.array(canvas)
