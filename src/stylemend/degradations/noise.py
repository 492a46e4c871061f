"""N: photon noise with dead pixels. Also additive Gaussian noise, for the comparison with DDRM."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from stylemend.degradations.base import Degradation, Parameters, with_slope
from stylemend.images import to_bytes
from stylemend.tensors import Draws


def soft_clamp(x: Tensor) -> Tensor:
    """Clamp to [0, 1], with the derivative of sigmoid(2(x - 0.5)) so that no pixel is stuck."""
    sigmoid = torch.sigmoid(2 * x.detach() - 1)
    return with_slope(x.clamp(0, 1), x, 2 * sigmoid * (1 - sigmoid))


@dataclass(frozen=True)
class PhotonNoise(Degradation):
    """Poisson(p x) / p, then black pixels. The model takes Poisson's normal approximation."""

    photons: float
    dead_share: float

    def apply(self, image: np.ndarray, drawn: Parameters, rng: np.random.Generator) -> np.ndarray:
        counts = rng.poisson(image / 255 * self.photons)
        alive = rng.random((*image.shape[:2], 1)) > self.dead_share
        return to_bytes(alive * counts / self.photons)

    def model(self, x: Tensor, drawn: Parameters, draws: Draws) -> Tensor:
        mean = soft_clamp(x) * self.photons
        counts = mean - 0.5 + draws.normal(*x.shape[1:]) * (mean + 0.001).sqrt()
        alive = draws.uniform(1, *x.shape[2:]) > self.dead_share
        return soft_clamp(counts * alive / self.photons)


@dataclass(frozen=True)
class GaussianNoise(Degradation):
    """x + sigma n, clamped like every target."""

    sigma: float

    def apply(self, image: np.ndarray, drawn: Parameters, rng: np.random.Generator) -> np.ndarray:
        return to_bytes(image / 255 + rng.normal(0, self.sigma, image.shape))

    def model(self, x: Tensor, drawn: Parameters, draws: Draws) -> Tensor:
        return soft_clamp(x + self.sigma * draws.normal(*x.shape[1:]))
