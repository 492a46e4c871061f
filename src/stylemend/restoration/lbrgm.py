"""`lbrgm`: L-BRGM (Conmy et al., ICASSP 2022), as the paper's supplement adapts it."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from stylemend.restoration.latents import extend
from stylemend.restoration.methods import Lbrgm
from stylemend.restoration.optimiser import Adam
from stylemend.restoration.problem import Phase, Problem
from stylemend.tensors import area_resize

# The original's weights, restated for images in [0, 1] and for LPIPS as a sum over its embedding.
PIXEL_WEIGHT = 2e-4 * 255**2
PERCEPTUAL_WEIGHT = 2e7 / 7_995_392
PERCEPTUAL_SIDE = 256


def restore(
    problem: Problem,
    steps: int = Lbrgm.steps,
    rate: float = Lbrgm.rate,
    lambda_map: float = Lbrgm.lambda_map,
    lambda_lat: float = Lbrgm.lambda_lat,
    candidates: int = Lbrgm.candidates,
    truncation: float = Lbrgm.truncation,
) -> Iterator[Phase]:
    """Fit W+ while holding it near the mapping of a likely z."""
    prior, lpips = problem.models.prior, problem.models.lpips
    side = min(PERCEPTUAL_SIDE, problem.resolution)
    embedded = lpips.embed(area_resize(problem.target, side))

    def perceptual(degraded: Tensor) -> Tensor:
        return lpips(area_resize(degraded, side), embedded)

    def truncated(z: Tensor) -> Tensor:
        return prior.mean_w.lerp(prior.map(z), truncation)

    z = best_start(
        problem, candidates, lambda z: perceptual(problem.degrade(problem.render(truncated(z))))
    )
    w = extend(truncated(z), "W+", prior)
    optimiser = Adam([z.requires_grad_(), w], torch.full((steps,), rate))

    def step() -> Tensor:
        degraded = problem.degrade(problem.render(w))
        losses = data_term(degraded, problem.target, perceptual(degraded))
        losses = losses + prior_term(w, prior.map(z), z, lambda_map, lambda_lat)
        optimiser.step(losses)
        return losses

    losses = problem.repeat(step, steps, "lbrgm")
    yield Phase("final", problem.picture(w), losses, latent=w)


def data_term(degraded: Tensor, target: Tensor, lpips: Tensor) -> Tensor:
    return PIXEL_WEIGHT * (degraded - target).square().mean((1, 2, 3)) + PERCEPTUAL_WEIGHT * lpips


def prior_term(
    w: Tensor, mapped: Tensor, z: Tensor, lambda_map: float, lambda_lat: float
) -> Tensor:
    apart = (w - mapped[:, None]).square().mean((1, 2))
    return lambda_map * apart + lambda_lat * z.square().mean(1)


@torch.no_grad()
def best_start(problem: Problem, candidates: int, cost: Callable[[Tensor], Tensor]) -> Tensor:
    """For each image, the cheapest of its own random z. It is the same all over the grid."""
    zs = problem.draws.normal(candidates, problem.models.prior.z_size)
    if problem.memos and all("start" in memo for memo in problem.memos):
        best = [memo["start"] for memo in problem.memos]
        # Draw the noise that the search would have, so that the steps after it get the same.
        blank = problem.target.new_zeros(len(zs), 3, problem.resolution, problem.resolution)
        for _ in range(candidates):
            problem.degrade(blank)
    else:
        costs = []
        for number, z in enumerate(zs.unbind(1), 1):
            costs.append(cost(z))
            problem.report("start", number, candidates)
        best = torch.stack(costs, 1).argmin(1).tolist()
    for memo, number in zip(problem.memos, best, strict=False):
        memo["start"] = number
    return zs[range(len(zs)), best]
