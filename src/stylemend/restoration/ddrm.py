"""`ddrm`: Denoising Diffusion Restoration Models (Kawar et al., NeurIPS 2022), for linear tasks."""

import math
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from stylemend.degradations.blur import Separable
from stylemend.degradations.colour import BRIGHTNESS, Grey
from stylemend.degradations.downsampling import resize_matrix
from stylemend.degradations.inverse import ROUNDING
from stylemend.degradations.masks import RandomPixels
from stylemend.degradations.noise import GaussianNoise
from stylemend.errors import InputError
from stylemend.restoration.methods import Ddrm
from stylemend.restoration.problem import Problem
from stylemend.tensors import Draws, area_resize, bicubic_resize
from stylemend.weights.register import locate

Linear = Callable[[Tensor], Tensor]

TIMESTEPS = 1000
# The last entry stands for the clean image, so that index -1 ends the chain.
ALPHA_BAR = [*(1 - torch.linspace(1e-4, 0.02, TIMESTEPS).double()).cumprod(0).tolist(), 1.0]


@torch.no_grad()
def restore(
    problem: Problem,
    steps: int = Ddrm.steps,
    eta: float = Ddrm.eta,
    eta_b: float = Ddrm.eta_b,
    network: Path | None = Ddrm.network,
) -> Tensor:
    """Sample at the network's own size, and resize the result to the working resolution."""
    folder = Path(network) if network else locate("ddpm", problem.models.weights).parent
    with problem.models.loading():
        unet = load_network(folder, problem.target.device)
    side = unet.config.sample_size
    observed, project, tau, back = _spectrum(problem, side)

    def predict_noise(x: Tensor, t: int) -> Tensor:
        problem.report("ddrm", steps - t // (TIMESTEPS // steps), steps)
        return unet(x, t).sample

    x = sample(predict_noise, observed, project, tau, problem.draws, steps, eta, eta_b, back)
    return bicubic_resize(x / 2 + 0.5, problem.resolution)


def _spectrum(problem: Problem, side: int) -> tuple[Tensor, Linear, Tensor | float, Linear]:
    """The task's SVD for images of that side, as the arguments of `sample`."""
    first, y, full = problem.degradation.stages[0], 2 * problem.target - 1, problem.resolution
    last = problem.degradation.stages[-1]
    sigma = 2 * last.sigma if isinstance(last, GaussianNoise) else 0
    if isinstance(first, Separable):
        sigma = max(sigma, 2 * ROUNDING**0.5)  # small singular values would magnify the rounding
        enlarge = resize_matrix(side, full, "bicubic").to(y)
        u, s, vt = torch.linalg.svd(first.matrix(y.new_empty(full), problem.drawn) @ enlarge, False)
        values = s.outer(s).clamp(min=1e-12)
        known = values > 1e-4 * values[0, 0]
        observed = known * (u.T @ y @ u) / values
        return observed, lambda x: known * (vt @ x @ vt.T), sigma / values, lambda c: vt.T @ c @ vt
    # The others keep the means of r x r blocks: one singular value, 1 / r.
    seen = min(side, y.shape[-1])
    tau: Any = sigma * side / y.shape[-1]
    if isinstance(first, Grey):
        weights = y.new_tensor(BRIGHTNESS)[:, None, None]
        unit, observed = weights / weights.norm(), area_resize(y.mean(1, True), side)
        tau /= 3**0.5 * weights.norm().item()
        return observed / weights.norm(), lambda x: (unit * x).sum(1, True), tau, lambda c: unit * c
    known = y.new_ones(())
    if isinstance(first, RandomPixels) and problem.mask is not None:  # few blocks would be whole
        share = area_resize(problem.mask, seen)
        known, y = share > 0, area_resize(y * problem.mask, seen) / share.clamp(min=1e-6)
        tau = tau / area_resize(share.clamp(min=1e-6), side).sqrt()
    elif problem.mask is not None:
        known = area_resize(problem.mask, seen) > 0.999

    def project(x: Tensor) -> Tensor:
        return area_resize(area_resize(x, seen) * known, side)

    return project(y), project, tau, lambda c: c


def sample(
    predict_noise: Callable[[Tensor, int], Tensor],
    observed: Tensor,
    project: Linear,
    tau: Tensor | float,
    draws: Draws,
    steps: int,
    eta: float,
    eta_b: float,
    back: Linear = lambda components: components,
) -> Tensor:
    """Images in [-1, 1] whose components `project(x)` were `observed`, with noise of size `tau`.

    The components are orthonormal, and `back` turns them into an image.
    """
    times = [i * (TIMESTEPS // steps) for i in reversed(range(steps))]
    kept, tau = math.sqrt(1 - eta**2), torch.as_tensor(tau).to(observed)

    x, sigma = draws.normal(*back(observed).shape[1:]), noise_level(times[0])
    start = (observed + (sigma**2 - tau**2).sqrt() * project(x)) / sigma
    x = x + back(torch.where(sigma > tau, start - project(x), 0))
    for now, then in zip(times, [*times[1:], -1], strict=True):
        noise = predict_noise(x, now)
        clean = (x - math.sqrt(1 - ALPHA_BAR[now]) * noise) / math.sqrt(ALPHA_BAR[now])
        fresh, sigma = draws.normal(*x.shape[1:]), noise_level(then)
        free = clean + sigma * (kept * noise + eta * fresh)
        # Each observed component is either cleaner than this step needs, or noisier.
        mean, fresh, unguided = project(clean), project(fresh), project(free)
        cleaner = mean.lerp(observed, eta_b) + (sigma**2 - (eta_b * tau) ** 2).sqrt() * fresh
        noisier = mean + sigma * (kept * (observed - mean) / tau + eta * fresh)
        guided = torch.where(sigma > tau, cleaner, torch.where(sigma < tau, noisier, unguided))
        x = math.sqrt(ALPHA_BAR[then]) * (free + back(guided - unguided))
    return x


def noise_level(t: int) -> float:
    return math.sqrt((1 - ALPHA_BAR[t]) / ALPHA_BAR[t])


@lru_cache(1)
def load_network(folder: Path, device: torch.device) -> Any:
    try:
        from diffusers import UNet2DModel
    except ImportError as error:
        raise InputError("ddrm needs diffusers: install stylemend's `ddrm` extra.") from error
    options = {"local_files_only": True, "use_safetensors": any(folder.glob("*.safetensors"))}
    return UNet2DModel.from_pretrained(folder, **options).to(device).eval()
