"""What every degradation provides."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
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

    # The rest is optional, and lets `robust-plus` keep what the target still knows. Below, the
    # degradation is y = f(x) + n, and `drawn` is the whole batch's, as in `model`.

    def expose(
        self, evidence: Evidence, drawn: Parameters
    ) -> tuple["Degradation | None", Evidence]:
        """Mark the pixels that were visibly destroyed, so that they need no model.

        `evidence` is of y. Returns what is left of the degradation, or None if nothing is, and the
        evidence with `known` set to 0 at those pixels. A mask leaves nothing:

        >>> from stylemend.degradations.masks import Masking
        >>> mask = torch.tensor([1.0, 0.0]).reshape(1, 1, 1, 2)
        >>> rest, seen = Masking().expose(Evidence.exact(mask.repeat(1, 3, 1, 1)), {"mask": mask})
        >>> rest, seen.known.flatten().tolist()
        (None, [1.0, 0.0])
        """
        return self, evidence

    def simulate(self, x: Tensor, drawn: Parameters, draws: Draws) -> Tensor:
        """A differentiable draw of y from x (B, 3, H, W), with fresh noise from `draws`.

        It is `model`, unless a truer one than the paper's exists. The paper's averages blocks of
        pixels, for example, while this takes the filter that was really drawn:

        >>> from stylemend.degradations.downsampling import Downsampling
        >>> step, drawn = torch.tensor([0.0, 0, 1, 1]).expand(1, 3, 4, 4), {"filter": ["bilinear"]}
        >>> [round(f(step, drawn, Draws([0]))[0, 0, 0, 0].item(), 2)
        ...  for f in (Downsampling(2).model, Downsampling(2).simulate)]
        [0.0, 0.14]
        """
        return self.model(x, drawn, draws)

    def expected(self, x: Tensor, drawn: Parameters) -> Tensor:
        """E[y | x]: the mean of `simulate` over its noise, and without any rounding.

        The default suits a model that draws nothing. Clamped noise, for one, darkens white:

        >>> from stylemend.degradations.noise import GaussianNoise
        >>> round(GaussianNoise(sigma=0.1).expected(torch.ones(1, 3, 1, 1), {}).mean().item(), 2)
        0.96
        """
        return self.model(x, drawn, Draws([0] * len(x), x.device))

    def undo(self, evidence: Evidence, guess: Tensor, drawn: Parameters) -> Evidence:
        """Turn evidence of y into evidence of x: guess + f^-1(y - expected(guess)).

        `guess` (B, 3, H, W) supplies what f has lost. The result says which pixels y tells anything
        about, and how noisy they are; its `fuse` then corrects the guess. The default tells none.

        >>> from stylemend.degradations.noise import GaussianNoise
        >>> y, guess = torch.full((1, 3, 1, 1), 0.6), torch.full((1, 3, 1, 1), 0.5)
        >>> of_x = GaussianNoise(sigma=0.1).undo(Evidence.exact(y), guess, {})
        >>> round(of_x.image.mean().item(), 2), round(of_x.variance.mean().item(), 2)
        (0.6, 0.01)
        """
        return Evidence(guess, torch.zeros_like(guess[:, :1]))


def with_slope(value: Tensor, x: Tensor, slope: Tensor) -> Tensor:
    """`value`, whose derivative with respect to `x` is taken to be `slope`."""
    return value.detach() + (x - x.detach()) * slope.detach()
