"""The networks' 3x3 convolutions, each by the fastest way for its device, precision and shape."""

from importlib.util import find_spec

import torch
from torch import Tensor
from torch.nn import functional as F

from stylemend.convolution.blur import Blur
from stylemend.convolution.operators import Winograd

# Below these, moving to and from Winograd's points costs more than it saves.
MIN_PIXELS, MIN_CHANNELS, MIN_CHANNELS_UPSAMPLING = 128, 64, 128
MIN_CHANNELS_LEARNING = 32  # a weight's ordinary gradient takes up to six times its convolution
# Its gain is measured on these processors. Wider vectors make the ordinary convolution faster.
WINOGRAD_PAYS = torch.backends.cpu.get_cpu_capability() == "AVX2" and bool(find_spec("numba"))


def convolve(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    blur: Tensor | None = None,
    frozen: bool = False,
) -> Tensor:
    """`x` (B, I, H, W) with `weight` (O, I, 3, 3), padded with zeros so as to keep its size.

    With a symmetric 4x4 `blur`, it doubles the size instead: a transposed convolution, then that
    filter. `frozen` promises that the weight never changes, so that it is prepared only once.
    """
    batch, inputs, height, width = x.shape
    channels = MIN_CHANNELS if blur is None else MIN_CHANNELS_UPSAMPLING
    if weight.requires_grad:
        channels = MIN_CHANNELS_LEARNING
    if (
        WINOGRAD_PAYS
        and x.is_cpu
        and x.dtype == torch.float32
        and min(inputs, len(weight)) >= channels
        and batch * height * width >= MIN_PIXELS
        and height % 2 == width % 2 == 0
    ):
        y = Winograd.apply(x, weight, blur, frozen)
        return y if bias is None else y.add_(bias[:, None, None])
    if blur is None:
        return F.conv2d(x, weight, bias, padding=1)
    y = Blur.apply(F.conv_transpose2d(x, weight.transpose(0, 1), stride=2), blur)
    return y if bias is None else y.add_(bias[:, None, None])
