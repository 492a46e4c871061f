"""`stylemend.mend`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from stylemend import devices
from stylemend.api.arguments import check_range
from stylemend.degradations.base import Degradation, Parameters, collate
from stylemend.degradations.composition import Composition
from stylemend.degradations.evidence import Evidence
from stylemend.degradations.noise import GaussianNoise
from stylemend.errors import InputError
from stylemend.mender.clues import Damage
from stylemend.mender.file import load_network
from stylemend.restoration.mend import mended
from stylemend.tensors import Draws
from stylemend.weights.register import MEND_NETWORK

SMALLEST_SIDE, MOST_PIXELS = 8, 64_000_000


@dataclass(frozen=True)
class Given(Degradation):
    operator: Callable[[Tensor], Tensor]
    device: torch.device  # where the operator's own tensors are

    def model(self, x: Tensor, drawn: Parameters, draws: Draws) -> Tensor:
        return self.operator(x.to(self.device)).to(x.device)


def mend(
    target: Tensor,
    operator: Callable[[Tensor], Tensor] | None = None,
    noise: float = 0,
    size: Sequence[int] | None = None,
    known: Tensor | None = None,
    network: str | Path | None = None,
) -> Tensor:
    """Find pictures x of `size` (H, W), given `target` = operator(x) + Gaussian `noise`.

    `target` is (B, 3, h, w) in [0, 1], and its device does the work. `known` is (B, 1, h, w), and
    0 where the target means nothing. The operator gets one picture (1, 3, H, W) at a time.
    """
    if (
        not isinstance(target, Tensor)
        or target.ndim != 4
        or target.shape[1] != 3
        or not len(target)
    ):
        raise InputError("`target` should be a tensor of shape (B, 3, h, w).")
    check_range(target, "target")
    height, width = size or target.shape[2:]
    if min(height, width, *target.shape[2:]) < SMALLEST_SIDE or height * width > MOST_PIXELS:
        most = f"{MOST_PIXELS // 10**6} megapixels"
        raise InputError(f"A picture needs {SMALLEST_SIDE} px a side, and can have {most}.")
    if not 0 <= noise <= 1:
        raise InputError(f"`noise` is a deviation on the scale of [0, 1], and cannot be {noise}.")
    known = torch.ones_like(target[:, :1]) if known is None else known
    if known.shape != target[:, :1].shape:
        raise InputError(f"`known` should have shape {tuple(target[:, :1].shape)}.")
    device, stages = target.device, list[Degradation]()
    if operator:
        stages.append(Given(operator, device))
    if noise:
        stages.append(GaussianNoise(noise))
    mender = load_network(Path(network or MEND_NETWORK)).to(device)
    pictures, chain = [], Composition(tuple(stages))
    with devices.repeatable(device), devices.reusing_memory(), torch.inference_mode(False):
        _check_operator(chain, torch.zeros(1, 3, height, width, device=device), target)
        for pixels, where in zip(target.detach().split(1), known.split(1), strict=True):
            seen = Evidence(pixels.float().contiguous(), (where > 0).to(device).float())
            damage = Damage(chain, seen, collate([{}], device), (height, width))
            pictures.append(mended(mender, damage, None, Draws([0], device)).clamp(0, 1))
    return torch.cat(pictures)


@torch.enable_grad()
def _check_operator(chain: Composition, picture: Tensor, target: Tensor) -> None:
    result = chain.noise_free(picture.requires_grad_(), {})
    if result.shape[1:] != target.shape[1:]:
        raise InputError(
            f"The operator turns a picture of shape {tuple(picture.shape[1:])} into "
            f"{tuple(result.shape[1:])}, but the target has {tuple(target.shape[1:])}. Set `size`."
        )
    if not result.requires_grad:
        raise InputError("The operator must be differentiable by torch.")
