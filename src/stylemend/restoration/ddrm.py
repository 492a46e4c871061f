"""`ddrm`: Denoising Diffusion Restoration Models (Kawar et al., NeurIPS 2022), for linear tasks."""

import math
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from stylemend.errors import InputError
from stylemend.restoration.methods import Ddrm
from stylemend.restoration.problem import Problem
from stylemend.tensors import Draws, area_resize
from stylemend.weights.register import locate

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
    unet = load_network(folder, problem.target.device)
    side = unet.config.sample_size
    # Each task keeps the means of r x r blocks where a mask is 1: one singular value, 1 / r.
    seen = min(side, problem.target.shape[-1])
    known = 1.0 if problem.mask is None else area_resize(problem.mask, seen) > 0.999
    sigma = 2 * getattr(problem.degradation.stages[0], "sigma", 0) * seen / problem.target.shape[-1]

    def project(x: Tensor) -> Tensor:
        return area_resize(area_resize(x, seen) * known, side)

    observed, tau = project(2 * problem.target - 1), sigma * side / seen

    def predict_noise(x: Tensor, t: int) -> Tensor:
        problem.report("ddrm", steps - t // (TIMESTEPS // steps), steps)
        return unet(x, t).sample

    x = sample(predict_noise, observed, project, tau, problem.draws, steps, eta, eta_b)
    return F.interpolate(x / 2 + 0.5, problem.resolution, mode="bicubic", antialias=True)


def sample(
    predict_noise: Callable[[Tensor, int], Tensor],
    observed: Tensor,
    project: Callable[[Tensor], Tensor],
    tau: float,
    draws: Draws,
    steps: int,
    eta: float,
    eta_b: float,
) -> Tensor:
    """Images in [-1, 1] whose part `project(x)` was `observed` under noise of deviation `tau`."""
    times = [i * (TIMESTEPS // steps) for i in reversed(range(steps))]
    kept = math.sqrt(1 - eta**2)

    x, sigma = draws.normal(*observed.shape[1:]), noise_level(times[0])
    if sigma > tau:
        x = x - project(x) + (observed + math.sqrt(sigma**2 - tau**2) * project(x)) / sigma
    for now, then in zip(times, [*times[1:], -1], strict=True):
        noise = predict_noise(x, now)
        clean = (x - math.sqrt(1 - ALPHA_BAR[now]) * noise) / math.sqrt(ALPHA_BAR[now])
        fresh, sigma = draws.normal(*x.shape[1:]), noise_level(then)
        guided = free = clean + sigma * (kept * noise + eta * fresh)
        if sigma > tau:  # the observation is cleaner than this step needs
            spread = math.sqrt(sigma**2 - (eta_b * tau) ** 2)
            guided = clean.lerp(observed, eta_b) + spread * fresh
        elif sigma < tau:
            guided = clean + sigma * (kept * (observed - clean) / tau + eta * fresh)
        x = math.sqrt(ALPHA_BAR[then]) * (free + project(guided - free))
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
