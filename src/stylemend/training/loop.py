"""Teaching the network, lesson by lesson, with a checkpoint to resume from."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.utils.data import DataLoader

from stylemend.errors import InputError
from stylemend.files import atomic
from stylemend.mender.clues import Clues
from stylemend.mender.unet import UNet, coarse
from stylemend.metrics.lpips import Lpips
from stylemend.training.lessons import Lesson, Lessons
from stylemend.training.muon import Muon

WARM_UP, FALLING_SHARE = 20, 0.7  # the rate rises for so many lessons, and falls to 0 in the last
ADAM_SHARE = 0.2  # of the rate, for the few weights that Muon does not suit
WEIGHT_DECAY, GRID_WEIGHT = 0.03, 2000
SAVE_EVERY = 60  # seconds


class Training:
    def __init__(self, network: UNet, lessons: Lessons, lpips: Lpips, checkpoint: Path) -> None:
        self.network, self.lessons, self.lpips = network, lessons, lpips
        self.recipe, self.checkpoint = lessons.recipe, checkpoint
        self.device = network.device
        ends = network.levels.leave.weight, network.levels.enter.weight
        hidden = {
            name: weight
            for name, weight in network.levels.named_parameters()
            if "tuning" not in name and not any(weight is end for end in ends)
        }
        rest = [w for w in network.parameters() if not any(w is h for h in hidden.values())]
        self.optimisers = {
            1.0: Muon(hidden.values(), self.recipe.rate, WEIGHT_DECAY),
            ADAM_SHARE: torch.optim.Adam(rest, betas=(0.9, 0.99), fused=True),
        }
        self.losses, self.seconds = list[float](), 0.0
        if checkpoint.exists():
            self._resume()

    def run(self, helpers: int) -> Iterator[float]:
        """Yields each remaining lesson's loss. So many helper processes prepare the lessons."""
        numbers = range(len(self.losses), len(self.lessons))
        start, saved = time.monotonic() - self.seconds, self.seconds
        loader = DataLoader(self.lessons, None, sampler=numbers, **_helped_by(helpers))
        for lesson in loader:
            self.losses.append(self._learn(lesson, len(self.losses)))
            self.seconds = time.monotonic() - start
            if self.seconds - saved > SAVE_EVERY:
                saved = self.seconds
                self.save()
            yield self.losses[-1]

    def _learn(self, lesson: Any, number: int) -> float:
        left = 1 - number / len(self.lessons)
        rate = self.recipe.rate * min((number + 1) / WARM_UP, 1, left / FALLING_SHARE)
        for loss in self._losses(lesson, number):
            self._step(loss, rate)
        return loss.item()

    def _losses(self, lesson: Lesson, number: int) -> Iterator[Tensor]:
        """One for each round. The network takes a step after each."""
        progress, truth = number / len(self.lessons), lesson.truth.to(self.device)
        # LPIPS costs more than the network, so it joins once the squared error has done its part.
        # A shift keeps the network from drawing patterns that only fit VGG's grid.
        shift = number % 4, number // 4 % 4
        with_lpips = progress >= self.recipe.plain_share
        embedded = self.lpips.embed(truth.roll(shift, (2, 3))) if with_lpips else None
        restored = None
        for is_second in range(lesson.rounds):
            clues = lesson.first if restored is None else lesson.after(restored)
            restored = self.network(Clues(*(each.to(self.device) for each in clues)))
            restored = restored.flip(3) if is_second else restored
            losses = self.recipe.pixel_weight * pixel_loss(restored - truth)
            if embedded:
                (shifted := restored.roll(shift, (2, 3))).register_hook(evened)
                losses = losses + self.lpips(shifted, embedded)
                losses = losses + GRID_WEIGHT * grid_loss(restored - truth, self.network.stride)
            yield losses.mean()

    def _step(self, loss: Tensor, rate: float) -> None:
        self.network.zero_grad()
        loss.backward()
        if not torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1).isfinite():
            raise InputError(f"Training diverged in lesson {len(self.losses)}. Lower `train.rate`.")
        for share, optimiser in self.optimisers.items():
            optimiser.param_groups[0]["lr"] = share * rate
            optimiser.step()

    def save(self) -> None:
        states = [each.state_dict() for each in self._stateful()]
        with atomic(self.checkpoint, locked=True) as scratch:
            torch.save([states, self.losses, self.seconds], scratch)

    def _stateful(self) -> list[Any]:
        return [self.network, *self.optimisers.values()]

    def _resume(self) -> None:
        states, self.losses, self.seconds = torch.load(self.checkpoint, "cpu", weights_only=True)
        for each, state in zip(self._stateful(), states, strict=True):
            each.load_state_dict(state)


def _helped_by(helpers: int) -> dict[str, Any]:
    """They fork, since starting afresh would run the job's script again. Some lessons are slow."""
    settings = {"num_workers": helpers, "multiprocessing_context": "fork", "prefetch_factor": 8}
    return settings if helpers else {}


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


def evened(gradient: Tensor) -> Tensor:
    """LPIPS's gradient, turned down where it is strong. A few places make most of its noise."""
    power = F.avg_pool2d(gradient.square().mean(1, True), 9, 1, 4, count_include_pad=False)
    even = gradient * (power + 0.6 * power.median() + 1e-20).rsqrt()
    return even * 0.8 * gradient.square().sum() / ((gradient * even).sum() + 1e-20)
