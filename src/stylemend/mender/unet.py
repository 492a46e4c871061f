"""A small U-Net, whose every block is tuned by a vector of `thoughts`."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from stylemend.convolution import convolve

THOUGHTS = 64
COARSE = 8  # pixels


def coarse(x: Tensor) -> Tensor:
    return F.interpolate(F.avg_pool2d(x, COARSE), scale_factor=COARSE, mode="bilinear")


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = (nn.Conv2d(width, width, 3, bias=False) for _ in range(2))
        self.tuning = nn.Linear(THOUGHTS, 2 * width)

    def forward(self, x: Tensor, thoughts: Tensor) -> Tensor:
        scale, shift = self.tuning(thoughts)[:, :, None, None].chunk(2, 1)
        hidden = torch.addcmul(
            shift, convolve(x, self.first.weight, frozen=True), 1 + scale
        ).relu_()
        return x + convolve(hidden, self.second.weight, frozen=True)


class Level(nn.Module):
    """Works on squares of `side` pixels as if each were one, and then at all coarser levels."""

    def __init__(self, inputs: int, outputs: int, widths: Sequence[int], side: int) -> None:
        super().__init__()
        self.side, (width, *coarser) = side, widths
        self.enter = nn.Linear(side**2 * inputs, width, bias=False)
        self.before, self.after = Block(width), Block(width)
        self.coarser = Level(width, width, coarser, side=2) if coarser else None
        self.leave = nn.Linear(width, side**2 * outputs, bias=False)

    def forward(self, x: Tensor, thoughts: Tensor) -> Tensor:
        x = x.permute(0, 2, 3, 1).unflatten(2, (-1, self.side)).unflatten(1, (-1, self.side))
        x = self.before(self.enter(x.transpose(2, 3).flatten(3)).permute(0, 3, 1, 2), thoughts)
        if self.coarser:
            x = x + self.coarser(x, thoughts)
        x = self.leave(self.after(x, thoughts).permute(0, 2, 3, 1))
        x = x.unflatten(3, (self.side, self.side, -1)).transpose(2, 3)
        return x.flatten(3, 4).flatten(1, 2).permute(0, 3, 1, 2)


class UNet(nn.Module):
    """Its `levels` take sides that are whole multiples of `stride`, and at first give zeros."""

    def __init__(self, inputs: int, outputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.widths, self.stride = list(widths), max(COARSE, 2 ** (len(widths) - 1))
        # How many pixels away an input can still count: each level has four 3x3 convolutions.
        self.reach = 4 * 2 ** len(widths) + 2 * self.stride
        self.levels = Level(inputs, outputs, widths, side=1)
        nn.init.zeros_(self.levels.leave.weight)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @property
    def device(self) -> torch.device:
        return self.levels.leave.weight.device
