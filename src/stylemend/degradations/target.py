"""A degraded image, with all that it takes to degrade another image in the same way."""

from dataclasses import dataclass

import numpy as np

from stylemend.degradations.base import Parameters
from stylemend.degradations.composition import Composition


@dataclass(frozen=True)
class Target:
    pixels: np.ndarray
    degradation: Composition
    drawn: Parameters
    seed: int

    @classmethod
    def make(cls, image: np.ndarray, degradation: Composition, seed: int) -> "Target":
        drawn = degradation.draw(len(image), np.random.default_rng([seed, 0]))
        pixels = cls(image, degradation, drawn, seed).degrade(image)
        if pixels.dtype != np.uint8 or pixels.shape != (len(pixels), len(pixels), 3):
            raise TypeError(
                f"A target must be square 8-bit RGB, not {pixels.dtype} {pixels.shape}."
            )
        return cls(pixels, degradation, drawn, seed)

    def degrade(self, image: np.ndarray) -> np.ndarray:
        """The true degradation, with this target's filter, mask and noise."""
        return self.degradation.apply(image, self.drawn, np.random.default_rng([self.seed, 1]))
