"""A guide for `mend`: a short fit of the prior, with the whole generator's detail."""

from typing import cast

import torch
from torch import Tensor
from torch.nn import functional as F

from stylemend.degradations.base import Degradation
from stylemend.degradations.blur import GaussianBlur
from stylemend.degradations.evidence import Evidence
from stylemend.restoration.fitting import HURRIED, MAX_OFFSET_SIDE, FitLoss, Pace, fit
from stylemend.restoration.problem import Problem
from stylemend.tensors import area_resize

COLOUR_BLUR = 1.5 / 128  # of the fit's side
SMALL_TARGET = 64  # pixels. It cannot pin fine offsets down, so they would spoil the face
# From 256 px, hurried steps spoil what the target does not show. This pace was tuned on ten of
# FFHQ's 00000 to 00019.
BRISK, BRISK_FROM = Pace((1.75, 2, 1.8), 2), 256


def guides(problem: Problem, rest: Degradation, seen: Evidence, steps: int, side: int) -> Tensor:
    """Faces (B, 3, side, side) that look like what is `seen`, after the `rest` of its damage."""
    offset_side = 8 if seen.image.shape[-1] <= SMALL_TARGET else MAX_OFFSET_SIDE
    pace = BRISK if problem.resolution >= BRISK_FROM else HURRIED
    fitted, offsets = fit(problem, FitLoss(problem, rest, seen), steps, pace, offset_side)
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
