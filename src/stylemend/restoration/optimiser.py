"""The paper's normalised gradient descent, and the baselines' Adam."""

from collections.abc import Sequence

import torch
from torch import Tensor


class NormalisedDescent:
    """Moves each D-vector of a latent (B, ..., D) by `rate` against its own gradient.

    The paper has no `momentum`, and no `fall`, the share of the first rate that each step loses.
    """

    def __init__(self, latent: Tensor, rate: float, momentum: float = 0, fall: float = 0) -> None:
        self.latent, self.momentum = latent, momentum
        self.rate, self.fall = latent.new_full((), rate), rate * fall
        self.average = torch.zeros_like(latent) if momentum else None
        self.skipped = latent.new_zeros(len(latent), dtype=torch.long)

    @torch.no_grad()
    def step(self, gradient: Tensor) -> None:
        # An image with a non-finite gradient sits this step out; `skipped` counts how often.
        finite = gradient.flatten(1).sum(1).isfinite()
        self.skipped += ~finite
        finite = finite.reshape(-1, *[1] * (gradient.ndim - 1))
        direction = gradient.where(finite, 0)
        if self.average is not None:
            direction = self.average.lerp_(direction, 1 - self.momentum)
        length = torch.linalg.vector_norm(direction, dim=-1, keepdim=True)
        self.latent.addcdiv_(direction, -length.where(finite & (length > 0), torch.inf) / self.rate)
        self.rate -= self.fall


class Adam:
    """PyTorch's Adam with a rate for each step, kept on the device so that it can be replayed."""

    def __init__(self, variables: Sequence[Tensor], rates: Tensor) -> None:
        device = variables[0].device
        self.variables, self.rates = variables, rates.to(device)
        self.rate, self.count = (
            self.rates[0].clone(),
            torch.zeros(1, dtype=torch.long, device=device),
        )
        self.adam = torch.optim.Adam(variables, self.rate, capturable=device.type == "cuda")

    def step(self, losses: Tensor) -> None:
        """Images share no variable, so the sum's gradient is each one's own."""
        gradients = torch.autograd.grad(losses.sum(), self.variables, materialize_grads=True)
        for variable, gradient in zip(self.variables, gradients, strict=True):
            variable.grad = gradient.contiguous()
        self.rate.copy_(self.rates.index_select(0, self.count)[0])
        self.count += 1
        self.adam.step()
