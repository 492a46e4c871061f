"""The prior's samples, each with a lookalike that stands in for a fit of the prior."""

import io
from pathlib import Path

import numpy as np
import torch

from stylemend.files import seed_from, write_bytes
from stylemend.priors import Prior
from stylemend.tensors import Draws, area_resize, to_images

LARGEST_SIDE = 512  # finer than this, a generator's texture is less like a photograph's
# How far a lookalike can stray in each fifth of the layers, where 1 is to another face altogether.
# A short fit has about the pose and the colours, but is often of another person.
STRAY = (0.25, 0.55, 0.9, 0.5, 0.2)


def sample_file(folder: Path, number: int) -> Path:
    return folder / f"{number:05}.npy"


@torch.no_grad()
def save_sample(prior: Prior, seed: int, number: int, folder: Path) -> None:
    """Two 8-bit pictures of faces that look alike, as one array (2, side, side, 3)."""
    draws = Draws([seed_from([seed, "sample", number])], prior.mean_w.device)
    truncation, strength = draws.uniform(2)[0].tolist()
    own, other = (prior.map(draws.normal(2, prior.z_size)[0]) - prior.mean_w) * (
        0.7 + 0.3 * truncation
    )
    layers = len(prior.rows)
    stray = own.new_tensor([[STRAY[len(STRAY) * layer // layers]] for layer in range(layers)])
    stray *= 0.3 + 0.7 * strength
    pair = []
    for offset in (own, (1 - stray**2).sqrt() * own + stray * other):
        noise = [draws.normal(*stored.shape[1:]) for stored in prior.noise_maps()]
        picture = prior.synthesize((prior.mean_w + offset)[None], noise)
        pair += to_images(area_resize(picture, min(LARGEST_SIDE, prior.resolution)))
    np.save(content := io.BytesIO(), np.stack(pair))
    write_bytes(sample_file(folder, number), content.getvalue())
