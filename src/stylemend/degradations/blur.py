"""Blur: Gaussian, or along the path of a shaking camera. Edges are reflected."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from stylemend.degradations.base import Degradation, Parameters
from stylemend.tensors import Draws

PATH_STEPS = 256


class Separable(Degradation):
    """One matrix, applied along both axes."""

    def matrix(self, x: Tensor, drawn: Parameters) -> Tensor:
        """For the last axis: (new side, side), or one for each image, (B, 1, new side, side)."""
        raise NotImplementedError

    def model(self, x: Tensor, drawn: Parameters, draws: Draws) -> Tensor:
        return self.matrix(x.mT, drawn) @ x @ self.matrix(x, drawn).mT


def gaussian_matrix(side: int, sigma: float, size: int) -> Tensor:
    offsets = torch.arange(-(size // 2), size // 2 + 1)
    taps = torch.softmax(-offsets.double().square() / (2 * sigma**2), 0)
    places = (torch.arange(side)[:, None] + offsets) % (2 * side - 2)
    reflected = torch.minimum(places, 2 * side - 2 - places)
    return taps.new_zeros(side, side).scatter_add_(1, reflected, taps.expand(side, -1)).float()


@dataclass(frozen=True)
class GaussianBlur(Separable):
    """In pixels. Without a `size`, the kernel reaches four deviations to each side."""

    sigma: float
    size: int | None = None

    def matrix(self, x: Tensor, drawn: Parameters) -> Tensor:
        size = self.size or 2 * math.ceil(4 * self.sigma) + 1
        return _kept_matrix(x.shape[-1], self.sigma, size, x.device)


@lru_cache(64)
@torch.inference_mode(False)  # what is kept may later be needed for a gradient
def _kept_matrix(side: int, sigma: float, size: int, device: torch.device) -> Tensor:
    matrix = gaussian_matrix(side, sigma, size)
    return (matrix * (matrix > 1e-12)).to(device)  # denormal numbers would slow a CPU down


@dataclass(frozen=True)
class MotionBlur(Degradation):
    """Convolution with a `kernel` of `size` pixels a side, which is drawn for each image."""

    size: int

    def draw(self, resolution: int, rng: np.random.Generator) -> Parameters:
        """A path that drifts and now and then jerks. Light gathers where it is slow."""
        turns = rng.normal(0, 0.08, PATH_STEPS)
        turns += (rng.random(PATH_STEPS) < 3 / PATH_STEPS) * rng.normal(0, 1.5, PATH_STEPS)
        speeds = np.exp(rng.normal(0, 0.06, PATH_STEPS).cumsum())
        path = (speeds * np.exp(1j * (rng.uniform(0, 2 * np.pi) + turns.cumsum()))).cumsum()
        path -= path.mean()  # so that the image does not shift
        radius = self.size // 2
        path *= rng.uniform(0.3, 0.9) * radius / np.abs(path).max()
        # Each point of the path is shared among its four nearest pixels.
        pixels = np.arange(-radius, radius + 1)[:, None]
        down, across = ((1 - np.abs(pixels - part)).clip(0) for part in (path.imag, path.real))
        return {"kernel": (down @ across.T / PATH_STEPS).astype(np.float32)}

    def model(self, x: Tensor, drawn: Parameters, draws: Draws) -> Tensor:
        radius, (height, width) = self.size // 2, x.shape[2:]
        # The gradient of torch's own reflection is not repeatable on a GPU.
        for axis, side in ((2, height), (3, width)):
            before, after = x.narrow(axis, 1, radius), x.narrow(axis, side - 1 - radius, radius)
            x = torch.cat([before.flip(axis), x, after.flip(axis)], axis)
        size = [-(-side // 32) * 32 for side in x.shape[2:]]  # large prime factors slow an FFT down
        product = torch.fft.rfft2(x, size) * torch.fft.rfft2(drawn["kernel"][:, None], size)
        rows, columns = (slice(2 * radius, 2 * radius + side) for side in (height, width))
        return torch.fft.irfft2(product, size)[..., rows, columns]
