"""Full-size networks with random weights, in the real file formats. They cost what real ones do."""

import pickle
import sys
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor

from stylemend.metrics.lpips import BLOCKS

WIDTH = 512


def _reconstruct_persistent_obj(saved: dict[str, Any]) -> None:
    """Only its name is used: NVIDIA's format stores each module as a call of it."""


_reconstruct_persistent_obj.__module__ = "torch_utils.persistence"


class Module(dict[str, Any]):
    def __reduce__(self) -> Any:
        tensors = {k: v for k, v in self.items() if isinstance(v, Tensor)}
        children = {k: v for k, v in self.items() if isinstance(v, Module)}
        state = {k: v for k, v in self.items() if k not in tensors and k not in children}
        state |= {"_parameters": tensors, "_buffers": {}, "_modules": children}
        saved = {"class_name": "Module", "module_src": "raise SystemExit", "state": state}
        return _reconstruct_persistent_obj, (saved,)


def stylegan2(resolution: int) -> Module:
    """A generator as wide as NVIDIA's for that size: channel base 32768 from 512 px, else half."""
    rng, base = torch.Generator().manual_seed(0), 32768 if resolution >= 512 else 16384
    taps = torch.tensor([1.0, 3.0, 3.0, 1.0]) / 8

    def normal(*shape: int) -> Tensor:
        return torch.randn(shape, generator=rng)

    def linear(outputs: int, bias: float) -> Module:
        weight, biases = normal(outputs, WIDTH), torch.full((outputs,), bias)
        return Module(weight=weight, bias=biases, weight_gain=WIDTH**-0.5, bias_gain=1)

    def layer(inputs: int, outputs: int, kernel: int, **more: Any) -> Module:
        weight, bias = normal(outputs, inputs, kernel, kernel), normal(outputs) / 10
        return Module(weight=weight, bias=bias, affine=linear(inputs, 1.0), conv_clamp=256, **more)

    def conv(inputs: int, outputs: int, side: int, up: int) -> Module:
        noise = {"noise_const": normal(side, side), "noise_strength": torch.tensor(0.1)}
        shape = {"resolution": side, "up": up, "resample_filter": taps.outer(taps)}
        return layer(inputs, outputs, 3, act_gain=2**0.5, **noise, **shape)

    sides = [2**i for i in range(2, resolution.bit_length())]
    synthesis = Module(block_resolutions=sides)
    for side in sides:
        before, width = min(2 * base // side, WIDTH), min(base // side, WIDTH)
        first = (
            {"const": normal(width, 4, 4)} if side == 4 else {"conv0": conv(before, width, side, 2)}
        )
        synthesis[f"b{side}"] = Module(
            first,
            conv1=conv(width, width, side, 1),
            torgb=layer(width, 3, 1, weight_gain=0.1 * width**-0.5),
            architecture="skip",
            resample_filter=taps.outer(taps),
        )
    layers = {f"fc{i}": linear(WIDTH, 0.0) for i in range(8)}
    mapping = Module(layers, num_layers=8, w_avg=normal(WIDTH) / 2)
    return Module(mapping=mapping, synthesis=synthesis, c_dim=0, img_channels=3)


def write_checkpoint(path: Path, content: Any) -> None:
    persistence = ModuleType("torch_utils.persistence")
    vars(persistence)["_reconstruct_persistent_obj"] = _reconstruct_persistent_obj
    names = {"torch_utils": ModuleType("torch_utils"), "torch_utils.persistence": persistence}
    with patch.dict(sys.modules, names), path.open("wb") as file:
        pickle.dump(content, file)


def vgg16() -> tuple[dict[str, Tensor], list[Tensor]]:
    """VGG's convolutions, and LPIPS's linear heads."""
    rng, weights, heads, inputs = torch.Generator().manual_seed(0), {}, [], 3
    for block, width in zip(BLOCKS, (64, 128, 256, 512, 512), strict=True):
        for i in block:
            kernel = torch.randn(width, inputs, 3, 3, generator=rng) * (2 / (9 * inputs)) ** 0.5
            weights |= {f"features.{i}.weight": kernel, f"features.{i}.bias": torch.zeros(width)}
            inputs = width
        heads.append(torch.rand(1, width, 1, 1, generator=rng))
    return weights, heads
