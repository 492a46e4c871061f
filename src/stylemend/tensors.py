"""Between 8-bit arrays (H, W, C) and batches (B, C, H, W) in [0, 1], and seeded draws."""

from collections.abc import Sequence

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
        self.generators = [torch.Generator(device).manual_seed(seed) for seed in seeds]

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
