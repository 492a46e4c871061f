"""From the prior's aligned face to the photograph's own pixel grid, as a degradation."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from stylemend.degradations.base import Degradation, Parameters
from stylemend.faces.align import quad_side, to_crop
from stylemend.tensors import Draws, bicubic_resize


def _centres(side: int) -> np.ndarray:
    """Every pixel's centre as (x, y), in shares of the side."""
    return np.dstack(np.meshgrid(*[(np.arange(side, dtype=np.float32) + 0.5) / side] * 2))


class Placement(Degradation):
    """Turns, scales and moves an aligned face into a square window of `side` pixels.

    `quad` is the face's crop, in shares of the window's side.
    """

    def __init__(self, quad: np.ndarray, side: int, device: torch.device) -> None:
        self.face_side = round(quad_side(quad) * side)
        in_crop = to_crop(quad, _centres(side).reshape(-1, 2)).reshape(side, side, 2)
        in_window = quad[0] + _centres(self.face_side) @ np.array(
            [quad[3] - quad[0], quad[1] - quad[0]]
        )
        self.there, self.back = (
            torch.tensor(2 * grid[None] - 1, dtype=torch.float32, device=device)
            for grid in (in_crop, in_window)
        )

    @property
    def inside(self) -> Tensor:
        return self.there.abs().amax(3)[:, None] <= 1

    def model(self, x: Tensor, drawn: Parameters, draws: Draws) -> Tensor:
        return _Warp.apply(x, self)


class _Warp(torch.autograd.Function):
    """A rotation's transpose is the rotation back. Unlike autograd's, it is repeatable on CUDA."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, placement: Placement) -> Tensor:
        ctx.placement, ctx.side = placement, x.shape[-1]
        face = bicubic_resize(x, placement.face_side)
        return F.grid_sample(face, placement.there, "bicubic", "border", align_corners=False)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        face = F.grid_sample(gradient, ctx.placement.back, align_corners=False)
        return bicubic_resize(face, ctx.side) * (face.shape[-1] / ctx.side) ** 2, None
