"""What a method is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from stylemend.degradations.base import Parameters
from stylemend.degradations.composition import Composition
from stylemend.restoration.acceleration import replayed
from stylemend.restoration.models import Models
from stylemend.tensors import Draws, area_resize


@dataclass(frozen=True)
class Phase:
    """A batch at the end of one phase. A method's last phase is its result."""

    name: str
    images: Tensor  # (B, 3, S, S) near [0, 1]
    losses: Tensor | None = None  # (steps, B)
    skipped: Tensor | None = None  # (B,), steps lost to a non-finite gradient
    latent: Tensor | None = None


@dataclass(frozen=True)
class Problem:
    """A batch of targets with their degradation. The ground truth is not in here."""

    target: Tensor  # (B, 3, s, s) in [0, 1]
    resolution: int  # S, the side of the images to find
    degradation: Composition
    drawn: Parameters
    draws: Draws
    models: Models
    report: Callable[[str, int, int], None] = lambda phase, step, steps: None

    @property
    def mask(self) -> Tensor | None:
        """(B, 1, S, S), 1 where the target is known."""
        return self.drawn.get("mask")

    def degrade(self, images: Tensor) -> Tensor:
        """The degradation's differentiable model, with fresh noise if it has any."""
        return self.degradation.model(images, self.drawn, self.draws)

    def render(self, latent: Tensor, **changes: Any) -> Tensor:
        """`Prior.synthesize` at the working resolution, on the fast path."""
        images = self.models.prior.synthesize(latent, dtype=self.models.dtype, **changes)
        return area_resize(images, self.resolution)

    @torch.no_grad()
    def picture(self, latent: Tensor, **changes: Any) -> Tensor:
        """The same in float32, for keeping."""
        with self.models.uncompiled():
            return area_resize(self.models.prior.synthesize(latent, **changes), self.resolution)

    def repeat(self, step: Callable[[], Tensor], count: int, phase: str) -> Tensor:
        """Call `step` `count` times without waiting for the device. Returns its losses."""
        # A user's degradation may do things that a CUDA graph cannot record.
        if self.target.is_cuda and self.degradation.is_built_in:
            step = replayed(step, self.draws.generators)
        losses = self.target.new_empty(count, len(self.target))
        for done in range(count):
            losses[done] = step().detach()
            self.report(phase, done + 1, count)
        return losses
