"""Teaching the gauge: pictures with wear, and the blur, noise and scratches to read in them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from stylemend.files import seed_from
from stylemend.images import to_bytes
from stylemend.mender.gauge import FLOORS, MOST_BLUR
from stylemend.tensors import to_batch
from stylemend.training import wear
from stylemend.training.lessons import Lessons
from stylemend.training.loop import Training
from stylemend.training.pictures import draw_picture

SIGMAS = np.linspace(0, MOST_BLUR**0.5 * 1.15, 48, dtype=np.float32) ** 2
SCRATCHED_SHARE, VISIBLE_SCRATCH = 0.4, 0.035


class Worn(NamedTuple):
    pictures: Tensor
    labels: Tensor  # (B, 2), as a `Reading`'s logarithms
    scratches: Tensor


class GaugeLessons(Lessons):
    def __getitem__(self, number: int) -> Worn:
        rng = np.random.default_rng(seed_from(self.seed, "gauge", number))
        # Small faces come in small pictures.
        parts = 2 if number % 4 == 0 else 1
        count = self.recipe.batch * parts
        examples = [self._example(self.recipe.crop // parts, rng) for _ in range(count)]
        pictures, labels, scratches = zip(*examples, strict=True)
        return Worn(to_batch(pictures), torch.tensor(labels), to_batch(scratches))

    def _example(
        self, side: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, list[float], np.ndarray]:
        # Some are damaged at a larger size, as when a photo is shrunk to be read.
        start = round(side * rng.choice([1, 1.3, 2], p=[0.65, 0.2, 0.15]))
        face_side = start * 7 ** rng.random() ** 1.3
        picture = wear.faded(draw_picture(self.samples, start, rng, face_side)[0] / 255, rng)
        marks = np.zeros((start, start), np.float32)
        if rng.random() < SCRATCHED_SHARE:
            picture, marks = wear.scratched(picture, rng)
        picture = np.ascontiguousarray(np.rot90(picture, turns := rng.choice([0] * 9 + [1, 2, 3])))
        whole, linear = wear.draw_wear(start, side, rng)
        # A flat picture hides its blur, so a pattern goes through the same steps.
        pattern = cv2.GaussianBlur(rng.normal(size=(start, start)), (0, 0), 1).astype(np.float32)
        sharp = np.dstack([pattern, np.rot90(marks, turns), picture.mean(2)])
        worn, soft, sharp = to_bytes(whole(picture)), linear(sharp), wear.shrunk(sharp, side)
        blur = best_blur(sharp[..., 0], soft[..., 0])
        noise = best_noise(sharp[..., 2], worn.mean(2, dtype=np.float32) / 255, blur)
        labels = np.log(np.add([blur, noise], FLOORS)).astype(np.float32).tolist()
        return worn, labels, (soft[..., 1] > VISIBLE_SCRATCH) * np.uint8(255)


def best_blur(sharp: np.ndarray, soft: np.ndarray) -> float:
    """The deviation of the Gaussian that comes closest to turning one into the other."""
    gains = _gains(len(sharp), SIGMAS[:, None, None])
    return float(SIGMAS[np.square(gains * _dct(sharp) - _dct(soft)).sum((1, 2)).argmin()])


def best_noise(sharp: np.ndarray, worn: np.ndarray, blur: float) -> float:
    """All that the blur does not explain, as white noise on each colour, in grey levels.

    Real noise is seldom white, so it is measured at the frequencies where detail sinks into it.
    """
    rest = _dct(worn) - _gains(len(sharp), blur) * _dct(sharp)
    octaves = np.log2((_frequencies(len(sharp)) + 1e-6) / min(0.25, 0.22 / (blur + 1e-6)))
    return 255 * float(3 * np.average(rest**2, weights=np.exp(-1.5 * octaves**2))) ** 0.5


def _gains(side: int, sigma: Any) -> np.ndarray:
    return np.exp(np.maximum(-2 * (np.pi * sigma * _frequencies(side)) ** 2, -30))


def _frequencies(side: int) -> np.ndarray:
    along = np.arange(side, dtype=np.float32) / (2 * side)
    return np.hypot(along, along[:, None])


def _dct(plane: np.ndarray) -> np.ndarray:
    return cv2.dct(np.ascontiguousarray(plane, np.float32))


class GaugeTraining(Training):
    def _learn(self, lesson: Sequence[Tensor], number: int) -> Tensor:
        return self._step(self._loss, *lesson)

    def _loss(self, pictures: Tensor, labels: Tensor, scratches: Tensor) -> Tensor:
        reading, odds = self.network(pictures)
        # Laplace's likelihood, so that the gauge also learns when it cannot tell.
        misread = (reading.logarithms - labels).abs() / reading.doubts.exp() + reading.doubts
        return misread.mean() + 10 * F.binary_cross_entropy_with_logits(odds, scratches)
