"""The prior's samples, each with a lookalike that stands in for a fit of the prior."""

import io
from pathlib import Path

import numpy as np
import torch

from stylemend.files import seed_from, write_bytes
from stylemend.priors import Prior
from stylemend.tensors import Draws, area_resize, to_images

LARGEST_SIDE = 512  # finer than this, a generator's texture is less like a photograph's
# How far a lookalike strays in each fifth of the layers. Pose and colours change least.
STRAY = (0.06, 0.12, 0.3, 0.1, 0.0)


def sample_file(folder: Path, number: int) -> Path:
    return folder / f"{number:05}.npy"


@torch.no_grad()
def save_sample(prior: Prior, seed: int, number: int, folder: Path) -> None:
    """Two 8-bit pictures of nearly the same face, as one array (2, side, side, 3)."""
    draws = Draws([seed_from([seed, "sample", number])], prior.mean_w.device)
    w, other = prior.map(draws.normal(2, prior.z_size)[0])
    w = prior.mean_w.lerp(w, 0.7 + 0.3 * draws.uniform(1).item())
    layers = len(prior.rows)
    stray = w.new_tensor([STRAY[len(STRAY) * layer // layers] for layer in range(layers)])
    pair = []
    for latent in (w, w + stray[:, None] * (other - prior.mean_w)):
        noise = [draws.normal(*stored.shape[1:]) for stored in prior.noise_maps()]
        picture = prior.synthesize(latent[None], noise)
        pair += to_images(area_resize(picture, min(LARGEST_SIDE, prior.resolution)))
    np.save(content := io.BytesIO(), np.stack(pair))
    write_bytes(sample_file(folder, number), content.getvalue())
