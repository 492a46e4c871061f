"""`robust-plus`: fit the prior more closely than the paper does, then keep what the target knows.

It sees only the target and its degradation, and has one set of settings for every task.
"""

from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor

from stylemend.degradations.base import Degradation, Parameters
from stylemend.degradations.evidence import Evidence, fill
from stylemend.restoration.latents import extend
from stylemend.restoration.loss import MIN_SIDE, pyramid
from stylemend.restoration.optimiser import NormalisedDescent
from stylemend.restoration.problem import Phase, Problem

# Each phase's name, share of the steps, and first rate.
PHASES = (("W", 0.22, 0.4), ("W+", 0.22, 0.15), ("features", 0.56, 0.1))
OFFSET_RATE = 0.01  # a step's size, as a share of the features' own
MOMENTUM = 0.7
LAST_RATE = 0.1  # rates fall in a straight line to this share
PIXEL_WEIGHT = 10
MAX_OFFSET_SIDE = 16  # finer offsets have the freedom to fit the noise


def restore(problem: Problem, steps: int = 90) -> Iterator[Phase]:
    # Strokes and dead pixels show in the target, so they need no model: they are simply unknown.
    rest, evidence = problem.degradation.expose(Evidence.exact(problem.target), problem.drawn)
    fitted = fit(problem, FitLoss(problem, rest, evidence), steps)
    yield fitted
    yield Phase("final", reconcile(fitted.images, rest, evidence, problem.drawn))


def reconcile(
    guess: Tensor, degradation: Degradation, evidence: Evidence, drawn: Parameters
) -> Tensor:
    """Carry the evidence back through each stage, and correct the guess wherever it is sure."""
    guess = guess.clamp(0, 1)
    return degradation.undo(evidence, guess, drawn).fuse(guess)


class FitLoss:
    """LPIPS from half the resolution down to 16 px, plus squared error, on the known pixels."""

    def __init__(self, problem: Problem, degradation: Degradation, evidence: Evidence) -> None:
        self.problem, self.degradation, self.known = problem, degradation, evidence.known
        self.target = fill(evidence.image, evidence.known)
        largest = max(MIN_SIDE * 2, 0.75 * problem.resolution)
        self.embedded = {
            level: problem.models.lpips.embed(target)
            for level, target in enumerate(pyramid(self.target))
            if MIN_SIDE <= target.shape[-1] <= largest
        }

    def __call__(self, images: Tensor) -> Tensor:
        drawn, lpips = self.problem.drawn, self.problem.models.lpips
        error = self.degradation.expected(images, drawn) - self.target
        loss = PIXEL_WEIGHT * (error.square() * self.known).mean((1, 2, 3))
        # Unknown pixels get the same fixed filling on both sides.
        simulated = self.degradation.simulate(images, drawn, self.problem.draws)
        levels = pyramid(self.target.lerp(simulated, self.known))
        for level, embedded in self.embedded.items():
            loss = loss + lpips(levels[level], embedded)
        return loss


def fit(problem: Problem, loss: FitLoss, steps: int) -> Phase:
    """W, then W+, then W+ together with offsets to the prior's coarse feature maps."""
    prior, batch = problem.models.prior, len(problem.target)
    latent, curves, skipped = prior.mean_w.expand(batch, -1), [], []
    shapes = {
        side: (batch, side, side, width)
        for side, width in prior.widths.items()
        if 8 <= side <= min(MAX_OFFSET_SIDE, max(8, problem.resolution // 16))
    }
    flat: dict[int, Tensor] = {}  # each image's offsets as one vector, so that they step as one

    def offsets() -> dict[int, Tensor]:
        return {
            side: values.view(shapes[side]).permute(0, 3, 1, 2) for side, values in flat.items()
        }

    def step(optimisers: list[NormalisedDescent]) -> Tensor:
        losses = loss(problem.render(latent, offsets=offsets()))
        gradients = torch.autograd.grad(losses.sum(), [each.latent for each in optimisers])
        for optimiser, gradient in zip(optimisers, gradients, strict=True):
            optimiser.step(gradient)
        return losses

    for name, share, rate in PHASES:
        count = max(1, round(share * steps))
        descent = partial(NormalisedDescent, momentum=MOMENTUM, fall=(1 - LAST_RATE) / count)
        if name == "features":
            flat = {
                s: latent.new_zeros(shape).flatten(1).requires_grad_()
                for s, shape in shapes.items()
            }
        else:
            latent = extend(latent, name, prior)
        optimisers = [descent(latent, rate)]
        optimisers += [
            descent(values, OFFSET_RATE * values.shape[1] ** 0.5) for values in flat.values()
        ]
        curves.append(problem.repeat(partial(step, optimisers), count, name))
        skipped.append(optimisers[0].skipped)
    images = problem.picture(latent, offsets=offsets())
    return Phase("fit", images, torch.cat(curves), torch.stack(skipped).sum(0), latent)
