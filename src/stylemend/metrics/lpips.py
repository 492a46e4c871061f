"""VGG LPIPS (Zhang et al., 2018), split so that a target's features are computed only once."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional as F

from stylemend.convolution import convolve
from stylemend.weights.pickles import read_tensors

# Positions of the convolutions in torchvision's VGG16. LPIPS reads the end of each block.
BLOCKS = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class ConvRelu(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor, dtype: torch.dtype) -> None:
        super().__init__()
        self.weight = nn.Buffer(weight.to(dtype, memory_format=torch.channels_last))
        self.bias = nn.Buffer(bias.to(dtype))

    def forward(self, x: Tensor) -> Tensor:
        return convolve(x, self.weight, self.bias, frozen=True).relu_()


def _inverse_length(features: Tensor) -> Tensor:
    """Of each pixel's feature vector; 0 for a zero vector, which then passes back no gradient."""
    length = torch.linalg.vector_norm(features, dim=1, keepdim=True, dtype=torch.float32)
    return torch.where(length == 0, 0, 1 / (length + 1e-10))


class LayerDistance(torch.autograd.Function):
    """The mean over pixels of sum_c head_c (u_c - target_c)^2, u being `features` at length 1.

    The gradient is worked out along with the value, so one tensor is kept instead of five.
    """

    @staticmethod
    def forward(ctx: Any, features: Tensor, target: Tensor, head: Tensor) -> Tensor:
        inverse_length = _inverse_length(features)
        unit = features * inverse_length
        difference = unit - target
        weighted = difference * head
        if ctx.needs_input_grad[0]:
            along_unit = (weighted * unit).sum(1, keepdim=True)
            slope = torch.addcmul(weighted, unit, along_unit, value=-1).mul_(inverse_length)
            ctx.save_for_backward(slope.to(features.dtype))
        return difference.mul_(weighted).sum(1).mean((1, 2))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        (slope,) = ctx.saved_tensors
        scale = gradient[:, None, None, None] * 2 / (slope.shape[2] * slope.shape[3])
        return slope * scale.to(slope.dtype), None, None


class Lpips(nn.Module):
    """Images are (B, 3, H, W) near [0, 1]. VGG computes in `dtype`, all sums in float32."""

    def __init__(
        self, vgg: Mapping[str, Tensor], heads: Sequence[Tensor], dtype: torch.dtype = torch.float32
    ) -> None:
        super().__init__()
        self.dtype = dtype
        self.blocks = nn.ModuleList(
            nn.Sequential(
                *(
                    ConvRelu(vgg[f"features.{i}.weight"], vgg[f"features.{i}.bias"], dtype)
                    for i in b
                )
            )
            for b in BLOCKS
        )
        self.heads = nn.ParameterList(heads).requires_grad_(False)
        self.mean = nn.Buffer(torch.tensor(IMAGENET_MEAN)[:, None, None])
        self.std = nn.Buffer(torch.tensor(IMAGENET_STD)[:, None, None])

    @classmethod
    def load(cls, vgg_file: Path, dtype: torch.dtype = torch.float32) -> "Lpips":
        with safe_open(vgg_file, "pt") as file:
            names = [name for name in file.keys() if name.startswith("features.")]  # noqa: SIM118
            return cls({name: file.get_tensor(name) for name in names}, linear_heads(), dtype)

    def _features(self, image: Tensor) -> list[Tensor]:
        x = ((image - self.mean) / self.std).to(self.dtype, memory_format=torch.channels_last)
        features = []
        for depth, block in enumerate(self.blocks):
            x = block(F.max_pool2d(x, 2) if depth else x)
            features.append(x)
        return features

    @torch.no_grad()
    def embed(self, target: Tensor) -> list[Tensor]:
        return [(f * _inverse_length(f)).to(self.dtype) for f in self._features(target)]

    def forward(self, image: Tensor, embedded: Sequence[Tensor]) -> Tensor:
        """Each image's distance (B,) to an embedded target."""
        layers = zip(self._features(image), embedded, self.heads, strict=True)
        return torch.stack([LayerDistance.apply(*layer) for layer in layers]).sum(0)


def linear_heads() -> list[Tensor]:
    """The calibrated weights that ship in the `lpips` package, which is slow to import."""
    spec = find_spec("lpips")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("LPIPS needs the weights in the package `lpips`.")
    path = Path(spec.origin).parent / "weights" / "v0.1" / "vgg.pth"
    saved = read_tensors(path)
    return [saved[f"lin{i}.model.1.weight"] for i in range(len(BLOCKS))]
