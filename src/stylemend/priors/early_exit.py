"""Small images from MobileStyleGAN's inner features, through a head fitted by least squares.

The head reads the first features that are as large as the image and treats every pixel alike, so
it cannot draw a grid. Stopping one block earlier is a quarter faster, and visibly blurred.
"""

from pathlib import Path

import torch
from filelock import FileLock
from safetensors.torch import load_file, save
from torch.nn import functional as F

from stylemend.priors.base import Affine
from stylemend.priors.mobilestylegan import MobileStyleGan
from stylemend.store import write_bytes
from stylemend.tensors import area_resize
from stylemend.weights import exit_file

SAMPLES = 32
RIDGE = 1e-3  # keeps the head tame on latents far from the samples


def load_head(folder: Path, resolution: int) -> Affine:
    return Affine(**load_file(exit_file(folder, resolution)))


def ensure_head(wheel: Path, folder: Path, resolution: int) -> Path:
    """Fit the head unless the weights folder has it."""
    path = exit_file(folder, resolution)
    if not path.exists():
        with FileLock(f"{path}.lock"):
            if not path.exists():
                write_bytes(path, save(fit_head(MobileStyleGan(wheel), resolution).state_dict()))
    return path


@torch.no_grad()
def fit_head(prior: MobileStyleGan, resolution: int) -> Affine:
    """The affine map from a pixel's features to its colour in the full network's image."""
    z = torch.randn(SAMPLES, prior.z_size, generator=torch.Generator().manual_seed(0))
    gram = cross = torch.zeros((), dtype=torch.float64)
    for w in prior.map(z).split(1):
        ws = [w[:, None]] * prior.depth_for(resolution)
        features = prior.features(ws, prior.noise_maps(), torch.float32)
        x = F.pad(features[0].flatten(1), (0, 0, 0, 1), value=1)
        y = area_resize(prior.synthesize(w), resolution)[0].flatten(1) * 2 - 1
        gram, cross = gram + (x @ x.T).double(), cross + (x @ y.T).double()
    ridge = RIDGE * gram.diagonal().mean() * torch.eye(len(gram))
    fitted = torch.linalg.solve(gram + ridge, cross).T
    return Affine(fitted[:, :-1].contiguous(), fitted[:, -1].contiguous())
