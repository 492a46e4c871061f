"""FFHQ's alignment (Karras et al., 2019), which the face priors were trained on."""

import cv2
import numpy as np
from PIL import Image

SIDE = 1024
OVERSAMPLING = 4
# Where eyes and mouth are in a typical aligned face, as shares of its side.
TYPICAL_LANDMARKS = np.array([[0.375, 0.474], [0.625, 0.474], [0.5, 0.734]])


def face_quad(landmarks: np.ndarray) -> np.ndarray:
    """The crop's corners (top-left, bottom-left, bottom-right, top-right) as (x, y).

    `landmarks` is (3, 2): the left eye, the right eye and the mouth's middle, as seen in the photo.
    """
    left, right, mouth = landmarks
    eyes = (left + right) / 2
    across, down = right - left, mouth - eyes
    direction = across + np.array([down[1], -down[0]])
    x = direction / np.hypot(*direction) * max(2 * np.hypot(*across), 1.8 * np.hypot(*down))
    y, centre = np.array([-x[1], x[0]]), eyes + 0.1 * down
    return np.array([centre - x - y, centre - x + y, centre + x + y, centre + x - y])


def whole_quad(side: int) -> np.ndarray:
    """The crop of an image that came aligned."""
    return np.array([[0.0, 0], [0, 1], [1, 1], [1, 0]]) * side


def quad_side(quad: np.ndarray) -> float:
    return float(np.hypot(*(quad[3] - quad[0])))


def to_crop(quad: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Points of the photo as shares of the crop's side."""
    return np.linalg.solve(
        np.array([quad[3] - quad[0], quad[1] - quad[0]]).T, (points - quad[0]).T
    ).T


def share_outside(quad: np.ndarray, width: int, height: int) -> float:
    """How much of the crop the photo does not cover."""
    frame = np.array([[0, 0], [0, height], [width, height], [width, 0]], np.float32)
    covered, _ = cv2.intersectConvexConvex(quad.astype(np.float32), frame)
    return max(0.0, 1 - covered / quad_side(quad) ** 2)


def align(photo: np.ndarray, quad: np.ndarray) -> np.ndarray:
    """The 1024 px crop: shrink, cut out, pad where the photo ends, and resample."""
    image, side = Image.fromarray(photo), quad_side(quad)
    if (shrink := int(side / (2 * SIDE))) > 1:
        size = round(image.width / shrink), round(image.height / shrink)
        image, quad, side = (
            image.resize(size, Image.Resampling.LANCZOS),
            quad / shrink,
            side / shrink,
        )

    border = max(round(0.1 * side), 3)
    low, high = np.floor(quad.min(0)) - border, np.ceil(quad.max(0)) + border
    start, end = low.clip(0, image.size), high.clip(0, image.size)
    image, quad = image.crop((*start.tolist(), *end.tolist())), quad - start

    pads = np.concatenate([start - low, high - end]).astype(int)
    if pads.max() > border - 4:
        pads = np.maximum(pads, round(0.3 * side))
        image, quad = Image.fromarray(_padded(np.asarray(image), pads, side)), quad + pads[:2]

    corners, large = (quad + 0.5).ravel().tolist(), (OVERSAMPLING * SIDE,) * 2
    image = image.transform(large, Image.Transform.QUAD, corners, Image.Resampling.BILINEAR)
    return np.array(image.resize((SIDE, SIDE), Image.Resampling.LANCZOS))


def _padded(image: np.ndarray, pads: np.ndarray, side: float) -> np.ndarray:
    """Reflect the photo, then fade the reflection to a blur and on to the median colour."""
    left, top, right, bottom = pads.tolist()
    padded = np.pad(image, ((top, bottom), (left, right), (0, 0)), "reflect").astype(np.float32)
    y, x = (np.arange(length, dtype=np.float32) for length in padded.shape[:2])
    inside = np.minimum.outer(
        np.minimum(y / top, y[::-1] / bottom), np.minimum(x / left, x[::-1] / right)
    )
    outside = 1 - inside[..., None]
    # A blur this wide loses nothing by being computed on a smaller copy.
    step = max(1, int(0.02 * side / 4))
    small = cv2.resize(padded, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    small = cv2.GaussianBlur(small, (0, 0), 0.02 * side / step, borderType=cv2.BORDER_REFLECT)
    blurred = cv2.resize(small, padded.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    padded += (blurred - padded) * (3 * outside + 1).clip(0, 1)
    padded += (np.median(padded[::step, ::step], axis=(0, 1)) - padded) * outside.clip(0, 1)
    return padded.round().clip(0, 255).astype(np.uint8)
