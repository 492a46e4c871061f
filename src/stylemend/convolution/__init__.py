"""The networks' convolutions, each done the fastest way for its device, precision and shape."""

from importlib.util import find_spec

import torch
from torch import Tensor

from stylemend.convolution import ordinary
from stylemend.convolution.operators import Winograd
from stylemend.convolution.packed import Packed

# The gains are measured on these processors. Wider vectors make the ordinary convolution faster.
HAS_ONLY_AVX2 = torch.backends.cpu.get_cpu_capability() == "AVX2" and bool(find_spec("numba"))
# Below these, moving to and from Winograd's points costs more than it saves.
MIN_PIXELS, MIN_CHANNELS, MIN_CHANNELS_UPSAMPLING = 128, 64, 128
MIN_CHANNELS_LEARNING = 32  # a weight's ordinary gradient takes up to six times its convolution


def is_tuned_for(device: torch.device, dtype: torch.dtype) -> bool:
    return HAS_ONLY_AVX2 and device.type == "cpu" and dtype == torch.float32


def convolve(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    blur: Tensor | None = None,
    frozen: bool = False,
) -> Tensor:
    """`x` (B, I, H, W) with `weight` (O, I, k, k), padded with zeros so as to keep its size.

    With a symmetric 4x4 `blur`, it doubles the size instead: a transposed 3x3 convolution, then
    that filter, with no bias. A `frozen` weight serves many calls, and so is prepared only once.
    """
    assert bias is None or blur is None
    if is_tuned_for(x.device, x.dtype):
        # A user's method may train our networks.
        frozen = (
            frozen and not weight.requires_grad and not (bias is not None and bias.requires_grad)
        )
        if _repays_winograd(x, weight, upsamples=blur is not None):
            y = Winograd.apply(x, weight, blur, frozen)
            return y if bias is None else y.add_(bias[:, None, None])
        if frozen and blur is None and (weight.shape[-1] == 1 or x[0, 0].numel() < MIN_PIXELS):
            return Packed.apply(x, weight, bias, False)
    return ordinary.convolve(x, weight, bias, blur)


def _repays_winograd(x: Tensor, weight: Tensor, upsamples: bool) -> bool:
    batch, inputs, height, width = x.shape
    channels = MIN_CHANNELS_UPSAMPLING if upsamples else MIN_CHANNELS
    return (
        weight.shape[-1] == 3
        and min(inputs, len(weight))
        >= (MIN_CHANNELS_LEARNING if weight.requires_grad else channels)
        and batch * height * width >= MIN_PIXELS
        and height % 2 == width % 2 == 0
    )
