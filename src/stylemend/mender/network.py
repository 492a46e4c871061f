"""The network of `mend`: a U-Net that is tuned by the facts about the damage."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from stylemend.mender.clues import FACTS, Clues
from stylemend.mender.unet import COARSE, THOUGHTS, Level, coarse

GAIN = 8  # brings the difference between two estimates to about unit size


class Network(nn.Module):
    """Clues to pictures (B, 3, H, W) near [0, 1]. Sides are whole multiples of `stride`."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.widths, self.stride = list(widths), max(COARSE, 2 ** (len(widths) - 1))
        # How many pixels away a clue can still count: each level has four 3x3 convolutions.
        self.reach = 4 * 2 ** len(widths) + 2 * self.stride
        self.think = nn.Sequential(
            nn.Linear(FACTS, THOUGHTS), nn.SiLU(), nn.Linear(THOUGHTS, THOUGHTS), nn.SiLU()
        )
        self.levels = Level(14, 5, widths, side=1)
        nn.init.zeros_(self.levels.leave.weight)  # so that it starts as the Wiener filter
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @property
    def device(self) -> torch.device:
        return self.levels.leave.weight.device

    def forward(self, clues: Clues) -> Tensor:
        cautious, bold, guess, coverage, noise = clues.maps.split([3, 3, 3, 1, 1], 1)
        # Detail is shown apart from colour and magnified. Otherwise learning takes far longer.
        colours, bolder, guessed = coarse(cautious), bold - cautious, guess - cautious
        details = GAIN * torch.cat([2 * (cautious - colours), bolder, guessed], 1)
        x = torch.cat([2 * colours - 1, details, 2 * coverage - 2, noise / 4], 1)
        # At each pixel it mixes the three estimates, and adds what none of them has.
        new, of_bold, of_guess = self.levels(x, self.think(clues.facts)).split([3, 1, 1], 1)
        return cautious + of_bold * bolder + of_guess * guessed + new / GAIN
