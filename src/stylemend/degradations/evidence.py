"""What a target says about an image, and how to weigh that against a guess of the image."""

from dataclasses import dataclass
from itertools import product

import torch
from torch import Tensor
from torch.nn import functional as F

from stylemend.degradations.transforms import block_dct, inverse_block_dct, mix_channels

# Orthonormal, so noise keeps its variance: brightness, then two colour differences.
OPPONENT = tuple(
    tuple(value / sum(v * v for v in row) ** 0.5 for value in row)
    for row in ((1, 1, 1), (1, 0, -1), (1, -2, 1))
)
OPPONENT_INVERSE = tuple(zip(*OPPONENT, strict=True))
# An error counts once its energy is this many times the noise's. That is two deviations, which
# noise alone passes one time in twenty.
THRESHOLD = 4
# The share of the energy in a guess's detail that is taken to be wrong. No theory gives it: it was
# tuned on the nine tuning faces of docs/method.md.
DOUBT = 0.3
# Sixteen of the 64 positions of a block grid, spread evenly.
SHIFTS = [(y + x // 2 % 2, x + y // 2 % 2) for y, x in product(range(0, 8, 2), repeat=2)]


@dataclass(frozen=True)
class Evidence:
    image: Tensor  # (B, 3, H, W)
    known: Tensor  # (B, 1, H, W), 0 where `image` means nothing
    variance: Tensor | None = None  # of the noise on each value

    @classmethod
    def exact(cls, image: Tensor) -> "Evidence":
        return cls(image, torch.ones_like(image[:, :1]))

    def fuse(self, guess: Tensor) -> Tensor:
        """The guess, corrected by as much of its error as stands out from the noise."""
        error = fill(self.image - guess, self.known)
        if self.variance is None:
            return guess + error
        # Filling copies noise from the known pixels, so fewer of them means more of it.
        variance = self.variance.mean(1, keepdim=True) / local_mean(self.known, None, 4).clamp(
            min=0.1
        )
        error = _denoise(
            mix_channels(error, OPPONENT), mix_channels(guess, OPPONENT), variance, levels=2
        )
        return guess + mix_channels(error, OPPONENT_INVERSE)


def local_mean(x: Tensor, weight: Tensor | None, radius: int) -> Tensor:
    if weight is not None:
        return local_mean(x * weight, None, radius) / local_mean(weight, None, radius).clamp(
            min=1e-6
        )
    return F.avg_pool2d(x, 2 * radius + 1, 1, radius, count_include_pad=False)


def fill(x: Tensor, known: Tensor) -> Tensor:
    """Continue the known pixels smoothly into the others, from coarse to fine, leaving no seam."""
    if max(x.shape[2:]) == 1:
        return x * known
    share = F.avg_pool2d(known, 2, ceil_mode=True)
    coarse = F.avg_pool2d(x * known, 2, ceil_mode=True) / share.clamp(min=1e-6)
    filled = F.interpolate(fill(coarse, (2 * share).clamp(max=1)), x.shape[2:], mode="bilinear")
    for _ in range(8):
        filled = local_mean(filled.lerp(x, known), None, 1)
    return filled.lerp(x, known)


def _denoise(error: Tensor, guess: Tensor, variance: Tensor, levels: int) -> Tensor:
    """Blocks of 8 px cannot see wider blotches, so a half-size copy settles the coarse part."""
    result = shrink(error, guess, variance)
    if not levels or min(error.shape[2:]) < 32:
        return result
    error, guess, variance, have = (F.avg_pool2d(x, 2) for x in (error, guess, variance, result))
    coarse = _denoise(error, guess, variance / 4, levels - 1)
    change = local_mean(coarse - have, None, 1)
    return result + F.interpolate(change, result.shape[2:], mode="bilinear")


def shrink(error: Tensor, guess: Tensor, variance: Tensor) -> Tensor:
    """Wiener-filter a guess's noisy error, in overlapping 8x8 DCT blocks.

    Each coefficient is scaled by E / (E + variance), where E is the energy that the true error is
    expected to have there. The two passes are those of BM3D (Dabov et al., 2007), without its block
    matching. The noise's `variance` is per pixel, or (64,) per frequency.
    """
    height, width = error.shape[2:]
    padding = (8, 8 + -width % 8, 8, 8 + -height % 8)

    def padded(x: Tensor) -> Tensor:
        return F.pad(x, padding, mode="reflect" if min(height, width) > 15 else "replicate")

    error, guess = padded(error), padded(guess)
    variance = padded(variance) if variance.ndim > 1 else variance
    # First take E from the noisy error itself. Then take it from that pass's cleaner result.
    pilot = _wiener_pass(error, guess, variance, None)
    return _wiener_pass(error, guess, variance, pilot)[..., 8 : 8 + height, 8 : 8 + width]


def _wiener_pass(error: Tensor, guess: Tensor, variance: Tensor, pilot: Tensor | None) -> Tensor:
    total, weights = torch.zeros_like(error), torch.zeros_like(error)
    for y, x in SHIFTS:
        # Transform the blocks of one grid.
        area = (..., slice(y, y - 8), slice(x, x - 8))
        noise = F.avg_pool2d(variance[area], 8)[..., None] if variance.ndim > 1 else variance
        seen, detail = block_dct(error[area]), block_dct(guess[area])
        detail[..., 0] = 0
        # Expect an error where one stands out from the noise, and where the guess has detail.
        if pilot is None:
            energy = (seen.square() - THRESHOLD * noise).relu()
        else:
            energy = block_dct(pilot[area]).square()
        energy = energy + DOUBT * detail.square()
        # Keep the Wiener share of each coefficient.
        gain = energy / (energy + noise + 1e-12)
        # Average over the grids. A block that keeps less lets less noise through, and counts more.
        weight = 1 / (1 + gain.square().sum(-1, keepdim=True))
        total[area] += inverse_block_dct(seen * gain * weight)
        weights[area] += F.interpolate(weight[..., 0], scale_factor=8.0)
    return total / weights.clamp(min=1e-12)
