"""Problems for the benchmarks to time, which need no download."""

import numpy as np
import random_weights

from stylemend.degradations.composition import Composition
from stylemend.degradations.target import Target
from stylemend.degradations.tasks import PAPER_TASKS
from stylemend.images import resize
from stylemend.metrics.lpips import Lpips
from stylemend.priors.stylegan2 import StyleGan2
from stylemend.restoration.models import Models
from stylemend.restoration.problem import Problem


class RandomModels(Models):
    def load_prior(self) -> StyleGan2:
        return StyleGan2(random_weights.stylegan2(self.resolution))

    def load_lpips(self) -> Lpips:
        return Lpips(*random_weights.vgg16(), self.dtype)


def make_problem(task: str, models: Models, batch: int) -> Problem:
    rng, degradation = np.random.default_rng(0), Composition.of(PAPER_TASKS[task])
    images = rng.integers(256, size=(batch, 32, 32, 3), dtype=np.uint8)
    seeds, side = range(batch), models.resolution
    targets = [Target.make(resize(images[seed], side), degradation, seed) for seed in seeds]
    return Problem.of(targets, seeds, models)
