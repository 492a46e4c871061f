"""Between 8-bit arrays (H, W, C) and batches (B, C, H, W) in [0, 1], and seeded draws."""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F


def to_batch(images: Sequence[np.ndarray], device: torch.device | str = "cpu") -> Tensor:
    stacked = torch.from_numpy(np.stack([np.atleast_3d(image) for image in images]))
    return stacked.to(device).permute(0, 3, 1, 2) / 255


def to_images(batch: Tensor) -> list[np.ndarray]:
    levels = (batch.detach().clamp(0, 1) * 255).round().to(torch.uint8)
    return list(levels.permute(0, 2, 3, 1).contiguous().cpu().numpy())


def bicubic_resize(x: Tensor, side: int) -> Tensor:
    return F.interpolate(x, side, mode="bicubic", antialias=True)


def area_resize(batch: Tensor, side: int) -> Tensor:
    if batch.shape[-1] == side:
        return batch
    # Whole factors get the same values from kernels whose gradient is repeatable on CUDA.
    if batch.shape[-1] % side == 0:
        return F.avg_pool2d(batch, batch.shape[-1] // side)
    return F.interpolate(batch, side, mode="area" if side % batch.shape[-1] else "nearest")


class Draws:
    """One random stream per image, so that an image's result does not depend on its batch."""

    def __init__(self, seeds: Sequence[int], device: torch.device | str = "cpu") -> None:
        self.seeds, self.device = list(seeds), device

    @cached_property
    def generators(self) -> list[torch.Generator]:
        """Made on first use, since a step that a CUDA graph records must not seed one."""
        return [torch.Generator(self.device).manual_seed(seed) for seed in self.seeds]

    def normal(self, *shape: int) -> Tensor:
        """Standard normal values of shape (B, *shape)."""
        return torch.stack(
            [torch.randn(shape, generator=g, device=g.device) for g in self.generators]
        )

    def uniform(self, *shape: int) -> Tensor:
        """Uniform values in [0, 1) of shape (B, *shape)."""
        return torch.stack(
            [torch.rand(shape, generator=g, device=g.device) for g in self.generators]
        )


class QuietDraws(Draws):
    """Its normal values are all zero, which takes additive noise out of a model."""

    def normal(self, *shape: int) -> Tensor:
        return torch.zeros(len(self.seeds), *shape, device=self.device)


@contextmanager
def seeded_globals(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seed torch's, NumPy's and Python's own generators for others' code, then put them back."""
    on_gpu = device is not None and device.type == "cuda"
    numpys, pythons = np.random.get_state(), random.getstate()
    with torch.random.fork_rng([device] if on_gpu else []):
        torch.default_generator.manual_seed(seed)
        if on_gpu:
            torch.cuda.manual_seed(seed)
        np.random.seed(seed % 2**32)
        random.seed(seed)
        try:
            yield
        finally:
            np.random.set_state(numpys)
            random.setstate(pythons)
