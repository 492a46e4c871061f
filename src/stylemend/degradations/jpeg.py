"""A: JPEG compression."""

import io
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from stylemend.degradations.base import Degradation, Parameters, with_slope
from stylemend.degradations.evidence import Evidence, shrink
from stylemend.degradations.transforms import block_dct, constant, inverse_block_dct, mix_channels
from stylemend.images import encode
from stylemend.tensors import Draws

RGB_TO_YCBCR = ((0.299, 0.587, 0.114), (-0.168736, -0.331264, 0.5), (0.5, -0.418688, -0.081312))
YCBCR_TO_RGB = ((1.0, 0.0, 1.402), (1.0, -0.344136, -0.714136), (1.0, 1.772, 0.0))

# In quantisation steps: the noise of rounding, how far a coefficient may stay from its rounded
# value, and the noise of the block edges that pulling it there leaves. All three were tuned on
# the nine tuning faces of docs/method.md.
ROUNDING_NOISE, INTERVAL, EDGE_NOISE = 0.14, 0.3, 0.055


def soft_round(x: Tensor) -> Tensor:
    rounded = x.detach().round()
    return with_slope(rounded, x, 0.2 + 2.4 * (x.detach() - rounded).square())


@dataclass(frozen=True)
class Quantisation(Degradation):
    """The lossy part of a JPEG file. Image sides must be whole multiples of 8 x `subsampling`."""

    luma_table: tuple[int, ...]
    chroma_table: tuple[int, ...]
    subsampling: tuple[int, int] = (2, 2)  # of chroma: down, across

    def model(self, x: Tensor, drawn: Parameters, draws: Draws) -> Tensor:
        luma, chroma = (
            inverse_block_dct(soft_round(block_dct(planes) / steps) * steps)
            for planes, steps in zip(self._planes(x), self._steps(x), strict=True)
        )
        return _rgb(luma + 128, F.interpolate(chroma, luma.shape[2:]))

    def expected(self, x: Tensor, drawn: Parameters) -> Tensor:
        return x

    def undo(self, evidence: Evidence, guess: Tensor, drawn: Parameters) -> Evidence:
        """Treat rounding as noise, then move each coefficient back into its interval."""
        errors = self._planes(evidence.fuse(guess) - guess + 128 / 255)
        changes = []
        for error, guessed, steps in zip(
            errors, self._planes(guess), self._steps(guess), strict=True
        ):
            change = shrink(error, guessed, (ROUNDING_NOISE * steps) ** 2)
            excess = F.softshrink(block_dct(error - change) / steps, INTERVAL) * steps
            changes.append(
                shrink(change + inverse_block_dct(excess), guessed, (EDGE_NOISE * steps) ** 2)
            )
        luma, chroma = changes
        change = _rgb(luma, F.interpolate(chroma, luma.shape[2:], mode="bicubic"))
        return Evidence(guess + change, evidence.known)

    def _planes(self, x: Tensor) -> tuple[Tensor, Tensor]:
        ycbcr = mix_channels(x * 255 - 128, RGB_TO_YCBCR)
        return ycbcr[:, :1], F.avg_pool2d(ycbcr[:, 1:], self.subsampling)

    def _steps(self, x: Tensor) -> Tensor:
        return constant((self.luma_table, self.chroma_table), x.device)


def _rgb(luma: Tensor, chroma: Tensor) -> Tensor:
    return mix_channels(torch.cat([luma, chroma], 1), YCBCR_TO_RGB) / 255


@cache
def pillow_quantisation(quality: int) -> Quantisation:
    sample = encode(np.zeros((8, 8, 3), np.uint8), "JPEG", quality=quality)
    tables = Image.open(io.BytesIO(sample)).quantization  # type: ignore[attr-defined]
    return Quantisation(tuple(tables[0]), tuple(tables[1]))


@dataclass(frozen=True)
class Jpeg(Degradation):
    """Pillow's JPEG at 4:2:0, modelled with the encoder's own tables and a soft rounding."""

    quality: int

    def apply(self, image: np.ndarray, drawn: Parameters, rng: np.random.Generator) -> np.ndarray:
        compressed = encode(image, "JPEG", quality=self.quality, subsampling="4:2:0")
        return np.array(Image.open(io.BytesIO(compressed)))

    def model(self, x: Tensor, drawn: Parameters, draws: Draws) -> Tensor:
        return pillow_quantisation(self.quality).model(x, drawn, draws)

    def expected(self, x: Tensor, drawn: Parameters) -> Tensor:
        return x

    def noise_free(self, x: Tensor, drawn: Parameters) -> Tensor:
        return self.model(x, drawn, Draws([]))

    def undo(self, evidence: Evidence, guess: Tensor, drawn: Parameters) -> Evidence:
        return pillow_quantisation(self.quality).undo(evidence, guess, drawn)
