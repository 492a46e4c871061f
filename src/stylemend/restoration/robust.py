"""`robust`: the method of Poirier-Ginter and Lalonde (CVPR 2023)."""

from collections.abc import Iterator, Sequence
from functools import partial

import torch
from torch import Tensor

from stylemend.restoration.latents import SPACES, extend
from stylemend.restoration.loss import MultiScaleLoss
from stylemend.restoration.methods import Robust
from stylemend.restoration.optimiser import NormalisedDescent
from stylemend.restoration.problem import Phase, Problem


def restore(
    problem: Problem,
    steps: int = Robust.steps,
    rates: Sequence[float] = Robust.rates,
    momentum: float = Robust.momentum,
    scales: str = Robust.scales,
) -> Iterator[Phase]:
    """Find the latent whose image, once degraded, looks like the target. No regulariser."""
    prior = problem.models.prior
    loss = MultiScaleLoss(problem.models.lpips, problem.target, problem.mask, problem.draws, scales)

    def step(latent: Tensor, optimiser: NormalisedDescent) -> Tensor:
        losses = loss(problem.degrade(problem.render(latent)))
        optimiser.step(torch.autograd.grad(losses.sum(), latent)[0])
        return losses

    # Start from the average face.
    latent = prior.mean_w.expand(len(problem.target), -1)
    # The paper takes 150 steps in each space, at rates of 0.08, 0.02 and 0.005.
    for space, rate in zip(SPACES, rates, strict=True):
        # Free the latent a little more: one vector, then one a layer, then one a filter.
        latent = extend(latent, space, prior)
        # Take steps of a fixed, ever shorter length, which keeps the image realistic.
        optimiser = NormalisedDescent(latent, rate, momentum)
        losses = problem.repeat(partial(step, latent, optimiser), steps, space)
        yield Phase(space, problem.picture(latent), losses, optimiser.skipped, latent)
