"""A frozen convolution whose weight is laid out for oneDNN once, and not at each call.

On a small image that takes longer than the convolution does. For a 1x1 filter on one thread, torch
would not use oneDNN at all.
"""

from typing import Any

import torch
from torch import Tensor

from stylemend.convolution.prepared import prepared

torch.library.define(
    "stylemend::packed", "(Tensor x, Tensor weight, Tensor? bias, bool back) -> Tensor"
)


@torch.library.impl("stylemend::packed", "cpu")
def _convolve(x: Tensor, weight: Tensor, bias: Tensor | None, back: bool) -> Tensor:
    """`back` gives the input's gradient, which is the same convolution with the weight flipped."""
    geometry = [weight.shape[-1] // 2] * 2, [1, 1], [1, 1], 1  # padding, stride, dilation, groups

    def pack() -> Tensor:
        filters = weight.transpose(0, 1).flip(2, 3) if back else weight
        return torch.ops.mkldnn._reorder_convolution_weight(filters, *geometry, x.shape)

    # The layout depends on the size of the work, and one made for another is very slow.
    filters = prepared(weight, (back, x.shape, torch.get_num_threads()), pack)
    x = x.contiguous(memory_format=torch.channels_last)
    y = torch.ops.mkldnn._convolution_pointwise(x, filters, bias, *geometry, "none", [], "")
    return y.contiguous(memory_format=torch.channels_last)


@torch.library.register_fake("stylemend::packed")
def _like_output(x: Tensor, weight: Tensor, bias: Tensor | None, back: bool) -> Tensor:
    shape = (len(x), weight.shape[int(back)], *x.shape[2:])
    return torch.empty(shape, dtype=x.dtype, device=x.device, memory_format=torch.channels_last)


class Packed(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, back: bool) -> Tensor:
        ctx.back = back
        ctx.save_for_backward(weight)
        return torch.ops.stylemend.packed(x, weight, bias, back)

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor, None, None, None]:
        # Only a gradient that is differentiated again needs to be recorded.
        convolve = Packed.apply if torch.is_grad_enabled() else torch.ops.stylemend.packed
        return convolve(dy, ctx.saved_tensors[0], None, not ctx.back), None, None, None
