"""StyleGAN2-ADA (Karras et al., 2020) at any size, built from a checkpoint's tensors."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from stylemend.convolution import convolve, is_tuned_for
from stylemend.priors.base import Affine, Prior, channels_last, displaced, frozen, modulated

Saved = dict[str, Any]


def _affine(saved: Saved, gain: float = 1.0) -> Affine:
    weight, bias = saved["weight"] * saved["weight_gain"], saved["bias"] * saved["bias_gain"]
    return Affine(weight * gain, bias * gain)


def _clamp(x: Tensor, limit: float | None) -> Tensor:
    return x if limit is None else F.hardtanh(x, -limit, limit)


class StyledConv(nn.Module):
    """A demodulated 3x3 convolution, which may double the side, then noise, bias, leaky ReLU."""

    def __init__(self, saved: Saved) -> None:
        super().__init__()
        weight = saved["weight"]
        self.affine = _affine(saved["affine"])
        self.limit = saved["conv_clamp"]
        self.energy = frozen(weight.square().sum((2, 3)))
        if saved["up"] == 2:  # laid out for the transposed convolution
            self.weight = frozen(channels_last(weight.transpose(0, 1)).transpose(0, 1))
            self.blur = frozen(4 * saved["resample_filter"])
        else:
            self.weight = frozen(channels_last(weight))
            self.register_buffer("blur", None)
        # Leaky ReLU commutes with its gain, so the gain moves into the terms before it.
        self.gain = saved["act_gain"]
        self.bias = frozen(saved["bias"][:, None, None] * self.gain)
        side = saved["resolution"]
        self.noise = frozen(saved.get("noise_const", torch.zeros(side, side))[None, None])
        self.noise_strength = frozen(saved.get("noise_strength", torch.zeros(())) * self.gain)

    def _convolve(self, x: Tensor, weight: Tensor) -> Tensor:
        return convolve(x, weight, blur=self.blur, frozen=weight is self.weight)

    def forward(self, x: Tensor, w: Tensor, noise: Tensor) -> Tensor:
        style = self.affine(w[:, : len(self.weight)])
        x = modulated(self._convolve, x, self.weight, style)
        scale = ((style.square() * self.energy).sum(2) + 1e-8).rsqrt() * self.gain
        x = torch.addcmul(self.bias.to(x.dtype), x, scale[:, :, None, None].to(x.dtype))
        x = x.add_((noise * self.noise_strength).to(x.dtype))
        return _clamp(F.leaky_relu(x, 0.2, inplace=True), self.limit)


class ToRgb(nn.Module):
    """Adds a layer's contribution to the upsampled image so far."""

    def __init__(self, block: Saved) -> None:
        super().__init__()
        saved = block["torgb"]
        self.affine = _affine(saved["affine"], saved["weight_gain"])
        self.weight, self.bias = frozen(saved["weight"]), frozen(saved["bias"][:, None, None])
        self.limit = saved["conv_clamp"]
        self.blur = frozen((4 * block["resample_filter"]).repeat(3, 1, 1, 1))

    def forward(self, x: Tensor, w: Tensor, image: Tensor | None) -> Tensor:
        style = self.affine(w[:, :3])
        if is_tuned_for(x.device, x.dtype):  # three filters are quicker to scale than every pixel
            style = style.expand(-1, 3, -1)
        rgb = modulated(F.conv2d, x, self.weight, style)
        rgb = _clamp(rgb.float() + self.bias, self.limit)
        if image is None:
            return rgb
        return rgb + F.conv_transpose2d(image, self.blur, stride=2, padding=1, groups=3)


class StyleGan2(Prior):
    def __init__(self, saved: Saved) -> None:
        super().__init__()
        mapping, synthesis = saved["mapping"], saved["synthesis"]
        blocks = [synthesis[f"b{side}"] for side in synthesis["block_resolutions"]]
        convs = [StyledConv(b[name]) for b in blocks for name in ("conv0", "conv1") if name in b]
        self.resolution = synthesis["block_resolutions"][-1]
        self.mapping = nn.ModuleList(
            _affine(mapping[f"fc{i}"]) for i in range(mapping["num_layers"])
        )
        self.mean_w = frozen(mapping["w_avg"])
        self.constant = frozen(blocks[0]["const"][None])
        self.convs = nn.ModuleList(convs)
        self.to_rgbs = nn.ModuleList(map(ToRgb, blocks))
        self.widths = {4 << i: len(conv.weight) for i, conv in enumerate(convs[::2])}
        # Each `to_rgb` shares its latent with the next convolution; only the last has its own.
        self.rows = (*(max(3, len(conv.weight)) for conv in convs), 3)

    def noise_maps(self) -> list[Tensor]:
        return [conv.get_buffer("noise") for conv in self.convs]

    def forward(
        self,
        ws: Sequence[Tensor],
        noise: Sequence[Tensor],
        dtype: torch.dtype,
        offsets: Mapping[int, Tensor],
    ) -> Tensor:
        x = channels_last(self.constant.to(dtype).expand(len(ws[0]), -1, -1, -1))
        image = None
        for i, conv in enumerate(self.convs):
            x = conv(x, ws[i], noise[i])
            if i % 2 == 0:
                x = displaced(x, offsets)
                image = self.to_rgbs[i // 2](x, ws[i + 1], image)
        assert image is not None
        return image
