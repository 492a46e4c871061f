"""U: a smaller image."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from stylemend.degradations.base import Degradation, Parameters
from stylemend.degradations.blur import Separable
from stylemend.degradations.evidence import Evidence
from stylemend.degradations.transforms import dct, inverse_dct
from stylemend.images import resize
from stylemend.tensors import Draws

FILTERS = ("bilinear", "bicubic", "lanczos")
# The share that is kept of detail which the prior made up, and the target cannot confirm. No theory
# gives it: it was tuned on the nine tuning faces of docs/method.md.
TRUST = 0.75


def resize_matrix(side: int, new_side: int, name: str) -> Tensor:
    """One of Pillow's filters along one axis, (new_side, side)."""
    identity = Image.fromarray(np.eye(side, dtype=np.float32))
    return torch.tensor(
        np.asarray(identity.resize((side, new_side), Image.Resampling[name.upper()]))
    )


def smoothest_inverse(matrix: Tensor, factor: float, ridge: float) -> Tensor:
    """Maps samples to the smooth signal that `matrix` would turn into them."""
    places, matrix = torch.arange(matrix.shape[1]), matrix.double()
    covariance = matrix @ torch.exp(-(places[:, None] - places).abs() / (2 * factor)).double()
    seen = covariance @ matrix.T + ridge * torch.eye(len(matrix))
    return torch.linalg.solve(seen, covariance).T.float()


class Resampling(Degradation):
    """Any loss of resolution that is one matrix applied along both axes."""

    def matrices(self, x: Tensor, drawn: Parameters) -> tuple[Tensor, Tensor]:
        """That matrix and its smoothest inverse."""
        raise NotImplementedError

    def expected(self, x: Tensor, drawn: Parameters) -> Tensor:
        reduce, _ = self.matrices(x, drawn)
        return reduce @ x @ reduce.mT

    def simulate(self, x: Tensor, drawn: Parameters, draws: Draws) -> Tensor:
        return self.expected(x, drawn)

    def undo(self, evidence: Evidence, guess: Tensor, drawn: Parameters) -> Evidence:
        """Back-project: the smoothest image that gives the evidence, plus the guess's detail."""
        small, (_, lift) = self.expected(guess, drawn), self.matrices(guess, drawn)
        missing = evidence.fuse(small) - TRUST * small
        return Evidence.exact(TRUST * guess + lift @ missing @ lift.mT)


@dataclass(frozen=True)
class Downsampling(Resampling):
    """Pillow's resize with a filter drawn per image, which the paper models as average pooling."""

    factor: int

    def draw(self, resolution: int, rng: np.random.Generator) -> Parameters:
        return {"filter": FILTERS[rng.integers(len(FILTERS))]}

    def apply(self, image: np.ndarray, drawn: Parameters, rng: np.random.Generator) -> np.ndarray:
        return resize(image, len(image) // self.factor, Image.Resampling[drawn["filter"].upper()])

    def model(self, x: Tensor, drawn: Parameters, draws: Draws) -> Tensor:
        return F.avg_pool2d(x, self.factor)

    def matrices(self, x: Tensor, drawn: Parameters) -> tuple[Tensor, Tensor]:
        pairs = [_matrices(name, x.shape[-1], self.factor, x.device) for name in drawn["filter"]]
        reduce, lift = (torch.stack(each)[:, None] for each in zip(*pairs, strict=True))
        return reduce, lift


@dataclass(frozen=True)
class Resize(Separable):
    """Pillow's antialiased resize with one filter, which every method is told exactly."""

    factor: int
    filter: str = "bicubic"

    def matrix(self, x: Tensor, drawn: Parameters) -> Tensor:
        return _matrices(self.filter, x.shape[-1], self.factor, x.device)[0]


@dataclass(frozen=True)
class Rescale(Degradation):
    """To any `size` (H, W), by cutting or extending the DCT. It is about as soft as Lanczos."""

    size: tuple[int, ...]

    def model(self, x: Tensor, drawn: Parameters, draws: Draws) -> Tensor:
        spectrum = dct(x)
        for side in reversed(self.size):
            before = spectrum.shape[-1]
            softening = (
                1 - torch.linspace(0, 1, side, device=x.device) ** 6 / 2 if side < before else 1
            )
            spectrum = (F.pad(spectrum, (0, side - before)) * softening * (side / before) ** 0.5).mT
        return inverse_dct(spectrum)


@cache
@torch.inference_mode(False)  # what is kept may later be needed for a gradient
def _matrices(name: str, side: int, factor: int, device: torch.device) -> tuple[Tensor, Tensor]:
    reduce = resize_matrix(side, side // factor, name)
    return reduce.to(device), smoothest_inverse(reduce, factor, ridge=1e-4).to(device)
