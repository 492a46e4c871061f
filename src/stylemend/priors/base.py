"""What the restoration methods need of a generator."""

from collections.abc import Callable, Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from stylemend.errors import InputError


def frozen(values: Tensor) -> nn.Buffer:
    return nn.Buffer(values.detach().float())


def channels_last(weight: Tensor) -> Tensor:
    return weight.contiguous(memory_format=torch.channels_last)


class Affine(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.weight, self.bias = frozen(weight), frozen(bias.flatten())

    def forward(self, w: Tensor) -> Tensor:
        rows = w.reshape(-1, w.shape[-1])
        if w.is_cpu and len(rows) >= 64:  # oneDNN's convolution is 3x MKL's product on AMD cores
            as_image = rows[None, :, None].permute(0, 3, 1, 2)
            out = F.conv2d(as_image, self.weight[:, :, None, None], self.bias).permute(0, 2, 3, 1)
        else:
            out = F.linear(rows, self.weight, self.bias)
        return out.reshape(*w.shape[:-1], -1)


def modulated(
    convolve: Callable[[Tensor, Tensor], Tensor], x: Tensor, weight: Tensor, style: Tensor
) -> Tensor:
    """Convolve with `weight` (O, I, k, k) scaled by `style`: (B, 1, I), or (B, O, I) in W++."""
    if style.shape[1] == 1:  # scaling the input instead lets the batch share its weights
        return convolve(x * style[:, 0, :, None, None].to(x.dtype), weight.to(x.dtype))
    outputs = [
        convolve(image, (weight * rows[:, :, None, None]).to(x.dtype))
        for image, rows in zip(x.split(1), style, strict=True)
    ]
    return outputs[0] if len(outputs) == 1 else torch.cat(outputs)


def displaced(x: Tensor, offsets: Mapping[int, Tensor]) -> Tensor:
    """Features plus the offsets for their side, if any, in units of the features' own size."""
    if x.shape[-1] not in offsets:
        return x
    size = x.detach().float().square().mean((1, 2, 3), keepdim=True).sqrt()
    return x + (offsets[x.shape[-1]] * size).to(x.dtype)


class Prior(nn.Module):
    """A style-based generator with L layers, each styled by latent vectors of length D."""

    resolution: int
    rows: tuple[int, ...]  # for each layer, the number of its filters, and so of its W++ vectors
    widths: dict[int, int]  # for each side, the channels of the features that leave its block
    mapping: nn.ModuleList
    mean_w: Tensor

    def map(self, z: Tensor) -> Tensor:
        """Standard normal z (B, Z) to w (B, D)."""
        w = z * (z.square().mean(1, keepdim=True) + 1e-8).rsqrt()
        for layer in self.mapping:
            w = F.leaky_relu(layer(w), 0.2) * 2**0.5
        return w

    @property
    def z_size(self) -> int:
        return self.get_buffer("mapping.0.weight").shape[1]

    def noise_maps(self) -> list[Tensor]:
        """The stored noise, coarse to fine, each (1, 1, side, side) with unit variance."""
        raise NotImplementedError

    def forward(
        self,
        ws: Sequence[Tensor],
        noise: Sequence[Tensor],
        dtype: torch.dtype,
        offsets: Mapping[int, Tensor],
    ) -> Tensor:
        """Images near [-1, 1] from one (B, 1, D) or (B, rows, D) tensor per layer."""
        raise NotImplementedError

    def synthesize(
        self,
        latent: Tensor,
        noise: Sequence[Tensor] | None = None,
        dtype: torch.dtype = torch.float32,
        offsets: Mapping[int, Tensor] | None = None,
    ) -> Tensor:
        """Float32 images (B, 3, side, side) near [0, 1], unclamped. Layers compute in `dtype`.

        The latent is in W (B, D), W+ (B, L, D), or W++: either (B, L, R, D), or packed as
        (B, sum(rows), D), which leaves out the rows that no filter reads. `noise` replaces the
        stored maps, and `offsets` displace the features of some sides.
        """
        return (
            self(self._per_layer(latent), noise or self.noise_maps(), dtype, offsets or {}) / 2
            + 0.5
        )

    def in_full(self, latent: Tensor, offsets: Mapping[int, Tensor]) -> Tensor:
        """Images of a W+ latent from all of the generator's layers, even if it exits early."""
        return self.synthesize(latent, offsets=offsets)

    def _per_layer(self, latent: Tensor) -> Sequence[Tensor]:
        layers, size, shape = len(self.rows), len(self.mean_w), tuple(latent.shape[1:])
        if shape == (size,):
            return latent[:, None].repeat(1, layers, 1).split(1, dim=1)
        if shape == (layers, size):
            return latent.split(1, dim=1)
        if shape == (sum(self.rows), size):
            return latent.split(list(self.rows), dim=1)
        if len(shape) == 3 and shape[::2] == (layers, size) and shape[1] >= max(self.rows):
            return [latent[:, layer, :rows] for layer, rows in enumerate(self.rows)]
        raise InputError(
            f"A latent of shape {tuple(latent.shape)} does not fit this prior. It takes "
            f"(B, {size}), (B, {layers}, {size}) or (B, {layers}, {max(self.rows)}, {size})."
        )
