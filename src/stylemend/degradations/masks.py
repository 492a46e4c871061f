"""P: missing pixels, under strokes or a box, at random, or outside a corner."""

from dataclasses import dataclass

import cv2
import numpy as np
from torch import Tensor
from torch.nn import functional as F

from stylemend.degradations.base import Degradation, Parameters
from stylemend.degradations.evidence import Evidence
from stylemend.tensors import Draws, to_batch, to_images


def fit_mask(mask: Tensor, x: Tensor) -> Tensor:
    return (
        mask if mask.shape[2:] == x.shape[2:] else F.interpolate(mask, x.shape[2:], mode="bicubic")
    )


class Masking(Degradation):
    """Multiply by the drawn mask. The model is exact."""

    def apply(self, image: np.ndarray, drawn: Parameters, rng: np.random.Generator) -> np.ndarray:
        x = to_batch([image])
        return to_images(x * fit_mask(to_batch([drawn["mask"]]), x))[0]

    def model(self, x: Tensor, drawn: Parameters, draws: Draws) -> Tensor:
        return x * fit_mask(drawn["mask"], x)

    def expose(self, evidence: Evidence, drawn: Parameters) -> tuple[None, Evidence]:
        mask = fit_mask(drawn["mask"], evidence.image)
        known = evidence.known * (mask > 0.3)  # a stroke's soft edge only darkens its pixels
        return None, Evidence(known * evidence.image / mask.clamp(min=0.3), known)


@dataclass(frozen=True)
class Strokes(Masking):
    """Straight strokes that start and end in the image's corner regions."""

    count: int

    def draw(self, resolution: int, rng: np.random.Generator) -> Parameters:
        side = 4 * resolution  # drawn large, then reduced, for smooth edges
        canvas, third = np.zeros((side, side), np.uint8), side // 3
        for _ in range(self.count):
            ends = rng.integers(third, size=(2, 2)) + (side - third) * rng.integers(2, size=(2, 2))
            start, end = ends.tolist()
            cv2.line(canvas, start, end, 255, thickness=4 * int(0.08 * resolution))
        return {"mask": 255 - cv2.pyrDown(cv2.pyrDown(canvas))}


@dataclass(frozen=True)
class Corner(Masking):
    """Only the top-left square is known. Its side is `share` of the image's."""

    share: float

    def draw(self, resolution: int, rng: np.random.Generator) -> Parameters:
        mask, side = np.zeros((resolution, resolution), np.uint8), round(self.share * resolution)
        mask[:side, :side] = 255
        return {"mask": mask}


@dataclass(frozen=True)
class Box(Masking):
    """A square of `size` pixels is missing, at least `margin` pixels from each edge."""

    size: int
    margin: int = 0

    def draw(self, resolution: int, rng: np.random.Generator) -> Parameters:
        y, x = rng.integers(self.margin, resolution - self.margin - self.size + 1, size=2)
        mask = np.full((resolution, resolution), 255, np.uint8)
        mask[y : y + self.size, x : x + self.size] = 0
        return {"mask": mask}


@dataclass(frozen=True)
class RandomPixels(Masking):
    """That `share` of the pixels is missing, all three channels together."""

    share: float

    def draw(self, resolution: int, rng: np.random.Generator) -> Parameters:
        order = rng.permutation(resolution**2).reshape(resolution, resolution)
        return {"mask": (order >= round(self.share * order.size)).astype(np.uint8) * 255}
