"""Teaching a network, lesson by lesson, with a checkpoint to resume from."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import DataLoader

from stylemend.errors import InputError
from stylemend.files import atomic
from stylemend.mender.unet import UNet
from stylemend.restoration.acceleration import replayed
from stylemend.training.lessons import LAG, Lessons
from stylemend.training.muon import Muon

WARM_UP, FALLING_SHARE = 20, 0.7  # the rate rises for so many lessons, and falls to 0 in the last
ADAM_SHARE = 0.2  # of the rate, for the few weights that Muon does not suit
WEIGHT_DECAY = 0.03
SAVE_EVERY = 60  # seconds

Loss = Callable[..., Tensor]


class Training:
    """What the networks' training has in common. Each kind says how to `_learn` a lesson."""

    def __init__(
        self, network: UNet, lessons: Lessons, checkpoint: Path, dtype: torch.dtype = torch.float32
    ) -> None:
        self.network, self.lessons, self.checkpoint = network, lessons, checkpoint
        self.recipe, self.device, self.dtype = lessons.recipe, network.device, dtype
        ends = network.levels.leave.weight, network.levels.enter.weight
        hidden = {
            name: weight
            for name, weight in network.levels.named_parameters()
            if "tuning" not in name and not any(weight is end for end in ends)
        }
        rest = [w for w in network.parameters() if not any(w is h for h in hidden.values())]
        # As tensors, the rates can still be changed once a step has been recorded.
        self.rates = torch.zeros(2, device=self.device)
        self.optimisers = (
            Muon(hidden.values(), self.rates[0], WEIGHT_DECAY),
            torch.optim.Adam(rest, self.rates[1], (0.9, 0.99), fused=True, capturable=True),
        )
        self.losses, self.seconds = list[float](), 0.0
        self.guesses: dict[int, Tensor] = {}  # the network's answers, which later lessons need
        self._recorded: dict[Any, tuple[list[Tensor], Callable[[], Tensor]]] = {}
        if checkpoint.exists():
            self._resume()

    def run(self, helpers: int) -> Iterator[float]:
        """Yields each remaining lesson's loss. So many helper processes prepare the lessons."""
        orders = self._orders(range(len(self.losses), len(self.lessons)))
        start, saved = time.monotonic() - self.seconds, self.seconds
        for lesson in DataLoader(self.lessons, None, sampler=orders, **_helped_by(helpers)):
            number = len(self.losses)
            left = 1 - number / len(self.lessons)
            rate = self.recipe.rate * min((number + 1) / WARM_UP, 1, left / FALLING_SHARE)
            self.rates.copy_(torch.tensor([rate, ADAM_SHARE * rate]))
            loss = self._learn([each.to(self.device) for each in lesson], number).item()
            if not math.isfinite(loss):
                raise InputError(f"Training diverged in lesson {number}. Lower `train.rate`.")
            self.losses.append(loss)
            self.seconds = time.monotonic() - start
            if self.seconds - saved > SAVE_EVERY:
                saved = self.seconds
                self.save()
            yield loss

    def _orders(self, numbers: Iterable[int]) -> Iterable[Any]:
        """What the helpers are told, to prepare each of these lessons."""
        return numbers

    def _learn(self, lesson: Sequence[Tensor], number: int) -> Tensor:
        raise NotImplementedError

    def _step(self, loss: Loss, *given: Tensor) -> Tensor:
        """One step down `loss(*given)`, whose value it returns."""
        if self.device.type != "cuda":
            return self._descend(loss, *given)
        if (key := (loss, given[0].shape)) not in self._recorded:
            places = [each.clone() for each in given]
            self._recorded[key] = places, replayed(partial(self._descend, loss, *places), [])
        places, step = self._recorded[key]
        for place, each in zip(places, given, strict=True):
            place.copy_(each)
        with torch.backends.cudnn.flags(enabled=True, benchmark=True):
            return step().clone()

    def _descend(self, loss: Loss, *given: Tensor) -> Tensor:
        self.network.zero_grad()
        with self._precision():
            value = loss(*given)
        value.backward()
        length = torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1)
        with self._precision():
            for optimiser in self.optimisers:
                optimiser.step()
        return value.detach() + 0 * length  # so that a gradient which is not finite shows too

    def _precision(self) -> torch.autocast:
        lower = self.dtype != torch.float32
        return torch.autocast(self.device.type, torch.bfloat16, lower, cache_enabled=False)

    def save(self) -> None:
        states = [each.state_dict()["state"] for each in self.optimisers]
        saved = [self.network.state_dict(), states, self.guesses, self.losses, self.seconds]
        with atomic(self.checkpoint, locked=True) as scratch:
            torch.save(saved, scratch)

    def _resume(self) -> None:
        saved = torch.load(self.checkpoint, "cpu", weights_only=True)
        weights, states, self.guesses, self.losses, self.seconds = saved
        self.network.load_state_dict(weights)
        for optimiser, state, rate in zip(self.optimisers, states, self.rates, strict=True):
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
            for group in optimiser.param_groups:  # loading has replaced the rate with a copy
                group["lr"] = rate


def _helped_by(helpers: int) -> dict[str, Any]:
    """They fork, since starting afresh would run the job's script again. Some lessons are slow."""
    if not (helpers := min(helpers, LAG // 2)):
        return {}
    ahead = min(8, (LAG - 1) // helpers)
    return {"num_workers": helpers, "multiprocessing_context": "fork", "prefetch_factor": ahead}
