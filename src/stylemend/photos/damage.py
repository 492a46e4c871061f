"""What happened to a photograph, as the gauge reads it from the pixels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch

from stylemend.degradations.base import Degradation
from stylemend.degradations.blur import GaussianBlur
from stylemend.degradations.jpeg import Quantisation, pillow_quantisation
from stylemend.degradations.noise import GaussianNoise
from stylemend.faces.align import quad_side
from stylemend.mender.gauge import Gauge
from stylemend.photos.boxes import Box, resized
from stylemend.photos.files import Photograph
from stylemend.photos.options import CHROMA, Options
from stylemend.tensors import to_batch

# A photo is shrunk until its blur is this many pixels. That loses nothing, and makes grain white.
WORKING_BLUR = 0.7
# Less than these is what a good photograph has.
VISIBLE_BLUR, VISIBLE_SHARE = 0.9, 1 / 350  # in pixels, and of the face's crop
VISIBLE_NOISE, VISIBLE_JPEG_STEP = 4.4, 8  # in grey levels; that step is quality 75
PATCH, MOST_PATCHES, SMALLEST_FACE = 64, 36, 24
BLUR_OF_A_PIXEL = 0.45  # of a picture that has been enlarged, in its former pixels
Values = Sequence[float] | np.ndarray


@dataclass(frozen=True)
class Damage:
    blur: float = 0  # a Gaussian's deviation, in the photo's pixels
    noise: float = 0  # in grey levels, once the photo is shrunk by `reduction`
    jpeg: Quantisation | None = None

    @property
    def reduction(self) -> float:
        return _reduction(self.blur)

    @property
    def is_visible(self) -> bool:
        return bool(self.blur > WORKING_BLUR or self.noise or self.jpeg)

    def stages(self, reduction: float) -> list[Degradation]:
        """Its blur and noise, in a copy that is shrunk at least as much as its own `reduction`."""
        stages: list[Degradation] = []
        if self.blur > 0.25 * reduction:
            stages.append(GaussianBlur(round(self.blur / reduction, 2)))
        if self.noise:
            stages.append(GaussianNoise(self.noise / 255 * self.reduction / reduction))
        return stages

    def __str__(self) -> str:
        words = []
        if self.blur > WORKING_BLUR:
            words.append(f"blurred over about {2 * self.blur:.0f} px")
        if self.noise > VISIBLE_NOISE:
            amount = "slightly" if self.noise < 8 else "clearly" if self.noise < 16 else "very"
            words.append(f"{amount} grainy (noise of {self.noise:.0f} grey levels)")
        if self.jpeg:
            words.append(f"blocky ({_jpeg_in_words(self.jpeg)})")
        return ", ".join(words) or "neither blurred nor grainy"


def _reduction(blur: float) -> float:
    return blur / WORKING_BLUR if blur > 1.3 * WORKING_BLUR else 1


def _jpeg_in_words(jpeg: Quantisation) -> str:
    total = sum(jpeg.luma_table)
    quality = min(range(1, 101), key=lambda q: abs(sum(pillow_quantisation(q).luma_table) - total))
    layouts = {(1, 1): "4:4:4", (1, 2): "4:2:2", (2, 2): "4:2:0", (2, 1): "4:4:0", (1, 4): "4:1:1"}
    return f"JPEG of about quality {quality} at {layouts.get(jpeg.subsampling, 'unusual chroma')}"


def of_faces(
    photo: Photograph, quads: Sequence[np.ndarray], gauge: Gauge, options: Options
) -> Damage:
    """One damage for them all, so that they are treated alike. Large faces count most."""
    sides, whole = [quad_side(quad) for quad in quads], Box.of(photo.pixels)
    heads = [Box.around(q + 0.25 * (q.mean(0) - q) * (quad_side(q) > 2 * PATCH)) for q in quads]
    heads, side = [head.within(whole) for head in heads], _quantile(sides, 0.5, sides)
    if options.face_resolution:
        blur = BLUR_OF_A_PIXEL * side / options.face_resolution * (side > options.face_resolution)
    else:
        blur = _quantile([_blur(photo, head, PATCH, 0.5, gauge) for head in heads], 0.5, sides)
        if blur < max(VISIBLE_BLUR, VISIBLE_SHARE * side):
            blur = min(blur, WORKING_BLUR)
    return _with_noise(blur, photo, gauge, options)


def of_picture(photo: Photograph, faces: Damage | None, gauge: Gauge, options: Options) -> Damage:
    """By its sharpest parts, since a background may be out of focus on purpose."""
    whole = Box.of(photo.pixels)
    blur = faces.blur if faces else math.inf
    if blur > WORKING_BLUR:
        own = _blur(photo, whole, 4 * PATCH, 0.2, gauge)
        least = VISIBLE_BLUR if faces else max(1.5 * VISIBLE_BLUR, max(whole.size) / 1500)
        own = own if own > least else min(own, WORKING_BLUR)
        blur = own if own < 0.6 * blur else blur
    return faces if faces and blur == faces.blur else _with_noise(blur, photo, gauge, options)


def _blur(photo: Photograph, box: Box, first_side: int, quantile: float, gauge: Gauge) -> float:
    """The gauge reads a blur of about a pixel best, so the copy is enlarged until it has that."""
    reduction = max(1, min(box.size) / first_side)
    while True:
        blur = reduction * _read(photo, box, reduction, gauge)[0].quantile(quantile)
        if reduction == 1 or blur > 0.65 * reduction:
            return min(blur, WORKING_BLUR * max(1, min(box.size) / SMALLEST_FACE * 1.5))
        reduction = max(1, reduction / 2, blur)


def _with_noise(blur: float, photo: Photograph, gauge: Gauge, options: Options) -> Damage:
    reduction = _reduction(blur)
    # In a shrunk copy, a JPEG's blocks are just more noise.
    jpeg = _jpeg(photo.jpeg, options) if reduction == 1 else None
    if options.noise is not None:
        return Damage(blur, options.noise / reduction, jpeg)
    _, noises = _read(photo, Box.of(photo.pixels), reduction, gauge)
    # The gauge counts a JPEG's rounding too, at about this much on FFHQ's 00000 to 00007.
    rounding = 4.8 * np.mean(jpeg.luma_table[2:5]) if jpeg else 0
    # Noise is everywhere, and pores or cloth only in places, so the quietest patches decide.
    noise, least = min(noises.quantile(0.5), 1.5 * noises.quantile(0.1)), noises.quantile(0.1, 2)
    noise, least = (max(0, each**2 - rounding) ** 0.5 for each in (noise, least))
    # Sharpening and enlarging magnify even noise that does not show.
    matters = least > VISIBLE_NOISE or reduction > 1 or options.scale > 1
    return Damage(blur, round(float(noise), 1) * bool(matters), jpeg)


class Readings(NamedTuple):
    """Of the blur or the noise, with a value for each patch."""

    values: np.ndarray
    errors: np.ndarray  # to expect, as shares of the values
    shown: np.ndarray  # the share that is neither black nor white, where noise is clipped away

    def quantile(self, share: float, less_errors: float = 0) -> float:
        values = self.values * np.exp(-less_errors * self.errors)
        return _quantile(values, share, (self.shown + 1e-3) / self.errors**2)


@torch.no_grad()
def _read(photo: Photograph, box: Box, reduction: float, gauge: Gauge) -> tuple[Readings, Readings]:
    patches = list(box.tiles(1.25 * PATCH * reduction))
    values, errors, shown = [], [], []
    for number in np.random.default_rng(0).permutation(len(patches))[:MOST_PATCHES]:
        width, height = (max(1, round(side / reduction)) for side in patches[number].size)
        small = resized(patches[number].cut(photo.pixels), (width, height))
        pads = [(0, -height % gauge.stride), (0, -width % gauge.stride), (0, 0)]
        reading, _ = gauge(to_batch([np.pad(small, pads, "symmetric")], gauge.device))
        values.append(reading.values[0].tolist())
        errors.append(reading.doubts[0].exp().tolist())
        shown.append(((small > 12) & (small < 243)).mean())
    blurs, noises = zip(np.transpose(values), np.transpose(errors), strict=True)
    return Readings(*blurs, np.array(shown)), Readings(*noises, np.array(shown))


def _quantile(values: Values, share: float, weights: Values) -> float:
    return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))


def _jpeg(read: Quantisation | None, options: Options) -> Quantisation | None:
    if options.jpeg_quality == 100:
        return None
    jpeg = read
    if options.jpeg_quality:
        layout = read.subsampling if read else CHROMA["420"]
        jpeg = replace(pillow_quantisation(options.jpeg_quality), subsampling=layout)
    if jpeg is None or (jpeg is read and jpeg.luma_table[0] < VISIBLE_JPEG_STEP):
        return None
    return replace(jpeg, subsampling=CHROMA[options.chroma]) if options.chroma else jpeg
