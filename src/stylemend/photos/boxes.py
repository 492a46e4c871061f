"""Rectangles of a photograph, which is worked on a part at a time."""

import math
from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from PIL import Image


class Box(NamedTuple):
    """Its right and bottom are one past its last pixels. It may reach past the photo's edges."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def of(cls, image: np.ndarray) -> Box:
        return cls(0, 0, image.shape[1], image.shape[0])

    @classmethod
    def around(cls, points: np.ndarray) -> Box:
        return cls(*map(math.floor, points.min(0)), *map(math.ceil, points.max(0)))

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.right - self.left, self.bottom - self.top

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def grown(self, by: int) -> Box:
        return Box(self.left - by, self.top - by, self.right + by, self.bottom + by)

    def scaled(self, scale: int) -> Box:
        return Box(*(edge * scale for edge in self))

    def seen_from(self, other: Box) -> Box:
        return Box(*(edge - start for edge, start in zip(self, other[:2] * 2, strict=True)))

    def within(self, other: Box) -> Box:
        return Box(
            *map(max, self[:2], other[:2], strict=True), *map(min, self[2:], other[2:], strict=True)
        )

    def on_grid(self, grid: tuple[int, int], unit: int) -> Box:
        """Grown to whole blocks of `unit` pixels, one of which starts at `grid`."""
        left, top = (e - (e - start) % unit for e, start in zip(self[:2], grid, strict=True))
        right, bottom = (e + (start - e) % unit for e, start in zip(self[2:], grid, strict=True))
        return Box(left, top, right, bottom)

    def tiles(self, side: float) -> Iterator[Box]:
        """Equal parts that are at most `side` pixels wide and high."""
        across, down = (
            pairwise(np.linspace(a, b, 1 + math.ceil((b - a) / side)).round().astype(int).tolist())
            for a, b in ((self.left, self.right), (self.top, self.bottom))
        )
        return (Box(left, top, right, end) for (top, end), (left, right) in product(down, across))

    def cut(self, image: np.ndarray) -> np.ndarray:
        """Past the image's edges, its last pixels are repeated."""
        inside = self.within(Box.of(image))
        (left, top, right, bottom), (width, height) = inside.seen_from(self), self.size
        pads = [(top, height - bottom), (left, width - right), (0, 0)]
        return np.pad(image[inside.slices], pads[: image.ndim], "edge")


def resized(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return np.array(Image.fromarray(image).resize(size, Image.Resampling.LANCZOS))
