"""Conjugate gradients, for a symmetric system that is known only by what it does."""

from collections.abc import Callable

import torch
from torch import Tensor


def improved(
    system: Callable[[Tensor], Tensor],
    wanted: Tensor,
    start: Tensor | None,
    diagonal: Tensor,
    weight: Tensor,
    iterations: int,
) -> tuple[Tensor, bool]:
    """A closer solution of system(x) = wanted, and whether sum(weight * residual^2) is under 1.

    `diagonal` is roughly the system's. The closer it is, the fewer iterations it takes.
    """
    x, residual = (0 * wanted, wanted) if start is None else (start, wanted - system(start))
    direction, before = torch.zeros_like(x), x.new_tensor(torch.inf)
    for _ in range(iterations):
        scaled = residual / diagonal
        size = (residual * scaled).sum()
        direction, before = scaled + size / before * direction, size
        curvature = (direction * (effect := system(direction))).sum()
        if not curvature > 0:  # nothing is left, or the system is not what it should be
            break
        step = (residual * direction).sum() / curvature
        x, residual = x + step * direction, residual - step * effect
        if (weight * residual.square()).sum() < 1:
            break
    return x, bool((weight * residual.square()).sum() < 1)
