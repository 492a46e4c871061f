"""The latest lessons, kept for review. A GPU learns far faster than cores can prepare new ones."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

LESSONS_A_REVIEW = 16  # so many lessons are kept for each review that follows a new one


class Memory:
    """A lesson is some tensors with a row for each picture."""

    def __init__(self, reviews: int, seed: int, device: torch.device) -> None:
        self.reviews, self.room, self.seen = reviews, reviews * LESSONS_A_REVIEW, 0
        self.generator = torch.Generator(device).manual_seed(seed)
        self.shelves: list[Tensor] = []

    def review(self, lesson: Sequence[Tensor]) -> Iterator[list[Tensor]]:
        """Keep this lesson, and yield batches of its size, each mixed from all that are kept."""
        if not self.reviews:
            return
        self.shelves = self.shelves or [x.new_empty(self.room, *x.shape) for x in lesson]
        for shelf, x in zip(self.shelves, lesson, strict=True):
            shelf[self.seen % self.room] = x
        self.seen += 1
        batch, device = len(lesson[0]), lesson[0].device
        # While few lessons are kept, more reviews would only teach them by heart.
        shape, kept = (min(self.reviews, self.seen - 1), batch), min(self.seen, self.room) * batch
        for rows in torch.randint(kept, shape, generator=self.generator, device=device):
            yield [shelf.flatten(0, 1)[rows] for shelf in self.shelves]
