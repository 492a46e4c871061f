"""The clean pictures to learn from: varied crops of the prior's samples, and dead leaves."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from stylemend.images import to_bytes

FACE_SIDES = {128: 0.17, 256: 0.65, 560: 0.18}  # that a sample is resized to, and how often
LEAVES_SHARE, OVERLAID_SHARE, BACKDROP_SHARE = 0.08, 0.12, 0.15


def draw_picture(
    samples: Sequence[Path], side: int, rng: np.random.Generator, face_side: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """An 8-bit picture, and the same crop of its lookalike, which like a fit has no leaves."""
    pair = _crops(samples[int(rng.integers(len(samples)))], side, rng, face_side)
    if (kind := rng.random()) < LEAVES_SHARE:
        pair[0] = _dead_leaves(pair[0], rng)
    elif kind < LEAVES_SHARE + OVERLAID_SHARE:  # a generator draws few sharp edges beside a face
        cover = _blob(side, rng)
        pair[0] += cover * (_dead_leaves(pair[0], rng) - pair[0])
    elif kind > 1 - BACKDROP_SHARE:  # nor does it draw a studio's plain wall
        pair += _blob(side, rng) * (_backdrop(side, rng) - pair)
    picture, lookalike = _recoloured(pair, rng)
    if rng.random() < 0.4:
        soft = _blurred(picture, 0.8)
        picture = soft + rng.uniform(0.6, 1.5) * (picture - soft)
    grain = rng.normal(0, rng.uniform(0, 0.08) ** 2, (side, side, 1))
    return to_bytes(picture + grain), to_bytes(lookalike)


def draw_face(samples: Sequence[Path], side: int, rng: np.random.Generator) -> np.ndarray:
    """A whole 8-bit face, about as far out of place as alignment leaves a real one."""
    sample = np.load(samples[int(rng.integers(len(samples)))], mmap_mode="r")[rng.integers(2)]
    face = cv2.resize(sample, (side, side), interpolation=cv2.INTER_AREA)[:, :: rng.choice([1, -1])]
    linear = np.eye(2) * rng.normal(1, 0.03) + rng.normal(0, 0.02, (2, 2))
    shift = side * ((0.5 - linear.sum(1) / 2) + rng.normal(0, 0.01, 2))
    warp = np.column_stack([linear, shift])
    face = cv2.warpAffine(face, warp, (side, side), None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT)
    return to_bytes(_recoloured(face.astype(np.float32) / 255, rng))


def as_if_fitted(
    lookalike: np.ndarray, picture: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A fit of the prior has the picture's coarse shapes and colours, and detail of its own."""
    sigma, side = rng.uniform(1.5, 4), len(picture)
    greys = (cv2.cvtColor(_blurred(x, sigma), cv2.COLOR_RGB2GRAY) for x in (picture, lookalike))
    flow = cv2.calcOpticalFlowFarneback(*greys, None, 0.5, 2, 21, 3, 5, 1.1, 0).clip(-4, 4)
    places = np.dstack(np.meshgrid(range(side), range(side))).astype(np.float32) + flow
    moved = cv2.remap(lookalike, places, None, cv2.INTER_LANCZOS4, None, cv2.BORDER_REFLECT) / 255
    coloured = moved + _blurred(picture / 255 - moved, 2 * sigma)
    return to_bytes(_blurred(coloured, rng.uniform(0.2, 0.7)))


def _crops(
    sample: Path, side: int, rng: np.random.Generator, face_side: float | None
) -> np.ndarray:
    pair = np.load(sample, mmap_mode="r")[:: rng.choice([1, -1])]
    face_side = face_side or int(rng.choice(list(FACE_SIDES), p=list(FACE_SIDES.values())))
    face_side = face_side * 1.25 ** rng.uniform(-1, 1)
    # A small prior's samples are hardly enlarged, or they would teach softness.
    span = min(pair.shape[1], side * max(0.7, pair.shape[1] / face_side))
    # Half of the crops are near the middle, where the eyes and the mouth are.
    bunching = rng.choice([0.8, 4])
    places = rng.beta(bunching, bunching, 2) * (pair.shape[1] - span)
    how = int(rng.choice([Image.Resampling.LANCZOS, Image.Resampling.BICUBIC], p=[0.7, 0.3]))
    (left, top), (right, bottom) = places.astype(int), (places + span).astype(int)
    crops = [
        Image.fromarray(each).resize((side, side), how) for each in pair[:, top:bottom, left:right]
    ]
    return np.array(crops)[:, :, :: rng.choice([1, -1])].astype(np.float32) / 255


def _recoloured(pair: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    grey = pair.mean(-1, keepdims=True)
    saturation = 0 if rng.random() < 0.03 else rng.uniform(0.7, 1.2)
    pair = (grey + saturation * (pair - grey)).clip(0) ** np.exp(rng.normal(0, 0.15))
    gains = np.exp(rng.normal(0, 0.1) + rng.normal(0, 0.04, 3) * bool(saturation))
    return (pair * gains + rng.normal(0, 0.02)).clip(0, 1).astype(np.float32)


def _dead_leaves(palette: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Shapes of all sizes that hide one another, which have a photograph's statistics."""
    side = 2 * len(palette)
    colours = palette[tuple(rng.integers(len(palette), size=(2, 200)))]
    colours += rng.uniform(0, 0.2) * (rng.normal(size=(200, 1)) + rng.normal(0, 0.4, (200, 3)))
    canvas = np.full((side, side, 3), colours[0])
    radii = np.minimum(rng.uniform(2, 16) / rng.random(200) ** 0.6, side / 2)
    for colour, radius in zip(colours.tolist(), radii, strict=True):
        middle = rng.integers(side, size=2)
        corners = (middle + rng.normal(0, radius, (4, 2))).astype(np.int32)
        if (shape := rng.random()) < 0.5:
            cv2.circle(canvas, middle.tolist(), round(radius), colour, -1)
        elif shape < 0.8:
            cv2.fillPoly(canvas, [corners], colour)
        else:
            cv2.polylines(canvas, [corners], False, colour, int(rng.integers(1, 5)))
    leaves = cv2.resize(_blurred(canvas, 5 ** rng.uniform(-0.4, 1)), None, None, 0.5, 0.5)
    return leaves + rng.uniform(0, 0.5) * (palette - palette.mean((0, 1)))


def _backdrop(side: int, rng: np.random.Generator) -> np.ndarray:
    """One colour, whose light changes slowly."""
    colour = rng.uniform(0.05, 0.95) + rng.normal(0, rng.uniform(0, 0.4) ** 2, 3)
    light = cv2.resize(rng.normal(size=(3, 3)), (side, side), interpolation=cv2.INTER_CUBIC)
    return colour * (1 + rng.uniform(0, 0.2) ** 2 * light[..., None])


def _blob(side: int, rng: np.random.Generator) -> np.ndarray:
    heights = cv2.resize(rng.normal(size=(3, 3)), (side, side), interpolation=cv2.INTER_CUBIC)
    return (heights * side / 3).clip(0, 1)[..., None]


def _blurred(picture: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(picture, (0, 0), sigma)
