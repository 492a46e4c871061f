"""`pulse`: PULSE (Menon et al., CVPR 2020), as the paper's supplement adapts it."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor
from torch.nn import functional as F

from stylemend.files import digest, write_bytes
from stylemend.priors import Prior
from stylemend.restoration.methods import Pulse
from stylemend.restoration.optimiser import Adam
from stylemend.restoration.problem import Phase, Problem

FIT_SAMPLES, FIT_CHUNK = 1_000_000, 10_000
OPTIMISED_NOISE_MAPS = 5


def restore(
    problem: Problem,
    steps: int = Pulse.steps,
    rate: float = Pulse.rate,
    geodesic: float = Pulse.geodesic,
    tolerance: float = Pulse.tolerance,
    noise: str = Pulse.noise,
) -> Iterator[Phase]:
    """Search the spheres where Gaussian latents and noise lie for an image that fits the target."""
    prior, draws = problem.models.prior, problem.draws
    with problem.models.loading():
        mean, deviation = kept_gaussian_fit(prior, problem.models.weights)
    u = draws.normal(len(prior.rows), len(mean))
    maps, variables = None, [u]
    if noise == "optimised":
        maps = [draws.normal(*stored.shape[1:]) for stored in prior.noise_maps()]
        maps[-1].zero_()
        variables += maps[:-1][:OPTIMISED_NOISE_MAPS]
    radii = [_length(variable) for variable in variables]
    optimiser = Adam([v.requires_grad_() for v in variables], rate * schedule(steps))

    def styles() -> Tensor:
        return F.leaky_relu(mean + deviation * u, 0.2)

    def step() -> Tensor:
        w = styles()
        degraded = problem.degrade(problem.render(w, noise=maps))
        losses = data_term(degraded, problem.target, tolerance) + geodesic * geodesic_term(w)
        optimiser.step(losses)
        with torch.no_grad():
            for variable, radius in zip(variables, radii, strict=True):
                variable.mul_(radius / _length(variable))
        return losses

    losses = problem.repeat(step, steps, "pulse")
    yield Phase("final", problem.picture(styles(), noise=maps), losses, latent=u)


def data_term(degraded: Tensor, target: Tensor, tolerance: float) -> Tensor:
    return 100 * (degraded - target).square().mean((1, 2, 3)).clamp(min=tolerance)


def geodesic_term(w: Tensor) -> Tensor:
    """64 times the mean squared angle between the layers' vectors."""
    a, b = w[:, :, None], w[:, None]
    apart, together = (((v.square().sum(3) + 1e-9).sqrt()) for v in (a - b, a + b))
    return 64 * (2 * torch.atan2(apart, together)).square().mean((1, 2))


def schedule(steps: int) -> Tensor:
    """The rate's factor: 0.1 up to 1 and back, then down to 0.001 in the last tenth."""
    t = torch.arange(steps) / steps
    return torch.where(t < 0.9, 1 - 0.9 * (2 * t / 0.9 - 1).abs(), 0.1 - 0.99 * (t - 0.9))


def _length(variable: Tensor) -> Tensor:
    """Of each latent vector, or of each whole noise map."""
    axes = tuple(range(2, variable.ndim))
    return (variable.square().sum(axes, keepdim=True) + 1e-9).sqrt()


@lru_cache(1)
def kept_gaussian_fit(prior: Prior, folder: Path) -> tuple[Tensor, Tensor]:
    """The fit takes a minute of a core, so on a CPU it is kept beside the weights."""
    if not prior.mean_w.is_cpu:
        return gaussian_fit(prior)
    mapping = hashlib.sha256(save(prior.mapping.state_dict())).hexdigest()
    path = folder / f"pulse-fit-{digest(mapping, FIT_SAMPLES, FIT_CHUNK)[:16]}.safetensors"
    with suppress(OSError, SafetensorError, KeyError):
        kept = load_file(path)
        return kept["mean"], kept["deviation"]
    mean, deviation = gaussian_fit(prior)
    with suppress(OSError):  # the folder may be read-only
        write_bytes(path, save({"mean": mean, "deviation": deviation}))
    return mean, deviation


def gaussian_fit(prior: Prior) -> tuple[Tensor, Tensor]:
    """Mean and deviation of w before the mapping's last leaky ReLU."""
    rng = torch.Generator(prior.mean_w.device).manual_seed(0)
    sums = prior.mean_w.new_zeros(2, len(prior.mean_w), dtype=torch.float64)
    for _ in range(FIT_SAMPLES // FIT_CHUNK):
        z = torch.randn(FIT_CHUNK, prior.z_size, generator=rng, device=rng.device)
        before = F.leaky_relu(prior.map(z), 5)
        sums += torch.stack([before.sum(0), before.square().sum(0)])
    mean, mean_square = sums / FIT_SAMPLES
    return mean.float(), (mean_square - mean**2).sqrt().float()
