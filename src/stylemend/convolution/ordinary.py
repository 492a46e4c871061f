"""Torch's own convolutions, and the filter that follows StyleGAN2's transposed ones."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F


def convolve(x: Tensor, weight: Tensor, bias: Tensor | None, blur: Tensor | None) -> Tensor:
    if blur is None:
        return F.conv2d(x, weight, bias, padding=weight.shape[-1] // 2)
    return Blur.apply(F.conv_transpose2d(x, weight.transpose(0, 1), stride=2), blur)


def _blur(x: Tensor, kernel: Tensor, padding: int) -> Tensor:
    """Filter each channel with the separable 4x4 `kernel`."""
    if x.is_cpu:
        weight = kernel.to(x.dtype).repeat(x.shape[1], 1, 1, 1)
        return F.conv2d(x, weight, padding=padding, groups=x.shape[1])
    # cuDNN's grouped convolution would take most of a step; shifted sums fuse with what follows.
    x, taps = F.pad(x, [padding] * 4), (kernel.sum(0) / kernel.sum().sqrt()).to(x.dtype)
    for axis in (3, 2):
        a, b, c, d = (x.narrow(axis, i, x.shape[axis] - 3) for i in range(4))
        x = (a + d) * taps[0] + (b + c) * taps[1]
    return x


class Blur(torch.autograd.Function):
    """The filter is symmetric, so its gradient is the same filter with wider padding."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, kernel: Tensor) -> Tensor:
        ctx.save_for_backward(kernel)
        return _blur(x, kernel, padding=1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _blur(gradient, ctx.saved_tensors[0], padding=2), None
