"""Colour matrices, and the DCT of 8x8 blocks and of whole pictures."""

from functools import cache

import torch
from torch import Tensor

SMALL = 128  # pixels a side. Up to here, a product with the DCT's basis is quicker than an FFT


@cache  # also keeps copies to the device out of the optimisation loop
@torch.inference_mode(False)  # what is kept may later be needed for a gradient
def constant(rows: tuple[tuple[float, ...], ...], device: torch.device) -> Tensor:
    return torch.tensor(rows, dtype=torch.float32, device=device)


@cache
@torch.inference_mode(False)
def dct_matrix(device: torch.device) -> Tensor:
    """The orthonormal 2-D DCT of a flattened 8x8 block, (64, 64)."""
    basis = _basis(8, torch.float64, torch.device("cpu"))
    return torch.kron(basis, basis).float().to(device)


@cache
@torch.inference_mode(False)
def _basis(side: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    k = torch.arange(side, dtype=torch.float64)
    basis = torch.cos(k[:, None] * (2 * k + 1) * torch.pi / (2 * side)) * (2 / side) ** 0.5
    basis[0] /= 2**0.5
    return basis.to(device, dtype)


def mix_channels(x: Tensor, matrix: tuple[tuple[float, ...], ...]) -> Tensor:
    return (x.permute(0, 2, 3, 1) @ constant(matrix, x.device).T).permute(0, 3, 1, 2)


def block_dct(planes: Tensor) -> Tensor:
    """(B, C, H, W) to coefficients (B, C, H/8, W/8, 64)."""
    blocks = planes.unflatten(3, (-1, 8)).unflatten(2, (-1, 8)).transpose(3, 4)
    return blocks.flatten(4) @ dct_matrix(planes.device).T


def inverse_block_dct(coefficients: Tensor) -> Tensor:
    blocks = (coefficients @ dct_matrix(coefficients.device)).unflatten(4, (8, 8))
    return blocks.transpose(3, 4).flatten(4).flatten(2, 3)


def dct(x: Tensor) -> Tensor:
    """The orthonormal DCT along the last two axes, through an FFT of each (Makhoul, 1980)."""
    if max(x.shape[-2:]) <= SMALL:
        down, across = (_basis(side, x.dtype, x.device) for side in x.shape[-2:])
        return down @ x @ across.T
    for side in reversed(x.shape[-2:]):
        folded = torch.cat([x[..., ::2], x[..., 1::2].flip(-1)], -1)
        pairs = torch.fft.rfft(folded) * _turns(side, x.device)
        x = torch.cat([pairs.real, -pairs.imag[..., 1 : (side + 1) // 2].flip(-1)], -1).mT
    return x


def inverse_dct(x: Tensor) -> Tensor:
    if max(x.shape[-2:]) <= SMALL:
        down, across = (_basis(side, x.dtype, x.device) for side in x.shape[-2:])
        return down.T @ x @ across
    for side in reversed(x.shape[-2:]):
        mirrored = torch.cat([torch.zeros_like(x[..., :1]), x[..., (side + 1) // 2 :].flip(-1)], -1)
        pairs = torch.complex(x[..., : side // 2 + 1], -mirrored) / _turns(side, x.device)
        even, odd = torch.fft.irfft(pairs, side).tensor_split([(side + 1) // 2], -1)
        x = x.new_empty(x.shape)
        x[..., ::2], x[..., 1::2] = even, odd.flip(-1)
        x = x.mT
    return x


@cache
def _turns(side: int, device: torch.device) -> Tensor:
    k = torch.arange(side // 2 + 1, device=device)
    return torch.polar((torch.where(k == 0, 1, 2) / side).sqrt(), -torch.pi * k / (2 * side))
