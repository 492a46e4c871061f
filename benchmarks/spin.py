"""An operator that `mend` is never trained on: a blur that differs from place to place."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from stylemend.degradations import Degradation
from stylemend.degradations.base import Parameters
from stylemend.tensors import Draws

EXPOSURES = 13


@dataclass(frozen=True)
class Spin(Degradation):
    """The camera turns by `degrees` about its own axis while the shutter is open."""

    degrees: float
    noise: float

    def model(self, x: Tensor, drawn: Parameters, draws: Draws) -> Tensor:
        total = torch.zeros_like(x)
        for angle in torch.linspace(-self.degrees / 2, self.degrees / 2, EXPOSURES).deg2rad():
            turn = x.new_tensor([[angle.cos(), -angle.sin(), 0], [angle.sin(), angle.cos(), 0]])
            grid = F.affine_grid(turn.expand(len(x), 2, 3), list(x.shape), align_corners=False)
            total += F.grid_sample(x, grid, padding_mode="reflection", align_corners=False)
        return total / EXPOSURES + self.noise * draws.normal(*x.shape[1:])
