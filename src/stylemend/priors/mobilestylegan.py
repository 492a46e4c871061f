"""MobileStyleGAN (Belousov, 2021), a small FFHQ generator, read from its author's wheel."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from zipfile import ZipFile

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from stylemend.convolution import convolve
from stylemend.priors.base import Affine, Prior, channels_last, displaced, frozen, modulated
from stylemend.priors.openvino import Node, read_graph

MEAN_W_SAMPLES = 4096


def inverse_haar(x: Tensor) -> Tensor:
    """(B, 4C, H, W) to (B, C, 2H, 2W). The low bands come first, then each channel's three."""
    x = x.permute(0, 2, 3, 1)
    low, details = x.split([x.shape[3] // 4, 3 * x.shape[3] // 4], dim=3)
    a, b, c = details.unflatten(3, (-1, 3)).unbind(4)
    top, bottom, top_step, bottom_step = low + a, low - a, b + c, b - c
    rows = [
        torch.stack([mean + step, mean - step], 3)
        for mean, step in ((top, top_step), (bottom, bottom_step))
    ]
    return (torch.stack(rows, 2) / 2).flatten(3, 4).flatten(1, 2).permute(0, 3, 1, 2)


def _style(product: Node) -> Affine:
    """The affine map of w, with the scalar after it if any, that a Multiply node applies."""
    node, gain = product.inputs[0], torch.ones(1)
    if node.kind == "Multiply":
        node, gain = node.inputs[0], node.constant.flatten()
    bias = node.inputs[0]
    return Affine(bias.inputs[0].constant * gain, bias.constant * gain)


class Upsample(nn.Module):
    rows = 1  # it has no filters, so W++ gives it a single vector

    def __init__(self, product: Node) -> None:
        super().__init__()
        self.affine = _style(product)

    def forward(self, x: Tensor, w: Tensor) -> Tensor:
        return inverse_haar(x * self.affine(w[:, 0])[:, :, None, None].to(x.dtype))


class StyledConv(nn.Module):
    """A modulated convolution, after a depthwise 3x3 in the blocks. There is no demodulation."""

    def __init__(self, node: Node) -> None:
        super().__init__()
        source, after = node.inputs[0], node.following("Add")
        self.rows = len(node.constant)
        self.weight = frozen(channels_last(node.constant))
        self.register_buffer("depthwise", None)
        if source.kind == "GroupConvolution":
            self.depthwise, source = frozen(source.constant[:, 0]), source.inputs[0]
        self.affine = _style(source)
        self.register_buffer("noise", None)
        if after.constant.shape[1] == 1:  # the stored map has its strength folded in
            self.noise_strength = frozen(after.constant.square().mean().sqrt())
            self.noise = frozen(after.constant / self.noise_strength)
            after = after.following("Add")
        self.bias = frozen(after.constant.flatten())

    def _convolve(self, x: Tensor, weight: Tensor) -> Tensor:
        return convolve(x, weight, self.bias.to(x.dtype), frozen=weight is self.weight)

    def forward(self, x: Tensor, w: Tensor, noise: Tensor | None) -> Tensor:
        if self.depthwise is not None:  # commutes with the modulation
            x = F.conv2d(x, self.depthwise.to(x.dtype), padding=1, groups=len(self.depthwise))
        x = modulated(self._convolve, x, self.weight, self.affine(w))
        if noise is None:
            return x
        return F.leaky_relu(x.add_((noise * self.noise_strength).to(x.dtype)), 0.2, inplace=True)


class MobileStyleGan(Prior):
    def __init__(self, wheel: Path) -> None:
        super().__init__()
        with ZipFile(wheel) as archive:
            mapping = read_graph(archive, "random_face/data/MappingNetwork")
            synthesis = read_graph(archive, "random_face/data/SynthesisNetwork")
        self.mapping = nn.ModuleList(
            Affine(node.constant, node.following("Add").constant)
            for node in mapping
            if node.kind == "MatMul"
        )
        z = torch.randn(MEAN_W_SAMPLES, self.z_size, generator=torch.Generator().manual_seed(0))
        self.mean_w = frozen(self.map(z).mean(0))

        convs = [node for node in synthesis if node.kind == "Convolution"]
        self.constant = frozen(_constant_input(convs[0]))
        layers: list[Upsample | StyledConv] = [StyledConv(convs[0])]
        for before, first, second in zip(convs[0::2], convs[1::2], convs[2::2], strict=False):
            activation = before.following("Add").following("Add").following("PReLU")
            upsample = Upsample(activation.following("Multiply"))
            layers += [upsample, StyledConv(first), StyledConv(second)]
        layers.append(StyledConv(convs[-1]))
        self.layers = nn.ModuleList(layers)
        self.rows = tuple(layer.rows for layer in layers)
        self.widths = {4 << i: layer.rows for i, layer in enumerate(layers[:-2:3])}
        self.resolution = 1024
        self.exit: nn.Module | None = None
        self.finer = nn.ModuleList()  # the layers after an early exit

    @staticmethod
    def depth_for(resolution: int) -> int:
        """How many layers it takes to reach features of that side."""
        return 1 + 3 * (resolution.bit_length() - 3)

    def exit_early(self, resolution: int, head: nn.Module) -> None:
        """Skip the finer layers, and let `head` turn the last features into an image."""
        depth = self.depth_for(resolution)
        self.layers, self.finer = self.layers[:depth], self.layers[depth:]
        self.rows, self.resolution, self.exit = self.rows[:depth], resolution, head

    def noise_maps(self) -> list[Tensor]:
        return [m for layer in self.layers if (m := getattr(layer, "noise", None)) is not None]

    def forward(
        self,
        ws: Sequence[Tensor],
        noise: Sequence[Tensor],
        dtype: torch.dtype,
        offsets: Mapping[int, Tensor],
    ) -> Tensor:
        x = self.features(ws, noise, dtype, offsets)
        return inverse_haar(x.float()) if self.exit is None else self.exit(x)

    def in_full(self, latent: Tensor, offsets: Mapping[int, Tensor]) -> Tensor:
        x = self.features(self._per_layer(latent), self.noise_maps(), torch.float32, offsets)
        w = latent.mean(1, keepdim=True)  # the finer layers have no vectors of their own
        for layer in self.finer:
            x = layer(x, w) if isinstance(layer, Upsample) else layer(x, w, layer.noise)
        return inverse_haar(x) / 2 + 0.5

    def features(
        self,
        ws: Sequence[Tensor],
        noise: Sequence[Tensor],
        dtype: torch.dtype,
        offsets: Mapping[int, Tensor],
    ) -> Tensor:
        """The output of the first `len(ws)` layers."""
        x = channels_last(self.constant.to(dtype).expand(len(ws[0]), -1, -1, -1))
        maps = iter(noise)
        for layer, w in zip(self.layers, ws, strict=False):
            if isinstance(layer, Upsample):
                x = layer(displaced(x, offsets), w)
            else:
                x = layer(x, w, None if layer.noise is None else next(maps))
        return x


def _constant_input(first_conv: Node) -> Tensor:
    node = first_conv.inputs[0].inputs[1]
    while node.value is None:  # the graph repeats it over the batch
        node = node.inputs[0]
    return node.value
