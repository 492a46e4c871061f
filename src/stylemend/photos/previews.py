"""The small pictures of the pages."""

from collections.abc import Sequence

import cv2
import numpy as np

from stylemend.decoding import in_8_bits
from stylemend.faces.align import quad_side
from stylemend.faces.measure import window
from stylemend.images import encode

SIDE, NUMBERED_SIDE = 640, 1200
YELLOW = (255, 220, 0)


def before_and_after(
    before: np.ndarray, after: np.ndarray, alpha: np.ndarray | None, quads: Sequence[np.ndarray]
) -> dict[str, bytes]:
    """Of the whole photo as number 0, and of each face."""
    files = {}
    for when, pixels in {"before": before, "after": after}.items():
        pixels = _on_white(pixels, alpha)
        faces = (window(pixels, quad * len(pixels) / len(before), 0.5) for quad in quads)
        for number, picture in enumerate([pixels, *faces]):
            files[f"{number}-{when}.jpg"] = _jpeg(_at_most(picture, SIDE), 95)
    return files


def numbered(pixels: np.ndarray, alpha: np.ndarray | None, quads: Sequence[np.ndarray]) -> bytes:
    picture = _at_most(_on_white(pixels, alpha), NUMBERED_SIDE)
    zoom = len(picture) / len(pixels)
    for number, quad in enumerate(quads, 1):
        (x, y), radius = (zoom * quad.mean(0)).astype(int).tolist(), 0.4 * zoom * quad_side(quad)
        cv2.circle(picture, (x, y), round(radius), YELLOW, 1, cv2.LINE_AA)
        left, top = max(0, x - 12), min(round(y + radius), len(picture) - 20)
        cv2.rectangle(
            picture, (left, top), (left + 4 + 11 * len(str(number)), top + 19), YELLOW, -1
        )
        cv2.putText(picture, str(number), (left + 2, top + 15), 0, 0.55, (0, 0, 0), 1, cv2.LINE_AA)
    return _jpeg(picture, 80)


def _on_white(pixels: np.ndarray, alpha: np.ndarray | None) -> np.ndarray:
    """What was erased stays hidden."""
    if alpha is None:
        return pixels
    opacity = cv2.resize(in_8_bits(alpha), pixels.shape[1::-1])
    return ~cv2.multiply(~pixels, np.dstack([opacity] * 3), scale=1 / 255)


def _at_most(pixels: np.ndarray, side: int) -> np.ndarray:
    size = [max(1, round(n * min(1, side / max(pixels.shape[:2])))) for n in pixels.shape[1::-1]]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def _jpeg(picture: np.ndarray, quality: int) -> bytes:
    return encode(picture, "JPEG", quality=quality, subsampling=0)
