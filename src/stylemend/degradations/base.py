"""What every degradation provides."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from torch import Tensor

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


def with_slope(value: Tensor, x: Tensor, slope: Tensor) -> Tensor:
    """`value`, whose derivative with respect to `x` is taken to be `slope`."""
    return value.detach() + (x - x.detach()) * slope.detach()
