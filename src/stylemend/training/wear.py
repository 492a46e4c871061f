"""What happens to real photographs: fading, cracks, blur, resizing, grain and compression."""

from collections.abc import Callable
from functools import cache

import cv2
import numpy as np

from stylemend.degradations.downsampling import resize_matrix
from stylemend.degradations.jpeg import Jpeg
from stylemend.images import to_bytes

Change = Callable[[np.ndarray], np.ndarray]


def faded(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if rng.random() < 0.3:
        warmth = rng.choice([0, rng.uniform(0, 0.35)])
        picture = picture.mean(2, keepdims=True) ** (1 + warmth * np.array([-1, 0, 1.3]))
    if rng.random() < 0.3:
        black = rng.uniform(0, 0.25)
        picture = black + picture * rng.uniform(0.6, 1) * (1 - black)
    return picture.astype(np.float32)


def scratched(picture: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """With cracks and dust, and how strongly they show at each pixel."""
    side = 2 * len(picture)  # drawn at twice the size, for soft edges
    marks = np.zeros((side, side), np.uint8)
    for _ in range(rng.integers(4)):
        angles = rng.uniform(0, 7) + rng.normal(0, rng.uniform(0.02, 0.3), 60).cumsum()
        angles += rng.normal(0, rng.uniform(0, 0.6), 60)
        path = (np.c_[np.cos(angles), np.sin(angles)] * side / rng.uniform(25, 80)).cumsum(0)
        points = (path - path[30] + rng.uniform(0, side, 2)).astype(int).tolist()
        widths = 6 ** rng.random() * np.exp(rng.normal(0, 0.3, 60))
        for start, end, width in zip(points, points[1:], widths, strict=False):
            cv2.line(marks, start, end, 255, max(1, round(width)))
    for _ in range(rng.choice([0, 2, 8])):
        corners = rng.uniform(0, side, 2) + rng.normal(0, 6 ** rng.random(), (5, 2))
        cv2.fillPoly(marks, [corners.astype(np.int32)], 255)
    cover = cv2.resize(marks, picture.shape[:2], interpolation=cv2.INTER_AREA) / 255
    unevenness = cv2.resize(rng.normal(1, 0.3, (side // 8,) * 2), picture.shape[:2])
    cover = (cover * unevenness * rng.uniform(0.35, 1.3)).clip(0, 1)[..., None]
    paper = rng.uniform(0.75, 1) * (1 - rng.uniform(0, 0.35) * np.array([0, 0.35, 1]))
    change = cover * (paper * (0.15 if rng.random() < 0.1 else 1) - picture)
    return (picture + change).astype(np.float32), np.abs(change).mean(2).astype(np.float32)


def draw_wear(start: int, side: int, rng: np.random.Generator) -> tuple[Change, Change]:
    """From a picture of `start` px to one of `side` px: all the damage, and its linear part."""
    sigma = 0 if rng.random() < 0.3 else 2.6 * rng.random() ** 1.7 * start / side
    kernel = _kernel(sigma, rng)
    small = round(start / 4 ** rng.random()) if rng.random() < 0.45 else start
    down = rng.choice([cv2.INTER_AREA, cv2.INTER_LINEAR], p=[0.7, 0.3])
    up = rng.choice([cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_LANCZOS4])
    sharpening = rng.uniform(0, 1) * (rng.random() < 0.15)

    def before(x: np.ndarray) -> np.ndarray:
        return cv2.resize(cv2.filter2D(x, -1, kernel), (small, small), interpolation=down)

    def after(x: np.ndarray) -> np.ndarray:
        x = x + sharpening * (x - cv2.GaussianBlur(x, (0, 0), 1))
        return shrunk(cv2.resize(x, (start, start), interpolation=up), side)

    return lambda x: after(_spoiled(before(x), rng)), lambda x: after(before(x))


def shrunk(picture: np.ndarray, side: int) -> np.ndarray:
    matrix = _lanczos(len(picture), side)
    return np.moveaxis(matrix @ np.moveaxis(picture, 2, 0) @ matrix.T, 0, 2)


@cache
def _lanczos(start: int, side: int) -> np.ndarray:
    return resize_matrix(start, side, "lanczos").numpy()


def _kernel(sigma: float, rng: np.random.Generator) -> np.ndarray:
    """From a Gaussian to a lens's disc, and a little stretched."""
    places = np.arange(-(radius := int(3 * sigma + 1)), radius + 1)
    turned = (places[:, None] + 1j * places) * np.exp(1j * rng.uniform(0, 7)) / (sigma + 1e-3)
    stretch = np.exp(rng.normal(0, 0.15))
    squares = ((turned.real * stretch) ** 2 + (turned.imag / stretch) ** 2) / 2
    kernel = np.exp(-(squares.clip(max=20) ** rng.choice([1, rng.uniform(0.8, 2.5)])))
    return (kernel / kernel.sum()).astype(np.float32)


def _spoiled(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if rng.random() < 0.55:
        is_grey = np.ptp(picture, axis=2).max() < 0.01 or rng.random() < 0.35
        grain = rng.normal(size=(*picture.shape[:2], 1 if is_grey else 3))
        if rng.random() < 0.3:
            grain = np.atleast_3d(cv2.GaussianBlur(grain, (0, 0), rng.uniform(0.4, 0.9)))
        picture = picture + grain / grain.std() * 30 ** rng.random() / 255
    picture = to_bytes(picture)
    if rng.random() < 0.5:
        picture = Jpeg(round(rng.triangular(8, 80, 98))).apply(picture, {}, rng)
    return picture.astype(np.float32) / 255
