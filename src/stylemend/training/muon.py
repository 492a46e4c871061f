"""Muon (Jordan et al., 2024): momentum, with each layer's step made orthogonal.

Torch's own takes no convolutions, and computes in bfloat16, which most processors only emulate.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.9
# Odd polynomials of the singular values. The first enlarges small ones; the second settles on 1.
POLYNOMIALS = 4 * [(3.4445, -4.775, 2.0315)] + 2 * [(1.875, -1.25, 0.375)]


class Muon(torch.optim.Optimizer):
    def __init__(self, weights: Iterable[Tensor], lr: Tensor, weight_decay: float) -> None:
        alike: dict[torch.Size, list[Tensor]] = {}  # these take their steps as one batch
        for weight in weights:
            alike.setdefault(weight.shape, []).append(weight)
        groups = [{"params": each} for each in alike.values()]
        super().__init__(groups, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            weights, rate = group["params"], group["lr"]
            slopes = torch.stack([weight.grad for weight in weights]).flatten(2)
            average = self.state[weights[0]].setdefault("average", torch.zeros_like(slopes))
            ahead = slopes.lerp(average.lerp_(slopes, 1 - MOMENTUM), MOMENTUM)
            steps, kept = rate * orthogonal(ahead).float(), 1 - rate * group["weight_decay"]
            for weight, step in zip(weights, steps, strict=True):
                weight.mul_(kept).sub_(step.reshape(weight.shape))


def orthogonal(matrices: Tensor) -> Tensor:
    """Each matrix (B, M, N) with its singular values moved to 1, by Newton and Schulz's method."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonal(matrices.mT).mT
    x = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-20)
    for first, third, fifth in POLYNOMIALS:
        square = x @ x.mT
        higher = square.baddbmm(square, square, beta=third, alpha=fifth)
        x = x.baddbmm(higher, x, beta=first)
    return x
