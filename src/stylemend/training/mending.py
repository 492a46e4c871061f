"""Teaching the network of `mend`: its loss, its second round and its reviews."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import torch
from torch import Tensor

from stylemend.mender.clues import Clues
from stylemend.mender.unet import UNet, coarse
from stylemend.metrics.lpips import Lpips
from stylemend.restoration.acceleration import compiled
from stylemend.training.lessons import LAG, Lesson, Lessons, Order, is_first_round
from stylemend.training.loop import Training
from stylemend.training.memory import Memory

GRID_WEIGHT = 4000
COMPILED_FROM = 10_000  # steps on a GPU; so many repay the minute that compiling takes


class MendTraining(Training):
    """It computes in the precision of `lpips`."""

    def __init__(self, network: UNet, lessons: Lessons, checkpoint: Path, lpips: Lpips) -> None:
        super().__init__(network, lessons, checkpoint, lpips.dtype)
        self.lpips, self.memory = lpips, Memory(self.recipe.reviews, lessons.seed, self.device)
        self.plain_loss, self.full_loss = self._plain_loss, self._full_loss
        if self.device.type == "cuda" and len(lessons) * (1 + self.recipe.reviews) >= COMPILED_FROM:
            self.plain_loss, self.full_loss = compiled(self.plain_loss), compiled(self.full_loss)

    def _orders(self, numbers: Iterable[int]) -> Iterator[Order]:
        for number in numbers:
            yield Order(number, None if is_first_round(number) else self.guesses[number - LAG])

    def _learn(self, lesson: Sequence[Tensor], number: int) -> Tensor:
        self.guesses.pop(number - LAG, None)
        if not is_first_round(number + LAG):
            with torch.no_grad(), self._precision():
                self.guesses[number] = self.network(Lesson(*lesson).clues).half().cpu()
        # LPIPS costs more than the network, so it joins once the squared error has done its part.
        is_plain = number / len(self.lessons) < self.recipe.plain_share
        loss = self.plain_loss if is_plain else self.full_loss
        turn = torch.tensor(number * (1 + self.recipe.reviews), device=self.device)
        on_new_pictures = self._step(loss, *lesson, turn)
        for review in self.memory.review(lesson):
            on_new_pictures += 0 * self._step(loss, *review, turn := turn + 1)  # unless it diverges
        return on_new_pictures

    def _restored(self, lesson: Lesson, turn: Tensor) -> tuple[Tensor, Tensor]:
        """The network's pictures and the true ones. In every other turn, both are mirrored."""
        truth, maps = (torch.where(turn % 2 == 1, x.flip(3), x).float() for x in lesson[:2])
        return self.network(Clues(maps, lesson.facts)), truth

    def _plain_loss(self, truth: Tensor, maps: Tensor, facts: Tensor, turn: Tensor) -> Tensor:
        restored, truth = self._restored(Lesson(truth, maps, facts), turn)
        return self.recipe.pixel_weight * pixel_loss(restored - truth).mean()

    def _full_loss(self, truth: Tensor, maps: Tensor, facts: Tensor, turn: Tensor) -> Tensor:
        restored, truth = self._restored(Lesson(truth, maps, facts), turn)
        losses = self.recipe.pixel_weight * pixel_loss(restored - truth)
        losses = losses + self.lpips(
            shifted(restored, turn), self.lpips.embed(shifted(truth, turn))
        )
        return losses.mean() + GRID_WEIGHT * grid_loss(restored - truth, self.network.stride)


def shifted(pictures: Tensor, turn: Tensor) -> Tensor:
    """Rolled by a few pixels, so that the network draws no patterns that only fit VGG's grid."""
    places = torch.arange(side := pictures.shape[3], device=pictures.device)
    down, across = (places + turn // 2 % 8) % side, (places + turn // 16 % 8) % side
    return pictures.index_select(2, down).index_select(3, across)


def pixel_loss(error: Tensor) -> Tensor:
    """Each picture's logarithm of the squared error, so that a decibel counts the same in all.

    Most of the coarse error in brightness is left out. It is mainly in holes, where it cannot be
    helped, and its gradients would drown those of the detail. Blotches of colour count in full.
    """
    error = error - 0.7 * coarse(error.mean(1, keepdim=True))
    return (error.square().mean((1, 2, 3)) / 2e-4).log1p()


def grid_loss(error: Tensor, stride: int) -> Tensor:
    """The error that repeats with the network's stride. LPIPS would take it for texture."""
    cells = (error - coarse(error)).unflatten(3, (-1, stride)).unflatten(2, (-1, stride))
    return cells.mean((0, 2, 4)).square().mean()
