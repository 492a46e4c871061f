"""Finding cracks and dust with the gauge."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch

from stylemend.decoding import in_8_bits
from stylemend.faces.align import TYPICAL_LANDMARKS, quad_side
from stylemend.mender.gauge import Gauge
from stylemend.photos.boxes import Box, resized
from stylemend.photos.files import Photograph
from stylemend.tensors import to_batch

# The gauge knows cracks of up to 4 px, so a large scan is searched at these areas.
COARSE_PIXELS, FINE_PIXELS = 3e5, 3e6
LIKELY, CERTAIN = 0.3, 0.75  # a mark is all that is likely around a certain pixel
LONG, WORTH_SAYING = 0.12, 0.008  # shares of the shorter side, and of the area


def find_scratches(photo: Photograph, quads: Sequence[np.ndarray], gauge: Gauge) -> np.ndarray:
    """True on each crack and speck."""
    height, width = photo.damaged.shape
    areas = {min(area, height * width) for area in (COARSE_PIXELS, FINE_PIXELS)}
    found = np.zeros((height, width), bool)
    for area in areas:
        marks, _ = _marks(photo, quads, area, gauge)
        found |= cv2.resize(marks.astype(np.uint8) * 255, (width, height)) > 100
    return found


def looks_cracked(photo: Photograph, quads: Sequence[np.ndarray], gauge: Gauge) -> bool:
    return bool(_marks(photo, quads, COARSE_PIXELS, gauge)[1].mean() > WORTH_SAYING)


def _marks(
    photo: Photograph, quads: Sequence[np.ndarray], area: float, gauge: Gauge
) -> tuple[np.ndarray, np.ndarray]:
    """In a copy of at most that area: all marks, and the long ones."""
    pixels, alpha = photo.pixels, photo.stored.alpha
    zoom = min(1, (3 * area / pixels.size) ** 0.5)
    width, height = (max(1, round(zoom * side)) for side in Box.of(pixels).size)
    chances = _chances(resized(pixels, (width, height)), gauge)
    if alpha is not None:  # the edge of a cut-out is no crack
        chances *= cv2.erode(resized(in_8_bits(alpha), (width, height)), np.ones((9, 9))) > 250
    likely = (chances > LIKELY).astype(np.uint8)
    count, labels, shapes, _ = cv2.connectedComponentsWithStats(likely)
    is_mark = np.bincount(labels[chances > CERTAIN], minlength=count) > 0
    is_long = np.hypot(shapes[:, 2], shapes[:, 3]) > LONG * min(width, height)
    # Glints in eyes, and teeth, look like specks. Only a mark that goes on beyond them is one.
    features = np.zeros_like(likely)
    for quad in quads:
        places = quad[0] + TYPICAL_LANDMARKS @ np.array([quad[3] - quad[0], quad[1] - quad[0]])
        for place, share in zip(zoom * places, (0.11, 0.11, 0.14), strict=True):
            radius = round(share * zoom * quad_side(quad))
            cv2.circle(features, place.round().astype(int).tolist(), radius, 1, -1)
    is_mark &= np.bincount(labels[features == 0], minlength=count) > shapes[:, 4] / 4
    return is_mark[labels], (is_mark & is_long)[labels]


@torch.no_grad()
def _chances(pixels: np.ndarray, gauge: Gauge) -> np.ndarray:
    chances, whole = np.empty(pixels.shape[:2], np.float32), Box.of(pixels)
    for tile in whole.tiles(640):
        box = tile.grown(32).within(whole).on_grid((0, 0), gauge.stride)
        _, odds = gauge(to_batch([box.cut(pixels)], gauge.device))
        chances[tile.slices] = odds[0, 0].sigmoid().cpu().numpy()[tile.seen_from(box).slices]
    return chances
