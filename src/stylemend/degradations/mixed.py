"""GFPGAN's recipe (Wang et al., 2021): blur, shrinking, noise and JPEG, then enlarging back."""

from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from stylemend.degradations.base import Degradation, Parameters
from stylemend.degradations.blur import gaussian_matrix
from stylemend.degradations.evidence import Evidence
from stylemend.degradations.inverse import most_likely
from stylemend.degradations.jpeg import Jpeg
from stylemend.degradations.noise import soft_clamp
from stylemend.images import to_bytes
from stylemend.tensors import Draws, to_batch

RECIPE_SIDE, KERNEL_SIZE = 512, 41
JPEG_BLOCK = 16


@dataclass(frozen=True)
class Mixed(Degradation):
    """Each strength is drawn for each image. The blur scales with the resolution."""

    can_be_recorded = False  # each image shrinks to a size of its own

    def draw(self, resolution: int, rng: np.random.Generator) -> Parameters:
        return {
            "blur": rng.uniform(0.1, 10) * resolution / RECIPE_SIDE,
            "side": int(resolution // rng.uniform(1, 8)),
            "noise": rng.uniform(0, 20) / 255,
            "quality": int(rng.integers(60, 101)),
        }

    def apply(self, image: np.ndarray, drawn: Parameters, rng: np.random.Generator) -> np.ndarray:
        shrink, enlarge = _matrices(len(image), drawn["blur"], drawn["side"], torch.device("cpu"))
        small = _along_both(shrink, to_batch([image])[0]).permute(1, 2, 0).numpy()
        noisy = to_bytes(small + rng.normal(0, drawn["noise"], small.shape))
        compressed = to_batch([Jpeg(drawn["quality"]).apply(noisy, {}, rng)])[0]
        return to_bytes(_along_both(enlarge, compressed).permute(1, 2, 0).numpy())

    def model(self, x: Tensor, drawn: Parameters, draws: Draws) -> Tensor:
        noise, images = draws.normal(*x.shape[1:]), []
        for i, (shrink, enlarge) in enumerate(self._each_images_matrices(x, drawn)):
            small = _spoiled(_along_both(shrink, x[i : i + 1]), noise[i], drawn, i)
            images.append(_along_both(enlarge, small))
        return torch.cat(images)

    def expected(self, x: Tensor, drawn: Parameters) -> Tensor:
        pairs = zip(x.split(1), self._each_images_matrices(x, drawn), strict=True)
        return torch.cat([_along_both(up, _along_both(down, image)) for image, (down, up) in pairs])

    def undo(self, evidence: Evidence, guess: Tensor, drawn: Parameters) -> Evidence:
        """Enlarging lost nothing, and before it the noise was about white, so go back to there."""
        seen, images = evidence.fuse(self.expected(guess, drawn)), []
        noise = Draws([0], guess.device).normal(*guess.shape[1:])[0]
        for i, (shrink, enlarge) in enumerate(self._each_images_matrices(guess, drawn)):
            small = _along_both(torch.linalg.pinv(enlarge), seen[i : i + 1])
            clean = _along_both(shrink, guess[i : i + 1])
            variance = (_spoiled(clean, noise, drawn, i) - clean).square().mean().expand_as(small)
            of_small = Evidence(small, torch.ones_like(small[:, :1]), variance)
            images.append(most_likely(partial(_along_both, shrink), of_small, guess[i : i + 1]))
        return Evidence.exact(torch.cat(images))

    def _each_images_matrices(self, x: Tensor, drawn: Parameters) -> list[tuple[Tensor, Tensor]]:
        pairs = zip(drawn["blur"].flatten().tolist(), drawn["side"].flatten().tolist(), strict=True)
        return [_matrices(x.shape[-1], blur, side, x.device) for blur, side in pairs]


def _along_both(matrix: Tensor, x: Tensor) -> Tensor:
    return matrix @ x @ matrix.T


def _spoiled(small: Tensor, normal: Tensor, drawn: Parameters, i: int) -> Tensor:
    """The model of the noise and the JPEG of the batch's image `i`."""
    side = small.shape[-1]
    noisy = soft_clamp(small + drawn["noise"][i] * normal[:, :side, :side])
    padded = F.pad(noisy, [0, -side % JPEG_BLOCK] * 2, "replicate")
    return Jpeg(int(drawn["quality"][i])).noise_free(padded, {})[..., :side, :side]


@lru_cache(32)
@torch.inference_mode(False)  # what is kept may later be needed for a gradient
def _matrices(side: int, blur: float, small: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Along one axis: blurring and shrinking, and enlarging. Neither resize is antialiased."""
    shrink, enlarge = (
        F.interpolate(torch.eye(a)[None], b, mode="linear")[0].T
        for a, b in ((side, small), (small, side))
    )
    shrink = shrink @ gaussian_matrix(side, blur, KERNEL_SIZE * side // RECIPE_SIDE | 1)
    return (shrink * (shrink > 1e-12)).to(device), enlarge.to(device)
