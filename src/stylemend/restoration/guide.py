"""A guide for `mend`: a short fit of the prior, with the whole generator's detail."""

from dataclasses import replace
from typing import cast

import torch
from torch import Tensor
from torch.nn import functional as F

from stylemend.degradations.base import Degradation
from stylemend.degradations.blur import GaussianBlur
from stylemend.degradations.evidence import Evidence
from stylemend.restoration.fitting import HURRIED, MAX_OFFSET_SIDE, FitLoss, Pace, fit
from stylemend.restoration.problem import Phase, Problem
from stylemend.tensors import area_resize

COLOUR_BLUR = 1.5 / 128  # of the fit's side
SMALL_TARGET = 64  # pixels. It cannot pin fine offsets down, so they would spoil the face
# From 256 px, hurried steps spoil what the target does not show. This pace was tuned on ten of
# FFHQ's 00000 to 00019.
BRISK, BRISK_FROM = Pace((1.75, 2, 1.8), 2), 256
# A step at the prior's earliest exit costs about half, and many short ones fit better than a few
# long ones. This was chosen on the last 12 faces of the London Set.
SKETCHING, SKETCH_STEPS = Pace((1.125, 1.125, 1.1), 1.2), 2


def sketched_guides(problem: Problem, rest: Degradation, seen: Evidence, steps: int) -> Tensor:
    """As `guides`, for the cost of so many steps, but fitted smaller if the prior allows."""
    if not (sketching := problem.models.sketching):
        return guides(problem, rest, seen, steps, problem.resolution)

    def report(phase: str, step: int, count: int) -> None:
        if step % SKETCH_STEPS == 0:  # progress and estimates go by `steps`
            problem.report(phase, step // SKETCH_STEPS, count // SKETCH_STEPS)

    if seen.image.shape[-1] <= SMALL_TARGET:  # its LPIPS was cheap already, so a sketch saves less
        steps = round(5 / 6 * steps)
    sketch = replace(problem, models=sketching, report=report)
    fitted = fit(sketch, FitLoss(sketch, rest, seen), SKETCH_STEPS * steps, SKETCHING)
    return _drawn_in_full(sketch, *fitted, problem.resolution)


def guides(problem: Problem, rest: Degradation, seen: Evidence, steps: int, side: int) -> Tensor:
    """Faces (B, 3, side, side) that look like what is `seen`, after the `rest` of its damage."""
    offset_side = 8 if seen.image.shape[-1] <= SMALL_TARGET else MAX_OFFSET_SIDE
    pace = BRISK if problem.resolution >= BRISK_FROM else HURRIED
    fitted = fit(problem, FitLoss(problem, rest, seen), steps, pace, offset_side)
    return _drawn_in_full(problem, *fitted, side)


def _drawn_in_full(
    problem: Problem, fitted: Phase, offsets: dict[int, Tensor], side: int
) -> Tensor:
    latents, faces = cast(Tensor, fitted.latent), []
    with torch.no_grad(), problem.models.uncompiled():
        for i, latent in enumerate(latents.split(1)):
            # An early exit is quick to fit, but soft. The layers after it shift the colours.
            own = {size: each[i : i + 1] for size, each in offsets.items()}
            full = problem.models.prior.in_full(latent, own)
            shift = fitted.images[i : i + 1] - area_resize(full, problem.resolution)
            shift = GaussianBlur(COLOUR_BLUR * problem.resolution).expected(shift, {})
            full = area_resize(full, min(side, full.shape[-1]))
            full, shift = (F.interpolate(x, side, mode="bicubic") for x in (full, shift))
            faces.append(full + shift)
    return torch.cat(faces)
