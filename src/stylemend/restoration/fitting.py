"""A quick, close fit of the prior to a target, which `robust-plus` and `mend` start from."""

from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from stylemend.degradations.base import Degradation
from stylemend.degradations.evidence import Evidence, fill
from stylemend.restoration.latents import extend
from stylemend.restoration.loss import MIN_SIDE, pyramid
from stylemend.restoration.methods import RobustPlus
from stylemend.restoration.optimiser import NormalisedDescent
from stylemend.restoration.problem import Phase, Problem
from stylemend.tensors import Draws, area_resize

# These were tuned together, on the nine tuning faces of docs/method.md.
# Each phase's name, share of the steps, and first rate.
PHASES = (("W", 0.22, 0.4), ("W+", 0.22, 0.15), ("features", 0.56, 0.1))
OFFSET_RATE = 0.01  # a step's size, as a share of the features' own
MOMENTUM = 0.7
LAST_RATE = 0.1  # rates fall in a straight line to this share
PIXEL_WEIGHT = 10  # of the squared error, against 1 for each LPIPS term
MAX_OFFSET_SIDE = 16  # finer offsets have the freedom to fit the noise
SCANT_NOISE = 0.035  # above the standard tasks' noise, and below that of the paper's JPEG


class Pace(NamedTuple):
    """How much larger than usual the three phases' rates are, and the offsets'."""

    phases: tuple[float, float, float] = (1, 1, 1)
    offsets: float = 1


# On FFHQ's 00000 to 00009 at 128 px, 45 hurried steps score as 90 ordinary ones do.
HURRIED = Pace((2, 8 / 3, 3), 4)


class FitLoss:
    """LPIPS from half the resolution down to 16 px, plus squared error, on the known pixels."""

    def __init__(self, problem: Problem, degradation: Degradation, evidence: Evidence) -> None:
        self.problem, self.degradation, self.known = problem, degradation, evidence.known
        self.target = fill(evidence.image, evidence.known)
        largest = max(MIN_SIDE * 2, 0.75 * min(problem.resolution, problem.models.prior.resolution))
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


def fit(
    problem: Problem, loss: FitLoss, steps: int, pace: Pace, offset_side: int = MAX_OFFSET_SIDE
) -> tuple[Phase, dict[int, Tensor]]:
    """Minimise loss(G(w, offsets)) in W, then W+, then W+ with offsets to G's coarse features.

    Gives the fit, and its offsets.
    """
    prior, offsets, curves, skipped = problem.models.prior, Offsets(problem, offset_side), [], []

    def step(latent: Tensor, optimisers: list[NormalisedDescent]) -> Tensor:
        losses = loss(problem.render(latent, offsets=offsets.maps()))
        gradients = torch.autograd.grad(losses.sum(), [each.latent for each in optimisers])
        for optimiser, gradient in zip(optimisers, gradients, strict=True):
            optimiser.step(gradient)
        return losses

    offset_rate = OFFSET_RATE * pace.offsets
    # Start from the average face, as the paper does.
    latent = prior.mean_w.expand(len(problem.target), -1)
    for (name, share, rate), faster in zip(PHASES, pace.phases, strict=True):
        # Free the image a little more. Offsets take the place of the paper's W++.
        if name != "features":
            latent = extend(latent, name, prior)
        elif not is_scant(problem):
            offsets.free()
        # Take the paper's normalised steps, but with momentum and at a falling rate.
        count = max(1, round(share * steps))
        descent = partial(NormalisedDescent, momentum=MOMENTUM, fall=(1 - LAST_RATE) / count)
        optimisers = [descent(latent, rate * faster)]
        # A vector of n values moves by `offset_rate` * sqrt(n), so each moves by about that rate.
        optimisers += [descent(v, offset_rate * v.shape[1] ** 0.5) for v in offsets.flat.values()]
        curves.append(problem.repeat(partial(step, latent, optimisers), count, name))
        skipped.append(optimisers[0].skipped)
    images = problem.picture(latent, offsets=offsets.maps())
    fitted = Phase("fit", images, torch.cat(curves), torch.stack(skipped).sum(0), latent)
    return fitted, offsets.maps()


def is_scant(problem: Problem) -> bool:
    """Whether the target is so small and noisy that offsets would fit its noise."""
    if problem.target.shape[-1] > RobustPlus.scant_side:
        return False
    draws = Draws([0] * len(problem.target), problem.target.device)
    squares = area_resize(draws.uniform(1, 8, 8).expand(-1, 3, -1, -1), problem.resolution)
    noisy = problem.degradation.simulate(squares, problem.drawn, draws)
    return bool((noisy - problem.degradation.expected(squares, problem.drawn)).std() > SCANT_NOISE)


class Offsets:
    """Additions to the prior's 8 px feature map, and from 256 px to its 16 px map too."""

    def __init__(self, problem: Problem, largest: int) -> None:
        self.target, largest = problem.target, min(largest, max(8, problem.resolution // 16))
        self.widths = {
            s: width for s, width in problem.models.prior.widths.items() if 8 <= s <= largest
        }
        self.flat: dict[int, Tensor] = {}  # each image's as one vector, so that they step as one

    def free(self) -> None:
        for side, width in self.widths.items():
            self.flat[side] = self.target.new_zeros(
                len(self.target), side**2 * width
            ).requires_grad_()

    def maps(self) -> dict[int, Tensor]:
        """Each of shape (B, C, side, side)."""
        return {s: v.unflatten(1, (s, s, -1)).permute(0, 3, 1, 2) for s, v in self.flat.items()}
