"""Muon (Jordan et al., 2024): momentum, with each layer's step made orthogonal.

Torch's own takes no convolutions, and computes in bfloat16, which most processors only emulate.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.9
DAMPING = 1e-3  # directions with less than this share of the mean energy are not enlarged fully


class Muon(torch.optim.Optimizer):
    def __init__(self, weights: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(weights, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for weight in group["params"]:
            average = self.state[weight].setdefault("average", torch.zeros_like(weight))
            ahead = weight.grad.lerp(average.lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM)
            weight *= 1 - group["lr"] * group["weight_decay"]
            weight -= group["lr"] * orthogonal(ahead.flatten(1)).view_as(weight)


def orthogonal(matrix: Tensor) -> Tensor:
    """The matrix with its singular values moved to 1."""
    if len(matrix) > matrix.shape[1]:
        return orthogonal(matrix.T).T.contiguous()
    matrix = matrix / matrix.norm().clamp(min=1e-20)
    energies, directions = torch.linalg.eigh(matrix @ matrix.T)
    return directions * (energies + DAMPING / len(matrix)).rsqrt() @ directions.T @ matrix
