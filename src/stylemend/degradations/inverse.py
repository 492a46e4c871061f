"""Undoing any differentiable degradation, from its model alone."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

from stylemend.degradations.evidence import OPPONENT_INVERSE, Evidence
from stylemend.degradations.transforms import mix_channels
from stylemend.tensors import Draws

ITERATIONS, SLOPE_HELD = 60, 20
ROUNDING = (1 / 255) ** 2 / 12  # the variance that 8 bits add to any target
NUDGE = 0.01  # small enough to give a curved model's slope, and large against float32's rounding
# A guess's error is taken to be mostly one of brightness, and to have an amplitude of 1 / frequency
# above KNEE cycles a picture. NOISE_LEFT is the share of the variance that denoising leaves. All
# three were tuned on FFHQ's 00000 to 00003 at 128 px.
COLOUR_SHARE, KNEE, NOISE_LEFT = 0.25, 2, 0.15

Function = Callable[[Tensor], Tensor]


def most_likely(f: Function, evidence: Evidence, guess: Tensor) -> Tensor:
    """The x near `guess` for which f(x) best explains the evidence: a Wiener filter, for any f.

    With x = guess + error(u), where `error` turns white noise into errors like a guess's, it
    minimises |f(x) - y|^2 / noise + |u|^2 / signal.
    """
    guess = guess.detach()
    with torch.no_grad():  # denoise first, which adapts to the picture as this filter cannot
        seen = evidence.fuse(f(guess))
    noise = ROUNDING + NOISE_LEFT * (0 if evidence.variance is None else evidence.variance)
    weight = (evidence.known / noise) ** 0.5

    def misfit(u: Tensor) -> Tensor:
        return weight * (f(guess + _error(u, guess)) - seen)

    # The signal is as strong as it takes to explain the misfit that noise does not.
    size = (side + side // 4 for side in guess.shape[2:])  # so that opposite edges are unrelated
    probe = NUDGE * Draws([0] * len(guess), guess.device).normal(3, *size)
    with torch.no_grad():
        start = misfit(0 * probe)
        unexplained = _dot(start, start) - _dot(evidence.known.expand_as(start), 1)
        response = misfit(probe) - start
        signal = NUDGE**2 * unexplained / _dot(response, response).clamp(min=1e-12)
    u = _least_squares(misfit, 1 / signal.clamp(1e-5, 1), torch.zeros_like(probe))
    return guess + _error(u, guess)


def _error(u: Tensor, like: Tensor) -> Tensor:
    """White noise of variance 1 becomes a typical error of variance about 1."""
    height, width = u.shape[2:]
    down, across = torch.fft.fftfreq(height).to(u)[:, None], torch.fft.rfftfreq(width).to(u)
    gain = (down**2 + across**2 + (KNEE / max(like.shape[2:])) ** 2).rsqrt()
    smooth = torch.fft.irfft2(torch.fft.rfft2(u) * gain / gain.square().mean().sqrt(), u.shape[2:])
    shares = u.new_tensor([1, COLOUR_SHARE, COLOUR_SHARE])[:, None, None]
    return mix_channels(smooth[..., : like.shape[2], : like.shape[3]] * shares, OPPONENT_INVERSE)


@torch.no_grad()
def _least_squares(misfit: Function, ridge: Tensor, u: Tensor) -> Tensor:
    """Minimise |misfit(u)|^2 + ridge |u|^2 for each image, by conjugate gradients."""
    best, least = u, torch.full_like(ridge, torch.inf)
    direction = before = torch.zeros_like(u)
    for iteration in range(ITERATIONS):
        # A curved model's slope is held for a while, or the steps would magnify rounding errors.
        if iteration % SLOPE_HELD == 0:
            with torch.enable_grad():
                held = misfit(at := best.clone().requires_grad_())
        residual = misfit(u)
        cost = _dot(residual, residual) + ridge * _dot(u, u)
        gradient = torch.autograd.grad(held, at, residual, retain_graph=True)[0] + ridge * u
        # A curved or rounding model can make a step worse, so keep the best so far.
        best, least = u.where(cost < least, best), cost.fmin(least)
        kept = _dot(gradient, gradient - before) / _dot(before, before)
        direction, before = kept.nan_to_num(0, 0).relu() * direction - gradient, gradient
        unit = F.normalize(direction.flatten(1)).view_as(u) * NUDGE * u[0].numel() ** 0.5
        slope = misfit(u + unit) - residual
        curvature = _dot(slope, slope) + ridge * _dot(unit, unit)
        u = u - unit * _dot(gradient, unit) / curvature.clamp(min=1e-20)
    return best


def _dot(a: Tensor, b: Tensor | float) -> Tensor:
    return (a * b).sum((1, 2, 3), keepdim=True)
