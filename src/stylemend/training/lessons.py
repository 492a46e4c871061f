"""A lesson is a batch of pictures, each with its own damage. It depends on its number alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from stylemend.degradations.base import collate
from stylemend.files import seed_from
from stylemend.mender.clues import USUAL_SIDE, Clues, Damage
from stylemend.tensors import Draws, to_batch
from stylemend.training.chains import draw_chain
from stylemend.training.pictures import as_if_fitted, draw_picture
from stylemend.training.recipe import Recipe

GUIDED_SHARE = 0.8  # of the pictures that have lost enough to need a guide
SECOND_ROUND_EVERY = 2  # lessons


@dataclass
class Lesson:
    truth: Tensor
    first: Clues
    damages: list[Damage]
    seed: int

    @property
    def rounds(self) -> int:
        return 2 if self.damages else 1

    def after(self, restored: Tensor) -> Clues:
        """The clues of the next round, which starts from this one's results and is mirrored."""
        pairs = zip(self.damages, restored.detach().cpu().split(1), strict=True)
        draws = Draws([self.seed + 1])
        clues = [damage.clues(guess, "network", draws) for damage, guess in pairs]
        return _joined(clues).mirrored()


@dataclass
class Lessons(Dataset[Lesson]):
    samples: Sequence[Path]
    recipe: Recipe
    seed: int

    def __len__(self) -> int:
        return self.recipe.lessons

    def __getitem__(self, number: int) -> Lesson:
        seed, side = seed_from(self.seed, "lesson", number), self.recipe.crop
        rng, draws = np.random.default_rng(seed), Draws([seed])
        pictures, damages, clues = [], [], []
        for _ in range(self.recipe.batch):
            picture, lookalike = draw_picture(self.samples, side, rng)
            chain, drawn = draw_chain(side, rng)
            target = to_batch([chain.apply(picture, drawn, rng)])
            damage = Damage.of(target, chain, collate([drawn], "cpu"), side)
            if damage.needs_guide(USUAL_SIDE) and rng.random() < GUIDED_SHARE:
                guide = to_batch([as_if_fitted(lookalike, picture, rng)])
                clues.append(damage.clues(guide, "prior", draws))
            else:
                clues.append(damage.clues(None, "nothing", draws))
            pictures.append(picture)
            damages.append(damage)
        again = damages if number % SECOND_ROUND_EVERY == 0 else []
        return Lesson(to_batch(pictures), _joined(clues), again, seed)


def _joined(clues: Sequence[Clues]) -> Clues:
    return Clues(*map(torch.cat, zip(*clues, strict=True)))
