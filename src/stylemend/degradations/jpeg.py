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
from stylemend.images import encode
from stylemend.tensors import Draws

RGB_TO_YCBCR = ((0.299, 0.587, 0.114), (-0.168736, -0.331264, 0.5), (0.5, -0.418688, -0.081312))
YCBCR_TO_RGB = ((1.0, 0.0, 1.402), (1.0, -0.344136, -0.714136), (1.0, 1.772, 0.0))


@cache  # also keeps copies to the device out of the optimisation loop
def constant(rows: tuple[tuple[float, ...], ...], device: torch.device) -> Tensor:
    return torch.tensor(rows, dtype=torch.float32, device=device)


@cache
def dct_matrix(device: torch.device) -> Tensor:
    """The orthonormal 2-D DCT of a flattened 8x8 block, (64, 64)."""
    k = torch.arange(8, dtype=torch.float64)
    basis = torch.cos(k[:, None] * (2 * k + 1) * torch.pi / 16) / 2
    basis[0] /= 2**0.5
    return torch.kron(basis, basis).float().to(device)


def mix_channels(x: Tensor, matrix: tuple[tuple[float, ...], ...]) -> Tensor:
    return (x.permute(0, 2, 3, 1) @ constant(matrix, x.device).T).permute(0, 3, 1, 2)


def block_dct(planes: Tensor) -> Tensor:
    """(B, C, H, W) to coefficients (B, C, H/8, W/8, 64)."""
    blocks = planes.unflatten(3, (-1, 8)).unflatten(2, (-1, 8)).transpose(3, 4)
    return blocks.flatten(4) @ dct_matrix(planes.device).T


def inverse_block_dct(coefficients: Tensor) -> Tensor:
    blocks = (coefficients @ dct_matrix(coefficients.device)).unflatten(4, (8, 8))
    return blocks.transpose(3, 4).flatten(4).flatten(2, 3)


def soft_round(x: Tensor) -> Tensor:
    rounded = x.detach().round()
    return with_slope(rounded, x, 0.2 + 2.4 * (x.detach() - rounded).square())


@dataclass(frozen=True)
class Quantisation:
    """The lossy part of a JPEG file. Image sides must be whole multiples of 8 x `subsampling`."""

    luma_table: tuple[int, ...]
    chroma_table: tuple[int, ...]
    subsampling: tuple[int, int] = (2, 2)  # of chroma: down, across

    def analyse(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Luma and chroma coefficients in units of their quantisation steps."""
        ycbcr = mix_channels(x * 255 - 128, RGB_TO_YCBCR)
        luma_steps, chroma_steps = self.steps(x.device)
        chroma = F.avg_pool2d(ycbcr[:, 1:], self.subsampling)
        return block_dct(ycbcr[:, :1]) / luma_steps, block_dct(chroma) / chroma_steps

    def synthesise(self, luma: Tensor, chroma: Tensor) -> Tensor:
        luma_steps, chroma_steps = self.steps(luma.device)
        luma = inverse_block_dct(luma * luma_steps)
        chroma = F.interpolate(inverse_block_dct(chroma * chroma_steps), luma.shape[2:])
        return (mix_channels(torch.cat([luma, chroma], 1), YCBCR_TO_RGB) + 128) / 255

    def steps(self, device: torch.device) -> Tensor:
        return constant((self.luma_table, self.chroma_table), device)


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
        quantisation = pillow_quantisation(self.quality)
        return quantisation.synthesise(*map(soft_round, quantisation.analyse(x)))
