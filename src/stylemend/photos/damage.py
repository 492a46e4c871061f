"""Working out what happened to a face, from the photograph's own pixels."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch

from stylemend.degradations.jpeg import Quantisation, pillow_quantisation
from stylemend.degradations.transforms import block_dct
from stylemend.faces import measure
from stylemend.faces.align import quad_side
from stylemend.images import resize
from stylemend.photos.files import Photograph
from stylemend.photos.options import CHROMA, Options

VISIBLE_NOISE = 5  # grey levels; the texture of a small, clean face reads nearly as much
VISIBLE_JPEG_STEP = 8  # quality 75
SHARP, DETAILED, COLOURED = 0.36, 0.125, 1.5  # limits on the dataset's measurements
SOFTNESSES = (1, 1.5, 2, 2.5, 3, 4, 5, 6, 8)
LUMA_GAIN = 0.669  # of independent noise on R, G and B


@dataclass(frozen=True)
class Damage:
    size: float  # of the face's crop, in the photo's pixels
    softness: float  # how many of those pixels hold one pixel's worth of detail
    noise: float  # in grey levels
    jpeg: Quantisation | None
    scratched: float  # share of the crop
    monochrome: bool

    @property
    def is_visible(self) -> bool:
        return bool(self.softness > 1 or self.noise or self.jpeg or self.scratched)

    def __str__(self) -> str:
        parts = [f"{self.size:.0f} px with a true resolution of {self.size / self.softness:.0f} px"]
        parts.append(f"noise of {self.noise:.1f} grey levels" if self.noise else "no visible noise")
        parts.append(_jpeg_in_words(self.jpeg) if self.jpeg else "no visible JPEG")
        if self.scratched:
            parts.append(f"{self.scratched:.1%} masked")
        if self.monochrome:
            parts.append("monochrome")
        return ", ".join(parts)


def _jpeg_in_words(jpeg: Quantisation) -> str:
    total = sum(jpeg.luma_table)
    quality = min(range(1, 101), key=lambda q: abs(sum(pillow_quantisation(q).luma_table) - total))
    layouts = {(1, 1): "4:4:4", (1, 2): "4:2:2", (2, 2): "4:2:0", (2, 1): "4:4:0", (1, 4): "4:1:1"}
    return f"JPEG of about quality {quality} at {layouts.get(jpeg.subsampling, 'unusual chroma')}"


def estimate(photo: Photograph, quad: np.ndarray, options: Options) -> Damage:
    size = quad_side(quad)
    head, scratches = (measure.window(x, quad, reach=0.5) for x in (photo.pixels, photo.damaged))
    noise = options.noise
    if noise is None:
        # A small face has too few flat blocks of its own, and its texture would pass for noise.
        reach = max(0.5, 128 / size)
        around = (measure.window(x, quad, reach) for x in (photo.pixels, photo.damaged))
        noise = round(noise_level(*around), 1)
        if noise < VISIBLE_NOISE:
            noise = 0.0
    softness = options.face_resolution and max(1.0, size / options.face_resolution)
    small = cv2.resize(head, (64, 64), interpolation=cv2.INTER_AREA).astype(np.float32) / 255
    return Damage(
        size,
        softness or estimate_softness(measure.window(photo.pixels, quad), noise),
        noise,
        _jpeg(photo.jpeg, options),
        float(scratches.mean()),
        measure.colour(cv2.cvtColor(small, cv2.COLOR_RGB2Lab)) < COLOURED,
    )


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


def noise_level(pixels: np.ndarray, scratches: np.ndarray) -> float:
    """From the middle frequencies, which survive JPEG, of the blocks that are flat at low ones."""
    height, width = (length // 8 * 8 for length in scratches.shape)
    grey = cv2.cvtColor(pixels[:height, :width].astype(np.float32), cv2.COLOR_RGB2GRAY)
    planes = torch.from_numpy(np.stack([grey, scratches[:height, :width].astype(np.float32)]))
    blocks, masked = block_dct(planes[None])[0].flatten(1, 2)
    level = blocks[:, 0] / 8
    blocks = blocks[(masked[:, 0] == 0) & (level > 25) & (level < 230)]
    if len(blocks) < 10:
        return 0.0
    band = (torch.arange(8)[:, None] + torch.arange(8)).flatten()
    busy = blocks[:, (band >= 1) & (band <= 3)].square().sum(1)
    flat = blocks[busy <= busy.quantile(0.25)]
    return flat[:, (band >= 4) & (band <= 7)].square().mean(1).median().sqrt().item() / LUMA_GAIN


def estimate_softness(face: np.ndarray, noise: float) -> float:
    """The least shrinking after which the face is as crisp as a good photograph.

    It errs low, which does little harm; too high a value would throw real detail away.
    """
    side = min(face.shape[:2])
    if noise:  # its steep slopes would pass for edges
        face = cv2.bilateralFilter(face, 7, 4 * noise, 2)
    possible = [each for each in SOFTNESSES if side / each >= measure.SMALLEST_SIDE]
    for softness in possible:
        shrunk = resize(face[:side, :side], round(side / softness)).astype(np.float32)
        grey = cv2.cvtColor(shrunk, cv2.COLOR_RGB2GRAY)
        if measure.sharpness(grey) >= SHARP and measure.fine_detail(grey) >= DETAILED:
            return softness
    return max(possible, default=1)
