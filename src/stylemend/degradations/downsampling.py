"""U: a smaller image."""

from dataclasses import dataclass

import numpy as np
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from stylemend.degradations.base import Degradation, Parameters
from stylemend.images import resize
from stylemend.tensors import Draws

FILTERS = ("bilinear", "bicubic", "lanczos")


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
