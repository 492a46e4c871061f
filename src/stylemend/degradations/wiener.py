"""A Wiener filter for any degradation, which it gets to know by trying it on a test picture.

With A the degradation's slope, C the covariance of a natural picture and s the noise's variance:

    x = guess + C A' (A C A' + s)^-1 (y - expected(guess))

Conjugate gradients invert the bracket. For a blur or a resize it is nearly diagonal in the DCT
basis, so dividing by its measured spectrum leaves them only a few iterations. A mosaic or a gain
that differs from place to place is far from that, and is solved for among pictures instead.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from stylemend.degradations.base import Collated
from stylemend.degradations.composition import Composition
from stylemend.degradations.conjugate import improved
from stylemend.degradations.evidence import OPPONENT, Evidence, fill, local_mean
from stylemend.degradations.noise import GaussianNoise
from stylemend.degradations.transforms import constant, dct, inverse_dct
from stylemend.tensors import Draws, seeded_globals, to_batch, to_images

# A natural picture's power is POWER / (f^2 + KNEE^2)^FALL at f cycles a pixel, and its colour
# differences have COLOUR_SHARE of that. FFHQ's 00000 to 00019 agree within a factor of four.
POWER, KNEE, FALL, COLOUR_SHARE = 1.5e-4, 1 / 100, 1.4, 0.04
LEAST_NOISE = (0.6 / 255) ** 2  # a little over what rounding to 8 bits adds
NUDGE = 0.015  # small enough to give a curved model's slope, and large against float32's rounding
TOLERANCE = 0.1  # of the noise's variance: what is left unsolved acts as that much more noise
QUICK_ITERATIONS, ITERATIONS = 25, 40  # in the target, and then in the picture
BRIGHTNESS, COLOUR = slice(0, 1), slice(1, 3)  # the channels of a spectrum

Function = Callable[[Tensor], Tensor]


class Slope:
    """A function's Jacobian at one picture, and its transpose, from spectrum to spectrum."""

    def __init__(self, function: Function, at: Tensor) -> None:
        self.function, self.at = function, at.clone().requires_grad_()
        with torch.enable_grad():
            self.value = function(self.at)

    def forth(self, spectrum: Tensor) -> Tensor:
        change = _picture(spectrum)
        scale = NUDGE / change.abs().max().clamp(min=1e-20)
        return _spectrum(self.function(self.at + scale * change) - self.value) / scale

    def back(self, spectrum: Tensor) -> Tensor:
        with torch.enable_grad():
            product = (self.value * _picture(spectrum)).sum()
        return _spectrum(torch.autograd.grad(product, self.at, retain_graph=True)[0])


