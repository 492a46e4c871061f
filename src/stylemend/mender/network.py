"""The network of `mend`: a U-Net that is tuned by the facts about the damage."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from stylemend.mender.clues import FACTS, Clues
from stylemend.mender.unet import THOUGHTS, UNet, coarse

GAIN = 8  # brings the difference between two estimates to about unit size


class Network(UNet):
    """Clues to pictures (B, 3, H, W) near [0, 1]. Untrained, it gives the Wiener filter's."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__(14, 5, widths)
        self.think = nn.Sequential(
            nn.Linear(FACTS, THOUGHTS), nn.SiLU(), nn.Linear(THOUGHTS, THOUGHTS), nn.SiLU()
        )

    def forward(self, clues: Clues) -> Tensor:
        cautious, bold, guess, coverage, noise = clues.maps.split([3, 3, 3, 1, 1], 1)
        # Detail is shown apart from colour and magnified. Otherwise learning takes far longer.
        colours, bolder, guessed = coarse(cautious), bold - cautious, guess - cautious
        details = GAIN * torch.cat([2 * (cautious - colours), bolder, guessed], 1)
        x = torch.cat([2 * colours - 1, details, 2 * coverage - 2, noise / 4], 1)
        # At each pixel it mixes the three estimates, and adds what none of them has.
        new, of_bold, of_guess = self.levels(x, self.think(clues.facts)).split([3, 1, 1], 1)
        return cautious + of_bold * bolder + of_guess * guessed + new / GAIN
