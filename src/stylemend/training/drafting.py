"""Teaching the drafter: whole faces, to be drawn again from their coarsest shapes."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from stylemend.files import seed_from
from stylemend.mender.drafter import COARSE_SIDE, FACTOR
from stylemend.tensors import to_batch
from stylemend.training.lessons import Lessons
from stylemend.training.loop import Training
from stylemend.training.pictures import draw_face

SIDE = FACTOR * COARSE_SIDE
BACKGROUND_WEIGHT = 0.2  # against the face's
SMALL_ERROR = 0.01  # below which the loss is squared


class DraftLessons(Lessons):
    def __getitem__(self, number: int) -> list[Tensor]:
        rng = np.random.default_rng(seed_from(self.seed, "draft", number))
        return [to_batch([draw_face(self.samples, SIDE, rng) for _ in range(self.recipe.batch)])]


class DraftTraining(Training):
    def _learn(self, lesson: Sequence[Tensor], number: int) -> Tensor:
        return self._step(self._loss, *lesson)

    def _loss(self, faces: Tensor) -> Tensor:
        errors = ((self.network(faces) - faces).square().mean(1) + SMALL_ERROR**2).sqrt()
        along = torch.linspace(0, 1, SIDE, device=self.device)
        oval = 1 - ((along[:, None] - 0.58) / 0.33) ** 2 - ((along - 0.5) / 0.27) ** 2
        return (errors * (BACKGROUND_WEIGHT + (6 * oval).sigmoid())).mean()
