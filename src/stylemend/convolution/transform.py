"""Sparse weighted sums over an image's rows and then its columns, in one pass over memory.

As torch operations they would cost more than Winograd's method saves, so Numba compiles them.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np
import torch
from scipy.sparse import block_diag, csr_array
from torch import Tensor

TERMS = 4  # summed in one sweep over the channels. Most of Winograd's sums have no more


class Sums(NamedTuple):
    """A sparse matrix cut into lines of TERMS terms. A longer row takes several lines."""

    starts: np.ndarray  # each row's first line, and then the number of lines
    sources: np.ndarray  # (lines, TERMS), in pixels from the start of the source
    factors: np.ndarray  # (lines, TERMS)
    targets: np.ndarray  # (rows,), in pixels from the start of the target

    @classmethod
    def of(cls, matrix: csr_array, sources: np.ndarray, targets: np.ndarray) -> "Sums":
        """Column c of the matrix reads `sources[c]`, and row r writes `targets[r]`."""
        used = np.flatnonzero(np.diff(matrix.indptr))
        first, end = matrix.indptr[used], matrix.indptr[used + 1]
        lines = (end - first + TERMS - 1) // TERMS
        starts, row = np.r_[0, lines.cumsum()], np.arange(len(used)).repeat(lines)
        terms = (first[row] + TERMS * (np.arange(len(row)) - starts[row]))[:, None] + range(TERMS)
        last = end[row, None] - 1  # a short line repeats its last term, with a factor of 0
        factors = matrix.data[np.minimum(terms, last)] * (terms <= last)
        read = sources[matrix.indices[np.minimum(terms, last)]].astype(np.uint64)
        return cls(starts, read, factors.astype(np.float32), targets[used].astype(np.uint64))


class Transform(NamedTuple):
    """From images (B, H, W, C) to a strip's values at the points, (points, tiles, C), and back."""

    shape: tuple[int, ...]  # points down and across, then tiles down and across
    forth: tuple[Sums, Sums]
    back: tuple[Sums, Sums]  # the transposes

    @classmethod
    def strips(
        cls, down: csr_array, across: csr_array, points: int, batch: int, tiles: int
    ) -> list["Transform"]:
        """Strips of about so many tiles. Each matrix has `points` rows for each tile in turn."""
        down = block_diag([down] * batch, "csr")  # the batch's images lie one under another
        columns, width = across.shape[0] // points, across.shape[1]
        pixel_rows, pixel_columns = np.arange(down.shape[1]) * width, np.arange(width)
        x, point_x = divmod(np.arange(across.shape[0]), points)
        back_across = Sums.of(across.T.tocsr(), point_x * columns + x, pixel_columns)
        forth_across = cache(lambda tiles: Sums.of(across, pixel_columns, point_x * tiles + x))
        strips, step = [], max(1, tiles // columns) * points
        for part in (down[start : start + step] for start in range(0, down.shape[0], step)):
            y, point_y = divmod(np.arange(part.shape[0]), points)
            rows = part.shape[0] // points
            value_rows = (point_y * points * rows + y) * columns
            forth = Sums.of(part, pixel_rows, value_rows), forth_across(rows * columns)
            back = Sums.of(part.T.tocsr(), value_rows, pixel_rows), back_across
            strips.append(cls((points, points, rows, columns), forth, back))
        return strips

    def read(self, images: Tensor) -> Tensor:
        values = images.new_empty(*self.shape, images.shape[3])
        _run(*self.forth, images.flatten(0, 1)[None, None], values, add=False)
        return values.flatten(2, 3).flatten(0, 1)

    def add_to(self, images: Tensor, values: Tensor) -> None:
        _run(*self.back, values.view(*self.shape, -1), images, add=True)


def _run(down: Sums, across: Sums, source: Tensor, target: Tensor, add: bool) -> None:
    """Both are contiguous, (points, points, rows, columns, C). An image has one point."""
    numba.set_num_threads(min(threads := torch.get_num_threads(), numba.config.NUMBA_NUM_THREADS))
    if torch.get_num_threads() != threads:  # Numba's first call resets the OpenMP that both share
        torch.set_num_threads(threads)
    _apply(tuple(down), tuple(across), source.numpy(), target.view(-1).numpy(), add, threads)


def _compiled(**options: Any) -> Callable[..., Any]:
    def compile(function: Callable[..., None]) -> Any:
        try:
            return numba.njit(function, cache=True, **options)
        except RuntimeError:  # a container may have no folder that the cache can be written to
            return numba.njit(function, **options)

    return compile


@_compiled(parallel=True)
def _apply(down: Any, across: Any, source: Any, target: Any, add: bool, threads: int) -> None:
    _, points, rows, columns, channels = source.shape
    flat, places, run = source.ravel(), down[3], columns * channels
    for thread in numba.prange(threads):
        line = np.empty(points * run, np.float32)  # one row, which stays in the cache
        for row in range(len(places) * thread // threads, len(places) * (thread + 1) // threads):
            for point in range(points):
                part = flat[point * rows * run :]
                _sum(down, row, row + 1, part, line[point * run :], channels, run, False)
            place = target[np.int64(places[row]) * channels :]
            _sum(across, 0, len(across[3]), line, place, channels, channels, add)


@_compiled(fastmath={"contract", "reassoc"})
def _sum(
    sums: Any, first: int, end: int, x: Any, y: Any, channels: int, length: int, add: bool
) -> None:
    """Rows `first` to `end` of y = sums @ x, for `length` values each. `y` starts at the first."""
    starts, sources, factors, targets = sums
    # Indices that cannot be negative let the innermost loop become vector instructions.
    width, count = np.uint64(channels), np.uint64(length)
    for row in range(first, end):
        to = (targets[row] - targets[first]) * width
        for line in range(starts[row], starts[row + 1]):
            a, i = factors[line, 0], sources[line, 0] * width
            b, j = factors[line, 1], sources[line, 1] * width
            c, k = factors[line, 2], sources[line, 2] * width
            d, m = factors[line, 3], sources[line, 3] * width
            keep = add or line > starts[row]
            for n in range(count):
                total = a * x[i + n] + b * x[j + n] + c * x[k + n] + d * x[m + n]
                y[to + n] = y[to + n] + total if keep else total
