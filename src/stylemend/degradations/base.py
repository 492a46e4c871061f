"""What every degradation provides."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from torch import Tensor

from stylemend.degradations.evidence import Evidence
from stylemend.tensors import Draws

Parameters = Mapping[str, Any]


class Degradation:
    """A true degradation of 8-bit images, and a differentiable model of it."""

    def draw(self, resolution: int, rng: np.random.Generator) -> Parameters:
        """One image's random parameters: strings, numbers, or a `mask` (255 where known)."""
        return {}

    def apply(self, image: np.ndarray, drawn: Parameters, rng: np.random.Generator) -> np.ndarray:
        """Degrade one 8-bit image of shape (H, W, 3)."""
        raise NotImplementedError

    def model(self, x: Tensor, drawn: Parameters, draws: Draws) -> Tensor:
        """Degrade a batch (B, 3, H, W) near [0, 1].

        Here `drawn` holds the whole batch's parameters: the mask as (B, 1, S, S) in [0, 1],
        numbers as (B, 1, 1, 1), and strings as a list.
        """
        raise NotImplementedError

    # The rest is optional, and lets `robust-plus` keep what the target still knows.

    def expose(
        self, evidence: Evidence, drawn: Parameters
    ) -> tuple["Degradation | None", Evidence]:
        """Mark the pixels that were visibly destroyed. Returns what is left of the degradation."""
        return self, evidence

    def simulate(self, x: Tensor, drawn: Parameters, draws: Draws) -> Tensor:
        """A truer model than the paper's, where there is one."""
        return self.model(x, drawn, draws)

    def expected(self, x: Tensor, drawn: Parameters) -> Tensor:
        """The model without its noise or rounding."""
        return self.model(x, drawn, Draws([0] * len(x), x.device))

    def undo(self, evidence: Evidence, guess: Tensor, drawn: Parameters) -> Evidence:
        """Turn evidence of the output into evidence of the input, given a guess of the input."""
        return Evidence(guess, evidence.known.new_zeros(len(guess), 1, *guess.shape[2:]))


def with_slope(value: Tensor, x: Tensor, slope: Tensor) -> Tensor:
    """`value`, whose derivative with respect to `x` is taken to be `slope`."""
    return value.detach() + (x - x.detach()) * slope.detach()
