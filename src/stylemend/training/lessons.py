"""A lesson is a batch of pictures, each with its own damage, which follow from its number."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from stylemend.degradations.base import collate
from stylemend.files import seed_from
from stylemend.mender.clues import USUAL_SIDE, Clues, Damage
from stylemend.tensors import Draws, to_batch, to_images
from stylemend.training.chains import draw_chain
from stylemend.training.pictures import as_if_fitted, draw_picture
from stylemend.training.recipe import Recipe

GUIDED_SHARE = 0.7  # of the pictures that have lost enough to need a guide
# Every other lesson is the second round of the one so many before it. Helpers work that far ahead.
LAG = 65


def is_first_round(number: int) -> bool:
    return number < LAG or number % 2 == 0


class Order(NamedTuple):
    number: int
    guesses: Tensor | None = None  # for a second round, the network's results in the first


class Lesson(NamedTuple):
    """The pictures and maps are in 16 bits, since many lessons are kept."""

    truth: Tensor
    maps: Tensor
    facts: Tensor

    @property
    def clues(self) -> Clues:
        return Clues(self.maps.float(), self.facts)


@dataclass
class Lessons(Dataset[Any]):
    samples: Sequence[Path]
    recipe: Recipe
    seed: int

    def __len__(self) -> int:
        return self.recipe.lessons


class MendLessons(Lessons):
    def __getitem__(self, order: Order) -> Lesson:
        number, guesses = order
        first = number if guesses is None else number - LAG
        draws, pictures, clues = Draws([seed_from(self.seed, "noise", number)]), [], []
        for i in range(self.recipe.batch):
            rng = np.random.default_rng(seed_from(self.seed, "lesson", first, i))
            picture, lookalike = draw_picture(self.samples, self.recipe.crop, rng)
            damage = _damaged(picture, rng)
            if guesses is not None:
                clues.append(damage.clues(guesses[i, None].float(), "network", draws))
            elif damage.needs_guide(USUAL_SIDE) and rng.random() < GUIDED_SHARE:
                # A fit knows no more of the picture than its target tells.
                (told,) = to_images(damage.clues(to_batch([lookalike]), "prior", draws).cautious)
                guide = to_batch([as_if_fitted(lookalike, told, rng)])
                clues.append(damage.clues(guide, "prior", draws))
            else:
                clues.append(damage.clues(None, "nothing", draws))
            pictures.append(picture)
        truth, joined = to_batch(pictures), Clues(*map(torch.cat, zip(*clues, strict=True)))
        if guesses is not None:  # as `mend` shows it
            truth, joined = truth.flip(3), joined.mirrored()
        return Lesson(truth.half().contiguous(), joined.maps.half().contiguous(), joined.facts)


def _damaged(picture: np.ndarray, rng: np.random.Generator) -> Damage:
    chain, drawn = draw_chain(side := len(picture), rng)
    target = to_batch([chain.apply(picture, drawn, rng)])
    return Damage.of(target, chain, collate([drawn], "cpu"), side)
