"""A small network that drafts a whole aligned face, from one too coarse to show its eyes.

It knows where a face's features belong. The network of `mend` learns from crops, and so has to
recognise an eye before it can draw one.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from stylemend.mender.unet import THOUGHTS, UNet
from stylemend.tensors import bicubic_resize

COARSE_SIDE, FACTOR = 32, 4  # of what it is shown, and how many times larger its draft is
PLACE_VALUES = 16  # that tell each pixel where it is
GAIN = 8  # brings detail to about unit size


class Drafter(UNet):
    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__(12 + PLACE_VALUES, 3 * FACTOR**2, widths)
        self.places = nn.Parameter(torch.randn(1, PLACE_VALUES, 8, 8) / 2)
        self.thoughts = nn.Parameter(torch.randn(1, THOUGHTS) / 10)

    def forward(self, faces: Tensor) -> Tensor:
        """Of any side, but only what is left of them at `COARSE_SIDE` counts."""
        small = bicubic_resize(faces, COARSE_SIDE)
        detail = small - bicubic_resize(bicubic_resize(small, COARSE_SIDE // 4), COARSE_SIDE)
        x = torch.cat([2 * small - 1, GAIN * detail], 1)
        places = bicubic_resize(self.places, COARSE_SIDE).expand(len(x), -1, -1, -1)
        # Each side of the face also sees the other.
        new = self.levels(torch.cat([x, x.flip(3), places], 1), self.thoughts)
        return bicubic_resize(small, FACTOR * COARSE_SIDE) + F.pixel_shuffle(new, FACTOR) / GAIN
