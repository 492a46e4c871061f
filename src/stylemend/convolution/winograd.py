"""Winograd's 3x3 convolution (Lavin and Gray, 2016), which multiplies up to four times less.

Along one axis a tile of pixels and a filter are two polynomials, and convolving multiplies them.
So both are evaluated at a few points, multiplied point by point, and interpolated:

    y = interpolate(evaluate(x) @ evaluate(weight))

The product sums over channels, and is one matrix product for each point. The other two steps are
sparse matrices, whose transposes give the gradients.
"""

from functools import cache, lru_cache

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag
from torch import Tensor

from stylemend.convolution.prepared import prepared
from stylemend.convolution.transform import Transform

POINTS = (0, 2 / 3, -2 / 3, 1.5, -1.5)  # and infinity. The usual 1 and 2 double the rounding error
TILES_IN_A_STRIP = 256  # enough for a fast matrix product, and few enough to stay in the cache

Blur = tuple[float, ...] | None  # the taps that follow an upsampling convolution


def convolve(x: Tensor, weight: Tensor, blur: Blur, frozen: bool, y: Tensor) -> None:
    """Add the result to `y`. Images are contiguous (B, H, W, C) throughout."""
    filters = _filters(weight, _tile(x), bool(blur), frozen)
    for inputs, outputs in _strips(*x.shape[:3], _tile(x), blur):
        outputs.add_to(y, inputs.read(x) @ filters)


def gradients(
    dy: Tensor, x: Tensor | None, weight: Tensor, blur: Blur, frozen: bool, dx: Tensor
) -> Tensor | None:
    """Add the gradient of x to `dx`. If x itself is given, return that of the weight."""
    filters, dfilters = _filters(weight, _tile(dx), bool(blur), frozen), None
    for inputs, outputs in _strips(*dx.shape[:3], _tile(dx), blur):
        products = outputs.read(dy)
        inputs.add_to(dx, products @ filters.mT)
        if x is not None:
            a, b = (inputs.read(x), products) if blur else (products, inputs.read(x))
            dfilters = a.mT @ b if dfilters is None else dfilters.baddbmm_(a.mT, b)
    if dfilters is None:
        return None
    taps = dfilters.new_zeros(dfilters.shape[1], 3, 3, dfilters.shape[2])
    _filter_transform(len(taps), _tile(dx), bool(blur)).add_to(taps, dfilters)
    return taps.permute(3, 0, 1, 2) if blur else taps.permute(0, 3, 1, 2)


def _tile(x: Tensor) -> int:
    """A side of 4 saves more, but on a small image its larger filters take too long to read."""
    batch, height, width, _ = x.shape
    return 4 if batch * height * width >= 512 and height % 4 == width % 4 == 0 else 2


def _filters(weight: Tensor, tile: int, upsamples: bool, frozen: bool) -> Tensor:
    """(points, I, O). The weight is read as 3x3 images, in the order that it has in memory."""

    def evaluate() -> Tensor:
        taps = weight.detach().permute((1, 2, 3, 0) if upsamples else (0, 2, 3, 1)).contiguous()
        values = _filter_transform(len(taps), tile, upsamples).read(taps)
        return values if upsamples else values.mT

    return prepared(weight, (tile, upsamples), evaluate) if frozen else evaluate()


@cache
def _filter_transform(count: int, tile: int, upsamples: bool) -> Transform:
    matrix = sparse.csr_array(_algorithm(tile, upsamples)[1])
    return Transform.strips(matrix, matrix, matrix.shape[0], count, tiles=count)[0]


@lru_cache(256)
def _strips(
    batch: int, height: int, width: int, tile: int, blur: Blur
) -> list[tuple[Transform, Transform]]:
    """For each strip of the batch, the transform of its input and that of its output."""
    points = len(_algorithm(tile, bool(blur))[0])
    inputs, outputs = (
        Transform.strips(down, across, points, batch, TILES_IN_A_STRIP)
        for down, across in zip(_along(height, tile, blur), _along(width, tile, blur), strict=True)
    )
    return list(zip(inputs, outputs, strict=True))


def _powers(points: int, coefficients: int) -> np.ndarray:
    """The matrix that evaluates a polynomial. Its value at infinity is its last coefficient."""
    finite = np.vander(POINTS[: points - 1], coefficients, increasing=True)
    return np.vstack([finite, np.eye(coefficients)[-1]])


def _algorithm(tile: int, upsamples: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For one axis, the matrices that evaluate a tile, evaluate a filter, and interpolate."""
    if not upsamples:  # what torch calls convolution has the filter reversed
        n = tile + 2
        return _powers(n, tile), _powers(n, 3)[:, ::-1], np.linalg.inv(_powers(n, n))
    # A stride of two gives the even outputs the filter's outer taps, and the odd ones its middle.
    n, taps = tile + 1, np.eye(3)
    of_tile = np.vstack([_powers(n, tile), np.eye(tile)])
    of_filter = np.vstack([_powers(n, 2) @ taps[::2], taps[[1] * tile]])
    interpolate = np.empty((n + tile, n + tile))
    interpolate[np.r_[0 : n + tile : 2, 1 : n + tile : 2]] = block_diag(
        np.linalg.inv(_powers(n, n)), np.eye(tile)
    )
    return of_tile, of_filter, interpolate


def _along(side: int, tile: int, blur: Blur) -> tuple[sparse.csr_array, sparse.csr_array]:
    """For a whole axis, the input's and the output's matrix. Each has a row for each point."""
    of_tile, _, interpolate = _algorithm(tile, bool(blur))
    tiles, points, stride = side // tile, len(of_tile), 2 * tile if blur else tile
    # Each tile's output overlaps the next one's.
    whole = np.zeros((tiles * points, (tiles - 1) * stride + points))
    for t in range(tiles):
        whole[t * points : (t + 1) * points, t * stride : t * stride + points] = interpolate.T
    # Then comes the blur, or else the cropping of one pixel at each end.
    last = (
        sparse.diags_array(blur, offsets=[1, 0, -1, -2], shape=(2 * side + 1, 2 * side))
        if blur
        else sparse.eye_array(side + 2, side, k=-1)
    )
    inputs = sparse.block_diag([sparse.csr_array(of_tile)] * tiles, "csr")
    return inputs, sparse.csr_array((whole @ last).round(12))
