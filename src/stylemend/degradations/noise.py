"""N: photon noise with dead pixels. Also additive Gaussian noise."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from stylemend.degradations.base import Degradation, Parameters, with_slope
from stylemend.degradations.evidence import Evidence, local_mean
from stylemend.images import to_bytes
from stylemend.tensors import Draws


def soft_clamp(x: Tensor) -> Tensor:
    """Clamp to [0, 1], with the derivative of sigmoid(2(x - 0.5)) so that no pixel is stuck."""
    sigmoid = torch.sigmoid(2 * x.detach() - 1)
    return with_slope(x.clamp(0, 1), x, 2 * sigmoid * (1 - sigmoid))


def poisson_quantiles(image: np.ndarray, photons: float, uniform: np.ndarray) -> np.ndarray:
    """Photon counts, capped at white, from exactly one draw for each value.

    `rng.poisson` takes a number of draws that depends on the image. Fidelity needs two images to
    get the same noise from the same seed.
    """
    levels, counts = np.arange(256)[:, None], np.arange(1, math.ceil(photons))
    mean = levels / 255 * photons
    chances = np.cumprod(np.hstack([np.exp(-mean), mean / counts]), axis=1)
    # Each level's distribution function is shifted into an interval of its own, for one search.
    table = chances.cumsum(1).clip(max=1) + levels
    return (
        np.searchsorted(table.ravel(), image + uniform, "right")
        - image.astype(int) * table.shape[1]
    )


def overshoot(mean: Tensor, deviation: Tensor | float) -> Tensor:
    """The mean of max(0, v) for a normal v: what clamping cuts off."""
    z = mean / deviation
    return mean * torch.special.ndtr(z) + deviation * torch.exp(-z * z / 2) / (2 * torch.pi) ** 0.5


@dataclass(frozen=True)
class PhotonNoise(Degradation):
    """Poisson(p x) / p, then black pixels. The model takes Poisson's normal approximation."""

    photons: float
    dead_share: float

    def apply(self, image: np.ndarray, drawn: Parameters, rng: np.random.Generator) -> np.ndarray:
        counts = poisson_quantiles(image, self.photons, rng.random(image.shape))
        alive = rng.random((*image.shape[:2], 1)) > self.dead_share
        return to_bytes(alive * counts / self.photons)

    def model(self, x: Tensor, drawn: Parameters, draws: Draws) -> Tensor:
        mean = soft_clamp(x) * self.photons
        counts = mean - 0.5 + draws.normal(*x.shape[1:]) * (mean + 0.001).sqrt()
        alive = draws.uniform(1, *x.shape[2:]) > self.dead_share
        return soft_clamp(counts * alive / self.photons)

    def expose(self, evidence: Evidence, drawn: Parameters) -> tuple[Degradation, Evidence]:
        """A black pixel is dead, unless its surroundings are dark enough to send no photon."""
        total, alive = evidence.image.sum(1, keepdim=True), 1 - self.dead_share
        around = local_mean(total, evidence.known, radius=3) / alive
        dead = (total == 0) & (self.dead_share > alive * torch.exp(-self.photons * around))
        return replace(self, dead_share=0), replace(evidence, known=evidence.known * ~dead)

    def expected(self, x: Tensor, drawn: Parameters) -> Tensor:
        x = x.clamp(0, 1)
        return (1 - self.dead_share) * (x - overshoot(x - 1, (x / self.photons + 1e-6).sqrt()))

    def noise_free(self, x: Tensor, drawn: Parameters) -> Tensor:
        return x

    def undo(self, evidence: Evidence, guess: Tensor, drawn: Parameters) -> Evidence:
        alive, level = 1 - self.dead_share, guess.clamp(0.03, 1)
        error = (evidence.image - self.expected(guess, drawn)) / alive
        variance = (level / self.photons + self.dead_share * level**2) / alive
        if self.dead_share:  # a later stage hid the dead pixels, and smeared them into blotches
            variance = 4 * variance
        return Evidence(guess.clamp(0, 1) + error, evidence.known, variance)


@dataclass(frozen=True)
class GaussianNoise(Degradation):
    """x + sigma n, clamped like every target."""

    sigma: float

    def apply(self, image: np.ndarray, drawn: Parameters, rng: np.random.Generator) -> np.ndarray:
        return to_bytes(image / 255 + rng.normal(0, self.sigma, image.shape))

    def model(self, x: Tensor, drawn: Parameters, draws: Draws) -> Tensor:
        return soft_clamp(x + self.sigma * draws.normal(*x.shape[1:]))

    def expected(self, x: Tensor, drawn: Parameters) -> Tensor:
        return x - overshoot(x - 1, self.sigma) + overshoot(-x, self.sigma)

    def noise_free(self, x: Tensor, drawn: Parameters) -> Tensor:
        return x

    def noise_level(self, x: Tensor, drawn: Parameters) -> Tensor:
        return x.new_full((len(x),), self.sigma)

    def undo(self, evidence: Evidence, guess: Tensor, drawn: Parameters) -> Evidence:
        error = evidence.image - self.expected(guess, drawn)
        return Evidence(guess + error, evidence.known, torch.full_like(guess, self.sigma**2))
