"""Measuring a face for the paper's criteria. `docs/dataset.md` explains each number."""

import cv2
import numpy as np
from PIL import Image

from stylemend.faces.align import quad_side, share_outside, to_crop

Measurements = dict[str, float | None]  # None is a check that could not run

SMALLEST_SIDE = 32
FACE_CLASSES = (
    1,
    2,
    3,
    4,
    5,
    6,
    10,
    11,
    12,
    13,
)  # BiSeNet's skin, brows, eyes, glasses, nose, lips
GLASSES, BACKGROUND = 6, 0
SKIN_HUE = 50  # degrees in CIELAB, around which light and dark skin lie alike


def measure(
    photo: np.ndarray,
    quad: np.ndarray,
    landmarks: np.ndarray,
    crop: np.ndarray,
    classes: np.ndarray | None,
) -> Measurements:
    """Pixel-level faults are measured before alignment, whose resampling would hide them."""
    size = quad_side(quad)
    around = window(photo, quad)
    if min(around.shape[:2]) < SMALLEST_SIDE:
        return {"face_size": size}
    grey = cv2.cvtColor(around, cv2.COLOR_RGB2GRAY).astype(np.float32)
    shrink = max(1, size / 1024)  # faults finer than the crop's pixels do not show in it
    width, height = (max(SMALLEST_SIDE, round(length / shrink)) for length in around.shape[1::-1])
    seen = np.asarray(Image.fromarray(around).resize((width, height), Image.Resampling.LANCZOS))
    seen_grey = cv2.cvtColor(seen.astype(np.float32), cv2.COLOR_RGB2GRAY)
    small = cv2.resize(crop, (128, 128), interpolation=cv2.INTER_AREA)
    face = _face_mask(to_crop(quad, landmarks), 128)
    lab = cv2.cvtColor(small.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    classes = None if classes is None else classes[2::4, 2::4]
    return {
        "face_size": size,
        "fine_detail": fine_detail(seen_grey),
        "sharpness": sharpness(seen_grey),
        "noise": noise(seen),
        "jpeg_step": jpeg_step(grey) / shrink,
        "colour_cast": colour_cast(lab[face]),
        "clipped": float(((small.min(2) >= 250) | (small.max(2) <= 8))[face].mean()),
        "flat_background": flat_background(small, classes),
        "obstructed": None if classes is None else obstructed(classes[face], lab[face]),
        "colour": colour(lab),
        "outside": share_outside(quad, photo.shape[1], photo.shape[0]),
    }


def window(photo: np.ndarray, quad: np.ndarray, reach: float = 0.33) -> np.ndarray:
    """The photo's own pixels around the face."""
    centre, reach = quad.mean(0), reach * quad_side(quad)
    (x0, y0), (x1, y1) = (np.maximum(centre + step, 0).astype(int) for step in (-reach, reach))
    return np.ascontiguousarray(photo[y0:y1, x0:x1])


def _face_mask(landmarks: np.ndarray, side: int) -> np.ndarray:
    """Eyes, nose, cheeks and mouth."""
    left, right, mouth = landmarks
    across, down = right - left, mouth - (left + right) / 2
    outline = [
        left - 0.25 * across - 0.12 * down,
        right + 0.25 * across - 0.12 * down,
        mouth + 0.5 * across + 0.2 * down,
        mouth - 0.5 * across + 0.2 * down,
    ]
    canvas = np.zeros((side, side), np.uint8)
    return cv2.fillConvexPoly(canvas, (np.array(outline) * side).astype(np.int32), 1) > 0


def _tiles(plane: np.ndarray, side: int) -> np.ndarray:
    rows, columns = plane.shape[0] // side, plane.shape[1] // side
    tiles = plane[: rows * side, : columns * side].reshape(rows, side, columns, side)
    return tiles.swapaxes(1, 2).reshape(-1, side, side)


def fine_detail(grey: np.ndarray) -> float:
    """Amplitude just above half the highest frequency, over that an octave below.

    An image that was enlarged twofold or more has next to nothing there.
    """
    steps = np.abs(np.diff(grey, axis=1)).mean(0)
    if np.quantile(steps, 0.25) <= 0.03 * np.quantile(steps, 0.9):  # its pixels were just repeated
        return 0.0
    tiles = _tiles(grey, 32)
    taper = np.hanning(32).astype(np.float32)
    centred = tiles - tiles.mean((1, 2), keepdims=True)
    power = np.abs(np.fft.rfft2(centred * np.outer(taper, taper))) ** 2
    frequency = np.maximum.outer(np.abs(np.fft.fftfreq(32)), np.fft.rfftfreq(32))
    fine = power[:, (frequency > 0.29) & (frequency < 0.42)].mean(1)
    coarse = power[:, (frequency > 0.14) & (frequency < 0.21)].mean(1)
    busy = coarse >= np.quantile(coarse, 0.8)  # flat tiles hold only rounding noise
    return float(np.sqrt(fine[busy].sum() / (coarse[busy].sum() + 1e-6)))


def sharpness(grey: np.ndarray) -> float:
    """How much of their slope the steepest edges lose to a blur of 2 px."""

    def steepest(sigma: float) -> float:
        slopes = np.gradient(cv2.GaussianBlur(grey, (0, 0), sigma))
        return float(np.quantile(np.hypot(*slopes), 0.999))

    return 1 - (steepest(2.0) + 1e-6) / (steepest(0.6) + 1e-6)


def noise(image: np.ndarray) -> float:
    """The noise's deviation in grey levels, from the smoothest tiles that are not clipped."""
    values = image.astype(np.float32)
    taps = np.array([1, -2, 1], np.float32) / 6**0.5  # blind to ramps, with unit gain for noise
    spread = _tiles(np.square(cv2.sepFilter2D(values, -1, taps, taps)).mean(2), 16).mean((1, 2))
    level = _tiles(values.mean(2), 16).mean((1, 2))
    unclipped = spread[(level > 25) & (level < 235)]
    return float(np.sqrt(np.quantile(unclipped if len(unclipped) else spread, 0.25)))


def jpeg_step(grey: np.ndarray) -> float:
    """The step to which JPEG rounded the blocks' means: about 16 at quality 50, and 3 at 90.

    Read from the pixels, so it also finds a JPEG that was cropped or saved again.
    """

    def grid_start(plane: np.ndarray) -> int:
        steps = np.diff(plane, axis=1)
        kinks = np.abs(steps[:, 1:-1] - (steps[:, :-2] + steps[:, 2:]) / 2).clip(0, 6).mean(0)
        return int(kinks[: len(kinks) // 8 * 8].reshape(-1, 8).mean(0).argmax() + 2) % 8

    means = 8 * (_tiles(grey[grid_start(grey.T) :, grid_start(grey) :], 8).mean((1, 2)) - 128)
    means = means[1:][np.abs(np.diff(means)) > 2]  # a flat area fits every step
    if len(means) < 30:
        return 0.0
    steps = np.arange(3, 256)
    fit = np.cos(2 * np.pi * means / steps[:, None]).mean(1)
    return float(steps[fit > 0.55].max(initial=0))


def colour_cast(face_lab: np.ndarray) -> float:
    """How far, in CIELAB units, the face's colour lies outside the range of skin."""
    a, b = np.median(face_lab[:, 1:], axis=0)
    chroma, hue = np.hypot(a, b), np.degrees(np.arctan2(b, a))
    turn = np.radians(np.clip(abs((hue - SKIN_HUE + 180) % 360 - 180) - 30, 0, 90))
    return float(np.hypot(chroma * np.sin(turn), max(0, chroma - 45)))


def flat_background(small: np.ndarray, classes: np.ndarray | None) -> float:
    """The share of the background that is pure white, or else pure black."""
    if classes is None:  # beside the head and above the shoulders
        background = np.zeros(small.shape[:2], bool)
        background[:80, :14] = background[:80, -14:] = True
    else:
        background = classes == BACKGROUND
    if not background.any():
        return 0.0
    return float(
        max((small.min(2) >= 247)[background].mean(), (small.max(2) <= 8)[background].mean())
    )


def obstructed(face_classes: np.ndarray, face_lab: np.ndarray) -> float:
    """The share of the face that the parser calls something else, or that dark glasses cover."""
    glasses = face_classes == GLASSES
    skin = np.median(face_lab[~glasses, 0]) if (~glasses).any() else 100
    dark_glasses = glasses.any() and np.median(face_lab[glasses, 0]) < 0.4 * skin
    return float((~np.isin(face_classes, FACE_CLASSES) | (glasses & dark_glasses)).mean())


def colour(lab: np.ndarray) -> float:
    """The colour that lightness does not explain, so that sepia counts as black-and-white."""
    lightness, chroma = lab[..., 0].ravel(), lab[..., 1:].reshape(-1, 2)
    powers = np.vander(lightness / 100, 6)
    residual = chroma - powers @ np.linalg.lstsq(powers, chroma)[0]
    return float(np.sqrt(np.square(residual).sum(1).mean()))


def describe(crop: np.ndarray) -> dict[str, list[int]]:
    """`look`, a coarse colour layout for diversity, and `print`, fine shading for duplicates."""
    small = cv2.resize(crop, (64, 64), interpolation=cv2.INTER_AREA)
    look = cv2.resize(cv2.cvtColor(small, cv2.COLOR_RGB2Lab), (6, 6), interpolation=cv2.INTER_AREA)
    grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY).astype(np.float32)
    shading = cv2.GaussianBlur(grey, (0, 0), 1) - cv2.GaussianBlur(grey, (0, 0), 3)
    return {
        "look": look.ravel().tolist(),
        "print": shading[16:56:2, 16:48:2].round().astype(int).ravel().tolist(),
    }
