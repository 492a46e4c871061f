"""From the prior's aligned face to the photograph's own pixel grid, as degradations."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from stylemend.degradations.base import Degradation, Parameters
from stylemend.degradations.downsampling import Resampling, resize_matrix, smoothest_inverse
from stylemend.degradations.evidence import Evidence
from stylemend.faces.align import quad_side, to_crop
from stylemend.tensors import Draws


def _centres(side: int) -> np.ndarray:
    """Every pixel's centre as (x, y), in shares of the side."""
    return np.dstack(np.meshgrid(*[(np.arange(side, dtype=np.float32) + 0.5) / side] * 2))


def _resized(x: Tensor, side: int) -> Tensor:
    return F.interpolate(x, side, mode="bicubic", antialias=True)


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

    @property
    def feathered(self) -> Tensor:
        """1 on the head, falling smoothly to 0 at the crop's edge, with rounded corners."""
        distance = self.there.pow(6).sum(3)[:, None] ** (1 / 6)
        rise = ((1 - distance) / 0.15).clamp(0, 1)
        return rise.square() * (3 - 2 * rise)

    def model(self, x: Tensor, drawn: Parameters, draws: Draws) -> Tensor:
        return _Warp.apply(x, self)


class _Warp(torch.autograd.Function):
    """A rotation's transpose is the rotation back. Unlike autograd's, it is repeatable on CUDA."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, placement: Placement) -> Tensor:
        ctx.placement, ctx.side = placement, x.shape[-1]
        face = _resized(x, placement.face_side)
        return F.grid_sample(face, placement.there, "bicubic", "border", align_corners=False)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        face = F.grid_sample(gradient, ctx.placement.back, align_corners=False)
        return _resized(face, ctx.side) * (face.shape[-1] / ctx.side) ** 2, None


class Softening(Resampling):
    """Shrinking by `scale` to the photo's `side`, in a photo that was enlarged by `softness`."""

    def __init__(self, side: int, scale: int, softness: float, device: torch.device) -> None:
        true_side = max(1, round(side / softness))
        matrix = resize_matrix(side * scale, true_side, "bicubic")
        if true_side < side:
            matrix = resize_matrix(true_side, side, "bicubic") @ matrix
        # The real filter is unknown, so the inverse must not lean on it too hard.
        inverse = smoothest_inverse(matrix, scale * softness, ridge=2e-3 * softness)
        self.pair = matrix.to(device), inverse.to(device)

    def matrices(self, x: Tensor, drawn: Parameters) -> tuple[Tensor, Tensor]:
        return self.pair


@dataclass(frozen=True)
class Toning(Degradation):
    """Black-and-white or sepia: each pixel's colour is a polynomial of its brightness."""

    coefficients: Tensor  # (powers, 3)

    @classmethod
    def of(cls, image: Tensor) -> "Toning":
        pixels = F.interpolate(image, 64, mode="area")[0].flatten(1).T.double().cpu()
        grey = brightness(pixels.T[None])[0].T
        powers = grey ** torch.arange(4)
        tint = torch.linalg.solve(
            powers.T @ powers + 1e-3 * torch.eye(4), powers.T @ (pixels - grey)
        )
        return cls(tint.float().to(image.device))

    def model(self, x: Tensor, drawn: Parameters, draws: Draws) -> Tensor:
        grey = brightness(x)
        return grey + sum(c[:, None, None] * grey**n for n, c in enumerate(self.coefficients))


@dataclass(frozen=True)
class Unknown(Degradation):
    """Pixels that say nothing about the face: those under the mask, and those beyond its crop."""

    known: Tensor

    def expose(self, evidence: Evidence, drawn: Parameters) -> tuple[None, Evidence]:
        return None, replace(evidence, known=self.known)


def brightness(x: Tensor) -> Tensor:
    red, green, blue = x.split(1, dim=1)
    return 0.299 * red + 0.587 * green + 0.114 * blue
