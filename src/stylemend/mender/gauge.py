"""A small network that reads a picture's damage: its blur, its noise and its scratches."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from stylemend.mender.unet import THOUGHTS, UNet, coarse

# Blur in pixels and noise in grey levels are read as logarithms, after adding these.
FLOORS = (0.3, 1.0)
MOST_BLUR = 3.0  # pixels; a picture with more is shrunk before it is read


class Reading(NamedTuple):
    """For each picture, (B, 2): of the Gaussian blur, and of the white noise, that fit it best."""

    logarithms: Tensor
    doubts: Tensor  # the logarithm of the error to expect in each

    @property
    def values(self) -> Tensor:
        return (self.logarithms.exp() - self.logarithms.new_tensor(FLOORS)).relu()


class Gauge(UNet):
    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__(7, 5, widths)

    def forward(self, pictures: Tensor) -> tuple[Reading, Tensor]:
        """Also gives each pixel's log-odds of being a scratch. Sides are multiples of `stride`."""
        colours = coarse(pictures)
        detail = pictures - colours
        # With the local contrast taken out, faint noise and faded prints read like any others.
        contrast = (coarse(detail.square().mean(1, keepdim=True)) + 0.005**2).sqrt()
        x = torch.cat([2 * colours - 1, detail / contrast, contrast.log() + 3], 1)
        thoughts = x.new_zeros(len(x), THOUGHTS)
        votes, trust, scratches = self.levels(x, thoughts).split([2, 2, 1], 1)
        # Each pixel votes. An eye says more of the blur than a wall, and a wall more of the noise.
        votes, trust = votes.flatten(2), trust.flatten(2)
        logarithms = (votes * trust.softmax(2)).sum(2)
        return Reading(logarithms, -trust.exp().mean(2).log() / 2 - 1), 4 * scratches - 4
