"""Small images from MobileStyleGAN's inner features, through a head fitted by least squares.

The head reads the first features that are as large as the image; one block earlier is a quarter
faster, and visibly blurred. Those features carry a 2 px grid from the Haar transform, so the head's
filter has a factor (1, 2, 1) along each axis, which cancels any such grid whatever the latent.
"""

from collections.abc import Iterable
from pathlib import Path

import torch
from filelock import FileLock
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.nn import functional as F

from stylemend.convolution import convolve
from stylemend.errors import InputError
from stylemend.files import write_bytes
from stylemend.priors.base import channels_last, frozen
from stylemend.priors.mobilestylegan import MobileStyleGan
from stylemend.tensors import area_resize
from stylemend.weights.register import exit_file

SAMPLES = 8  # at 128 px, four times as many fit other faces no better
RIDGE = 1e-3  # keeps the head tame on latents far from the samples


class Head(nn.Module):
    """A 1x1 convolution to 27 channels, then a 5x5 one to RGB."""

    def __init__(self, reduce: Tensor, spread: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.reduce, self.spread = frozen(channels_last(reduce)), frozen(channels_last(spread))
        self.bias = frozen(bias)

    def forward(self, features: Tensor) -> Tensor:
        reduced = convolve(features, self.reduce.to(features.dtype), frozen=True).float()
        return F.conv2d(_padded(reduced), self.spread, self.bias)


def _padded(x: Tensor) -> Tensor:
    """Two more pixels on each side, in step with the grid."""
    x = torch.cat([x[:, :, :2], x, x[:, :, -2:]], 2)
    return torch.cat([x[..., :2], x, x[..., -2:]], 3)


def load_head(folder: Path, resolution: int) -> Head:
    path = exit_file(folder, resolution)
    try:
        return Head(**load_file(path))
    except (OSError, SafetensorError, TypeError):
        raise InputError(
            f"{path} is damaged or missing. Delete it, and the `weights` stage fits it again."
        ) from None


def ensure_head(wheel: Path, folder: Path, resolution: int) -> Path:
    """Fit the head unless the weights folder has it."""
    path = exit_file(folder, resolution)
    if not path.exists():
        with FileLock(f"{path}.lock"):
            if not path.exists():
                head = fit_head(MobileStyleGan(wheel), resolution)
                write_bytes(path, save({k: v.contiguous() for k, v in head.state_dict().items()}))
    return path


@torch.no_grad()
def fit_head(prior: MobileStyleGan, resolution: int) -> Head:
    z = torch.randn(SAMPLES, prior.z_size, generator=torch.Generator().manual_seed(0))
    ws = prior.map(z).split(1)
    images = [area_resize(prior.synthesize(w), resolution) * 2 - 1 for w in ws]
    taps = torch.tensor([1.0, 2.0, 1.0]) / 4
    blur = taps.outer(taps).repeat(27, 1, 1, 1)

    def features(w: Tensor) -> Tensor:
        layers = [w[:, None]] * prior.depth_for(resolution)
        return prior.features(layers, prior.noise_maps(), torch.float32, {})

    # Each pixel's features predict the 3x3 colours around it.
    reduce, _ = _least_squares(
        (features(w)[0].flatten(1), F.unfold(F.pad(image, [1] * 4, "replicate"), 3)[0])
        for w, image in zip(ws, images, strict=True)
    )
    reduce = reduce[:, :, None, None]
    # Blurred, those predictions from 3x3 pixels then predict the middle one's colour.
    blurred = (F.conv2d(_padded(F.conv2d(features(w), reduce)), blur, groups=27) for w in ws)
    spread, bias = _least_squares(
        (F.unfold(x, 3)[0], image[0].flatten(1)) for x, image in zip(blurred, images, strict=True)
    )
    return Head(reduce, F.conv_transpose2d(spread.reshape(3, 27, 3, 3), blur, groups=27), bias)


def _least_squares(pairs: Iterable[tuple[Tensor, Tensor]]) -> tuple[Tensor, Tensor]:
    """The M and b for which M x + b is closest to y, over pairs with a column for each pixel."""
    gram = cross = torch.zeros((), dtype=torch.float64)
    for x, y in pairs:
        x = F.pad(x, (0, 0, 0, 1), value=1)
        gram, cross = gram + (x @ x.T).double(), cross + (x @ y.T).double()
    ridge = RIDGE * gram.diagonal().mean() * F.pad(torch.ones(len(gram) - 1), (0, 1)).diag()
    fitted = torch.linalg.solve(gram + ridge, cross).T.float()
    return fitted[:, :-1], fitted[:, -1]