class Wiener:
    """For one picture of `size` (H, W). Spectra are (1, 3, H, W) in the basis of `_spectrum`."""

    @torch.no_grad()
    def __init__(
        self, degradation: Composition, drawn: Collated, size: Sequence[int], device: torch.device
    ) -> None:
        self.expected = partial(degradation.expected, drawn=drawn)
        # Added noise has a slope of 1 but where it is clamped, and that is slow to work out.
        sloped = Composition(tuple(s for s in degradation.stages if type(s) is not GaussianNoise))
        self.sloped = partial(sloped.expected, drawn=drawn)
        self.grey = torch.full((1, 3, *size), 0.5, device=device)
        shares = self.grey.new_tensor([1, COLOUR_SHARE, COLOUR_SHARE])[:, None, None]
        self.power = POWER * shares / (_frequencies(size, device) ** 2 + KNEE**2) ** FALL
        pattern = self._signs() * self.power.sqrt()
        # The spectrum of what such a picture leaves in the target.
        self.signal = local_mean(Slope(self.sloped, self.grey).forth(pattern).square(), None, 1)
        # The noise is all that the true degradation does beyond its mean, such as JPEG's rounding.
        (picture,), rng = to_images(self.grey + _picture(pattern)), np.random.default_rng(0)
        with seeded_globals(0):
            twice = [degradation.apply(picture, drawn.each[0], rng) for _ in range(2)]
        noise = to_batch(twice, device) - self.expected(to_batch([picture], device))
        self.all_noise = noise.square().mean() + LEAST_NOISE
        self.repeatable_share = (noise[0] * noise[1]).mean() / self.all_noise
        self.noise = _where_it_matters(_spectrum(noise).square().mean(0, True), self.signal)

    @torch.no_grad()
    def estimates(self, seen: Evidence, guess: Tensor, shares: Sequence[float]) -> list[Tensor]:
        """The corrected guess, for each share of the noise that the filter is told of."""
        error = seen.image - self.expected(guess)
        error = _spectrum(error if seen.known.all() else fill(error, seen.known))
        at = guess.clamp(0.02, 0.98)  # beyond, a model that clamps has no slope
        slope, estimates = Slope(self.sloped, at), []
        # Each solution starts from the one before.
        weights, change, is_solved = None, torch.zeros_like(self.power)[None], True
        for noise in (share * self.noise for share in shares):
            if is_solved:
                weights, is_solved = self._in_the_target(slope, error, noise, weights)
                found = self.power * slope.back(weights)
                cost = partial(self._cost, slope, error, noise)
                change = found if is_solved else min(found, change, key=cost)
            if not is_solved:
                change = self._in_the_picture(slope, error, noise, change)
            estimates.append(guess + _picture(change))
        return estimates

    def _in_the_target(
        self, slope: Slope, error: Tensor, noise: Tensor, start: Tensor | None
    ) -> tuple[Tensor, bool]:
        """Solve (A C A' + s) w = error, until what is left is small against the noise."""

        def system(weights: Tensor) -> Tensor:
            return slope.forth(self.power * slope.back(weights)) + noise * weights

        matters = self.signal / (self.signal + noise) + 1e-12
        weight = matters / (matters.sum() * self.noise * TOLERANCE)
        return improved(system, error, start, self.signal + noise, weight, QUICK_ITERATIONS)

    def _in_the_picture(self, slope: Slope, error: Tensor, noise: Tensor, start: Tensor) -> Tensor:
        """Minimise `_cost`, by solving (A' A / s + 1 / C) change = A' error / s."""

        def system(change: Tensor) -> Tensor:
            return slope.back(slope.forth(change) / noise) + change / self.power

        response = slope.back(slope.forth(self._signs()) / noise) * self._signs()
        gain = local_mean(response, None, 3).relu()
        diagonal = gain + 1 / self.power
        weight = 1 / (diagonal * (1 + (gain / diagonal).sum()) * TOLERANCE / 10)
        return improved(system, slope.back(error / noise), start, diagonal, weight, ITERATIONS)[0]

    def _cost(self, slope: Slope, error: Tensor, noise: Tensor, change: Tensor) -> float:
        misfit = (slope.forth(change) - error).square() / noise
        return (misfit.sum() + (change.square() / self.power).sum()).item()

    def _signs(self) -> Tensor:
        return Draws([0]).normal(*self.power.shape).sign().to(self.power.device)

    @torch.no_grad()
    def coverage(self, known: Tensor) -> Tensor:
        """(1, 1, H, W): how much of each pixel reaches the known ones. Without holes it is 1."""
        reached = _picture(Slope(self.sloped, self.grey).back(_spectrum(known.repeat(1, 3, 1, 1))))
        return reached.mean(1, keepdim=True).abs() * self.grey.numel() / self.signal.numel()

    def clarity(self, bands: Sequence[tuple[slice, float]]) -> Tensor:
        """The mean of log(signal / noise), for each band's channels and cycles a pixel."""
        (height, width), (down, across) = self.grey.shape[2:], self.signal.shape[2:]
        # A coefficient's place gives its cycles a picture, whatever the target's size.
        ratio = F.pad(self.signal / self.noise, (0, width - across, 0, height - down))
        ratio = (ratio[0] + 1e-3).log().flatten(1)
        octaves = (_frequencies((height, width), ratio.device).flatten() + 1e-6).log2()
        means = []
        for channels, middle in bands:
            weight = torch.softmax(-8 * (octaves - math.log2(middle)).square().clamp(max=8), 0)
            means.append((ratio[channels] @ weight).mean())
        return torch.stack(means)


def _where_it_matters(noise: Tensor, signal: Tensor) -> Tensor:
    """Each channel's mean noise (1, 3, 1, 1), over the frequencies at which the signal shows."""
    level = noise.mean((2, 3), True)
    for _ in range(3):
        weight = signal / (signal + level + LEAST_NOISE) + 0.003
        level = (weight * noise).sum((2, 3), True) / weight.sum((2, 3), True)
    return level.clamp(min=LEAST_NOISE)


def _frequencies(size: Sequence[int], device: torch.device) -> Tensor:
    """Of each DCT coefficient, in cycles a pixel."""
    down, across = (torch.arange(side, device=device) / (2 * side) for side in size)
    return down[:, None].hypot(across)


def _spectrum(x: Tensor) -> Tensor:
    """The DCT of brightness and two colour differences."""
    return dct((constant(OPPONENT, x.device) @ x.flatten(2)).view(x.shape))


def _picture(spectrum: Tensor) -> Tensor:
    planes = inverse_dct(spectrum)
    return (constant(OPPONENT, planes.device).T @ planes.flatten(2)).view(planes.shape)
