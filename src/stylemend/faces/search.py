"""Every face of a photo, however small it is and whichever way up the photo was scanned."""

from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from stylemend.faces.align import face_quad, quad_side
from stylemend.faces.detect import Dlib, are_near
from stylemend.logs import tracked

FULL_ZOOM = 3.5  # brings a face of 20 px to the detector's smallest
QUICK_PIXELS, TURNED_PIXELS = 1e6, 200e6  # of the copies that are searched in all four turns
TILE, OVERLAP = 2800, 280  # in zoomed pixels. A larger face shows at the zoom before
# A hit is straightened and scored again. Real faces gain by that, and chance patterns lose.
# Of 40 such patterns in scikit-image's pictures and six portraits, the best then scored -0.26.
HIT, FAINT, LIKELY, SURE, CERTAIN = -0.7, -0.1, 0.1, 0.4, 1.0
CHECKED_SIDE = 144


class Found(NamedTuple):
    score: float
    turns: int
    landmarks: np.ndarray


def every_face(photo: np.ndarray, dlib: Dlib) -> list[np.ndarray]:
    """Each face's crop, from left to right."""
    grey, found, turns = cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY), list[Found](), list[int]()
    for zoom in _zooms(grey.size):
        # Once faces have shown which way is up, the other ways are left out.
        for turn in turns or range(4 if grey.size * zoom**2 < TURNED_PIXELS else 1):
            found += _search(grey, zoom, turn, dlib)
        if sure := [face for face in _distinct(found) if face.score > SURE]:
            turns = _turns_of(sure)
    found = _distinct(found)
    # Where there is nothing better, a faint face is more likely a damaged one than none.
    faces = [face for face in found if face.score > LIKELY and face.turns in (turns or [0])]
    faces = faces or [face for face in found if not face.turns][:1]
    quads = [face_quad(face.landmarks) + 0.5 for face in faces]  # from pixel centres to edges
    return sorted(quads, key=lambda quad: quad[:, 0].mean())


def _zooms(pixels: int) -> Iterator[float]:
    zoom = (QUICK_PIXELS / pixels) ** 0.5
    while zoom < FULL_ZOOM / 1.3:
        yield zoom
        zoom *= 3
    yield FULL_ZOOM


def _turns_of(faces: list[Found]) -> list[int]:
    """A page of an album may hold prints that lie different ways."""
    votes = Counter[int]()
    for face in faces:
        votes[face.turns] += round(100 * face.score)
    return sorted({votes.most_common(1)[0][0], *(f.turns for f in faces if f.score > CERTAIN)})


def _distinct(found: list[Found]) -> list[Found]:
    kept = list[Found]()
    for face in sorted(found, key=lambda face: -face.score):
        if not any(are_near(face.landmarks, other.landmarks, 1) for other in kept):
            kept.append(face)
    return kept


def _search(grey: np.ndarray, zoom: float, turns: int, dlib: Dlib) -> list[Found]:
    turned, found = np.rot90(grey, turns), []
    step, reach = round((TILE - OVERLAP) / zoom), round(TILE / zoom)
    corners = list(product(*(range(0, max(1, n - reach + step), step) for n in turned.shape)))
    for top, left in tracked(corners, len(corners), "  looking for faces"):
        part = np.ascontiguousarray(turned[top : top + reach, left : left + reach])
        size = [max(1, round(zoom * side)) for side in part.shape[::-1]]
        tile = cv2.resize(part, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
        for box in dlib.detect.run(tile, 0, HIT)[0]:
            points = dlib.landmarks_in(tile, box, zoom) + np.array([left, top])
            points = _turned_back(points, turns, grey.shape)
            if (score := _score(grey, points, dlib)) > FAINT:
                found.append(Found(score, turns, points))
    return found


def _turned_back(points: np.ndarray, turns: int, shape: tuple[int, ...]) -> np.ndarray:
    for turn in range(turns, 0, -1):
        points = np.c_[shape[turn % 2] - 1 - points[:, 1], points[:, 0]]
    return points


def _score(grey: np.ndarray, landmarks: np.ndarray, dlib: Dlib) -> float:
    """The detector's confidence in the aligned face, and in its mirror image."""
    quad = face_quad(landmarks).astype(np.float32)
    side = CHECKED_SIDE * int(np.clip(quad_side(quad) / CHECKED_SIDE, 1, 6))
    to_crop = cv2.getAffineTransform(quad[:3], np.array([[0, 0], [0, 1], [1, 1]], "f") * side)
    crop = cv2.warpAffine(grey, to_crop, (side, side), None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
    crop = cv2.resize(crop, (CHECKED_SIDE,) * 2, interpolation=cv2.INTER_AREA)
    scores = [dlib.detect.run(each.copy(), 0, -1)[1] for each in (crop, crop[:, ::-1])]
    return float(np.mean([max(each, default=-1) for each in scores]))
