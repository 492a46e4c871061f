"""The paper's algorithm run the way its authors run it, as the yardstick for `speed.py`.

One image, float32 with torch's defaults, eager, the `lpips` package on both images at each step,
all 512 rows of every layer in W++, and a wait for the device at each step. The tests check that it
follows the authors' trajectory and does the same amount of arithmetic.
"""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.util import find_spec
from typing import Any

import torch
import torchvision
from torch import Tensor, nn
from torch.nn import functional as F

Saved = Mapping[str, Any]
Distance = Callable[[Tensor, Tensor], Tensor]

LPIPS_SOURCE = "lpips package" if find_spec("lpips") else "restated (lpips is not installed)"


def on_device(saved: Any, device: torch.device) -> Any:
    if isinstance(saved, dict):
        return {name: on_device(value, device) for name, value in saved.items()}
    return saved.to(device) if isinstance(saved, Tensor) else saved


def styles(affine: Saved, w: Tensor) -> Tensor:
    return torch.addmm(affine["bias"], w, (affine["weight"] * affine["weight_gain"]).T)


def blur(x: Tensor, taps: Tensor, padding: list[int]) -> Tensor:
    channels = x.shape[1]
    return F.conv2d(F.pad(x, padding), (4 * taps).repeat(channels, 1, 1, 1), groups=channels)


def layer(saved: Saved, x: Tensor, w: Tensor) -> Tensor:
    """A styled convolution or `torgb`. `w` has one row, or 512 in W++."""
    weight, is_rgb = saved["weight"], "up" not in saved
    style = styles(saved["affine"], w)[: len(weight)] * saved.get("weight_gain", 1)
    styled = weight * style[:, :, None, None]
    if len(w) == 1:
        x = x * style[:, :, None, None]
    else:
        weight = styled
    if saved.get("up") == 2:
        x = F.conv_transpose2d(x, weight.transpose(0, 1), stride=2)
        x = blur(x, saved["resample_filter"], [1, 1, 1, 1])
    else:
        x = F.conv2d(x, weight, padding=weight.shape[-1] // 2)
    if is_rgb:
        x = x + saved["bias"][:, None, None]
    else:
        demodulation = (styled.square().sum((1, 2, 3)) + 1e-8).rsqrt()[:, None, None]
        x = torch.addcmul(saved["noise_const"] * saved["noise_strength"], x, demodulation)
        x = F.leaky_relu(x + saved["bias"][:, None, None], 0.2) * saved["act_gain"]
    return x.clamp(-saved["conv_clamp"], saved["conv_clamp"])


def generate(synthesis: Saved, ws: Sequence[Tensor]) -> Tensor:
    first = synthesis["b4"]
    x = layer(first["conv1"], first["const"][None], ws[0])
    image = layer(first["torgb"], x, ws[1])
    for i, side in enumerate(synthesis["block_resolutions"][1:]):
        block = synthesis[f"b{side}"]
        x = layer(block["conv1"], layer(block["conv0"], x, ws[2 * i + 1]), ws[2 * i + 2])
        spaced = F.pad(image[:, :, :, None, :, None], [0, 1, 0, 0, 0, 1]).reshape(1, 3, side, side)
        image = blur(spaced, block["resample_filter"], [2, 1, 2, 1])
        image = image + layer(block["torgb"], x, ws[2 * i + 3])
    return image / 2 + 0.5


def packaged_lpips(vgg: Saved, heads: Sequence[Tensor], device: torch.device) -> Distance:
    import lpips

    with warnings.catch_warnings(action="ignore"):  # it calls torchvision the deprecated way
        network = lpips.LPIPS(pretrained=False, net="vgg", pnet_rand=True, verbose=False)
    network.requires_grad_(False)
    for name, parameter in network.net.named_parameters():
        parameter.copy_(vgg[f"features.{name.partition('.')[2]}"])
    for linear, head in zip(network.lins, heads, strict=True):
        linear.model[1].weight.copy_(head)
    network.to(device)
    return lambda a, b: network(a, b, normalize=True).sum()


def restated_lpips(vgg: Saved, heads: Sequence[Tensor], device: torch.device) -> Distance:
    """The package's operations, for a CUDA image that does not have it."""
    trunk = torchvision.models.vgg16().features[:30].requires_grad_(False)
    nn.ModuleDict({"features": trunk}).load_state_dict(vgg)
    trunk, heads = trunk.to(device), [head.to(device) for head in heads]
    shift, scale = torch.tensor([[-0.030, -0.088, -0.188], [0.458, 0.448, 0.450]], device=device)

    def features(x: Tensor) -> Iterator[Tensor]:
        x = (2 * x - 1 - shift[:, None, None]) / scale[:, None, None]
        for start, end in ((0, 4), (4, 9), (9, 16), (16, 23), (23, 30)):
            x = trunk[start:end](x)
            yield x / ((x**2).sum(1, keepdim=True).sqrt() + 1e-10)

    def distance(a: Tensor, b: Tensor) -> Tensor:
        pairs = zip(features(a), features(b), heads, strict=True)
        return torch.stack([F.conv2d((x - y) ** 2, head).mean() for x, y, head in pairs]).sum()

    return distance


make_lpips = packaged_lpips if find_spec("lpips") else restated_lpips


def loss(lpips: Distance, a: Tensor, b: Tensor, mask: Tensor | None) -> Tensor:
    total = a.new_zeros(())
    mask = None if mask is None else F.interpolate(mask, b.shape[-1], mode="area")
    for _ in range(6):
        if b.shape[-1] <= 16:
            break
        if mask is None:
            total = total + lpips(a, b)
        else:
            filling = (1 - mask) * (torch.randn_like(a) + 0.5) / 2
            total = total + lpips(a + filling, b + filling)
            mask = F.avg_pool2d(mask, 2)
        a, b = F.avg_pool2d(a, 2), F.avg_pool2d(b, 2)
    return total + 0.1 * (a - b).abs().mean()


def restore(
    generator: Saved,
    lpips: Distance,
    degrade: Callable[[Tensor], Tensor],
    target: Tensor,
    mask: Tensor | None,
    steps: int,
) -> Iterator[float]:
    """Yields the loss after each step of the three phases."""
    synthesis, w = generator["synthesis"], generator["mapping"]["w_avg"]
    layers, latent = 2 * len(synthesis["block_resolutions"]), w[None, None]
    for shape, rate in (((1, 1), 0.08), ((layers, 1), 0.02), ((layers, 512), 0.005)):
        latent = latent.detach().expand(*shape, -1).clone().requires_grad_()
        for _ in range(steps):
            image = generate(synthesis, latent.expand(layers, -1, -1).unbind())
            value = loss(lpips, degrade(image), target, mask)
            gradient = torch.autograd.grad(value, latent)[0]
            with torch.no_grad():
                latent -= rate * (gradient / gradient.norm(dim=-1, keepdim=True)).nan_to_num(0)
            yield value.item()
