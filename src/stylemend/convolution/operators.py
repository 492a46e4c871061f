"""Winograd's convolution as torch operators, which autograd and `torch.compile` can work with."""

from typing import Any

import torch
from torch import Tensor

from stylemend.convolution import ordinary

# `torch.library.custom_op` is shorter, but its first call spends seconds importing the compiler.
torch.library.define(
    "stylemend::winograd", "(Tensor x, Tensor weight, Tensor? blur, bool frozen) -> Tensor"
)
torch.library.define(
    "stylemend::winograd_gradients",
    "(Tensor dy, Tensor? x, Tensor weight, Tensor? blur, bool frozen) -> Tensor[]",
)


@torch.library.impl("stylemend::winograd", "cpu")
def _convolve(x: Tensor, weight: Tensor, blur: Tensor | None, frozen: bool) -> Tensor:
    from stylemend.convolution import winograd  # Numba is slow to import, and a GPU never needs it

    y = _like_output(x, weight, blur, frozen).zero_()
    winograd.convolve(_pixels(x), weight, _taps(blur), frozen, _pixels(y))
    return y


@torch.library.impl("stylemend::winograd_gradients", "cpu")
def _gradients(
    dy: Tensor, x: Tensor | None, weight: Tensor, blur: Tensor | None, frozen: bool
) -> list[Tensor]:
    from stylemend.convolution import winograd

    dx, *dweight = _like_gradients(dy, x, weight, blur, frozen)
    inputs = None if x is None else _pixels(x)
    found = winograd.gradients(
        _pixels(dy), inputs, weight, _taps(blur), frozen, _pixels(dx.zero_())
    )
    return [dx, *(each.copy_(found) for each in dweight)]


@torch.library.register_fake("stylemend::winograd")
def _like_output(x: Tensor, weight: Tensor, blur: Tensor | None, frozen: bool) -> Tensor:
    return _images(x, len(weight), 1 if blur is None else 2)


@torch.library.register_fake("stylemend::winograd_gradients")
def _like_gradients(
    dy: Tensor, x: Tensor | None, weight: Tensor, blur: Tensor | None, frozen: bool
) -> list[Tensor]:
    dx = _images(dy, weight.shape[1], 1 if blur is None else 0.5)
    return [dx] if x is None else [dx, torch.empty_like(weight)]


def _images(like: Tensor, channels: int, scale: float) -> Tensor:
    shape = (len(like), channels, int(scale * like.shape[2]), int(scale * like.shape[3]))
    return torch.empty(
        shape, dtype=like.dtype, device=like.device, memory_format=torch.channels_last
    )


def _pixels(images: Tensor) -> Tensor:
    return images.detach().permute(0, 2, 3, 1).contiguous()


def _taps(blur: Tensor | None) -> tuple[float, ...] | None:
    return None if blur is None else tuple((blur.sum(0) / blur.sum().sqrt()).tolist())


class Winograd(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, blur: Tensor | None, frozen: bool) -> Tensor:
        ctx.frozen = frozen
        ctx.save_for_backward(x if ctx.needs_input_grad[1] else None, weight, blur)
        return torch.ops.stylemend.winograd(x, weight, blur, frozen)

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor, Tensor | None, None, None]:
        x, weight, blur = ctx.saved_tensors
        if torch.is_grad_enabled():  # it will be differentiated again, which torch's own can be
            at = _like_gradients(dy, None, weight, blur, False)[0].zero_() if x is None else x
            at = at if at.requires_grad else at.detach().requires_grad_()
            y = ordinary.convolve(at, weight, None, blur)
            found = torch.autograd.grad(
                y, [at] if x is None else [at, weight], dy, create_graph=True
            )
        else:
            found = torch.ops.stylemend.winograd_gradients(dy, x, weight, blur, ctx.frozen)
        return found[0], None if x is None else found[1], None, None
