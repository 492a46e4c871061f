"""U: a smaller image."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from stylemend.degradations.base import Degradation, Parameters
from stylemend.degradations.evidence import Evidence
from stylemend.images import resize
from stylemend.tensors import Draws

FILTERS = ("bilinear", "bicubic", "lanczos")
TRUST = 0.75  # in detail that the prior made up


@dataclass(frozen=True)
class Downsampling(Degradation):
    """Pillow's resize with a filter drawn per image, modelled as average pooling."""

    factor: int

    def draw(self, resolution: int, rng: np.random.Generator) -> Parameters:
        return {"filter": FILTERS[rng.integers(len(FILTERS))]}

    def apply(self, image: np.ndarray, drawn: Parameters, rng: np.random.Generator) -> np.ndarray:
        return resize(image, len(image) // self.factor, Image.Resampling[drawn["filter"].upper()])

    def model(self, x: Tensor, drawn: Parameters, draws: Draws) -> Tensor:
        return F.avg_pool2d(x, self.factor)

    def simulate(self, x: Tensor, drawn: Parameters, draws: Draws) -> Tensor:
        return self.expected(x, drawn)

    def expected(self, x: Tensor, drawn: Parameters) -> Tensor:
        reduce, _ = self._matrices(x, drawn)
        return reduce @ x @ reduce.mT

    def undo(self, evidence: Evidence, guess: Tensor, drawn: Parameters) -> Evidence:
        """Back-project: the smoothest image that gives the evidence, plus the guess's detail."""
        small, (_, lift) = self.expected(guess, drawn), self._matrices(guess, drawn)
        return Evidence.exact(
            TRUST * guess + lift @ (evidence.fuse(small) - TRUST * small) @ lift.mT
        )

    def _matrices(self, x: Tensor, drawn: Parameters) -> tuple[Tensor, Tensor]:
        pairs = [resampling(name, x.shape[-1], self.factor, x.device) for name in drawn["filter"]]
        reduce, lift = (torch.stack(each)[:, None] for each in zip(*pairs, strict=True))
        return reduce, lift


@cache
def resampling(name: str, side: int, factor: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Pillow's filter along one axis as a matrix, and the smoothest matrix that it undoes."""
    identity = Image.fromarray(np.eye(side, dtype=np.float32))
    reduced = identity.resize((side, side // factor), Image.Resampling[name.upper()])
    reduce, places = torch.tensor(np.asarray(reduced)).double(), torch.arange(side)
    covariance = torch.exp(-(places[:, None] - places).abs() / (2 * factor)).double()
    seen = reduce @ covariance @ reduce.T + 1e-4 * torch.eye(len(reduce))
    lift = torch.linalg.solve(seen, reduce @ covariance).T
    return reduce.float().to(device), lift.float().to(device)
