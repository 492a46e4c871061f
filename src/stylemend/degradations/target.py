"""A degraded image, with all that it takes to degrade another image in the same way."""

from dataclasses import dataclass

import numpy as np

from stylemend.degradations.base import Parameters
from stylemend.degradations.composition import Composition
from stylemend.errors import InputError
from stylemend.tensors import seeded_globals


@dataclass(frozen=True)
class Target:
    pixels: np.ndarray
    degradation: Composition
    drawn: Parameters
    seed: int

    @classmethod
    def make(cls, image: np.ndarray, degradation: Composition, seed: int) -> "Target":
        with seeded_globals(seed):
            drawn = degradation.draw(len(image), np.random.default_rng([seed, 0]))
        pixels = cls(image, degradation, drawn, seed).degrade(image)
        if pixels.dtype != np.uint8 or pixels.shape != (len(pixels), len(pixels), 3):
            raise InputError(
                f"A target must be square 8-bit RGB, not {pixels.dtype} {pixels.shape}."
            )
        return cls(pixels, degradation, drawn, seed)

    def degrade(self, image: np.ndarray) -> np.ndarray:
        """The true degradation, with this target's filter, mask and noise."""
        with seeded_globals(self.seed + 1):
            return self.degradation.apply(image, self.drawn, np.random.default_rng([self.seed, 1]))
