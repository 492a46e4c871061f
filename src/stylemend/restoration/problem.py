"""What a method is given, and what it gives back."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from stylemend.degradations.base import Collated, Parameters, collate
from stylemend.degradations.composition import Composition
from stylemend.degradations.downsampling import Rescale
from stylemend.degradations.target import Target
from stylemend.errors import InputError
from stylemend.restoration.acceleration import replayed
from stylemend.restoration.models import Models
from stylemend.tensors import Draws, area_resize, to_batch

Report = Callable[
    [str, int, int], None
]  # is told each step: its phase, its number, and of how many


def quietly(phase: str, step: int, steps: int) -> None:
    pass


@dataclass(frozen=True)
class Phase:
    """A batch at the end of one phase. A method's last phase is its result."""

    name: str
    images: Tensor  # (B, 3, S, S) near [0, 1]
    losses: Tensor | None = None  # (steps, B)
    skipped: Tensor | None = None  # (B,), steps lost to a non-finite gradient
    latent: Tensor | None = None
    seconds: float = 0  # for the whole batch; `solve` fills it in

    def diverged(self, i: int) -> bool:
        """Whether image `i` is not finite, or lost every step."""
        steps = None if self.losses is None else len(self.losses)
        if self.skipped is not None and self.skipped[i].item() == steps:
            return True
        return not all(x[i].isfinite().all() for x in (self.images, self.latent) if x is not None)


@dataclass(frozen=True)
class Problem:
    """A batch of targets with their degradation. The ground truth is not in here."""

    target: Tensor  # (B, 3, s, s) in [0, 1]
    resolution: int  # S, the side of the images to find
    degradation: Composition
    drawn: Parameters
    draws: Draws
    models: Models
    report: Report = quietly
    # For each image, plain data that one point of a method's grid leaves for the others.
    memos: Sequence[dict[str, Any]] = ()

    @classmethod
    def of(
        cls,
        targets: Sequence[Target],
        seeds: Sequence[int],
        models: Models,
        report: Report = quietly,
    ) -> "Problem":
        """From targets of one task, each with the seed of its own random stream."""
        pixels = to_batch([target.pixels for target in targets], models.device)
        drawn = collate([target.drawn for target in targets], models.device)
        draws = Draws(seeds, models.device)
        return cls(pixels, models.resolution, targets[0].degradation, drawn, draws, models, report)

    @property
    def mask(self) -> Tensor | None:
        """(B, 1, S, S), 1 where the target is known."""
        return self.drawn.get("mask")

    def degrade(self, images: Tensor) -> Tensor:
        """The degradation's differentiable model, with fresh noise if it has any."""
        return self.degradation.model(images, self.drawn, self.draws)

    def operator(self, images: Tensor) -> Tensor:
        """The degradation exactly as it was applied, but with no noise. It is differentiable."""
        return self.degradation.noise_free(images, self.drawn)

    @cached_property
    def noise_level(self) -> Tensor:
        """The deviation (B,) of the target's noise. If it varies, this is its level at mid-grey."""
        return self.degradation.noise_level(self._grey(), self.drawn)

    @cached_property
    @torch.no_grad()
    def is_linear(self) -> bool:
        """Whether `operator` is, by trying it."""
        draws = Draws([0] * len(self.target), self.target.device)
        a, b = (draws.uniform(3, self.resolution, self.resolution) for _ in range(2))
        error = self.operator(2 * a - 3 * b) - 2 * self.operator(a) + 3 * self.operator(b)
        return bool(error.abs().max() < 1e-3)

    def adjoint(self, y: Tensor) -> Tensor:
        """The transpose of a linear `operator`, from the target's shape to the images'."""
        if not self.is_linear:
            raise InputError(
                "This task is not linear, so it has no adjoint. Leave it out with `only`."
            )
        follow = torch.is_grad_enabled() and y.requires_grad
        with torch.inference_mode(False), torch.enable_grad():
            x = self._grey().requires_grad_()
            return torch.autograd.grad(self.operator(x), x, y.clone(), create_graph=follow)[0]

    def one_by_one(self) -> Iterator["Problem"]:
        """A problem for each image, for methods that take no batch."""
        for i, generator in enumerate(self.draws.generators):
            drawn = {key: value[i : i + 1] for key, value in self.drawn.items()}
            if isinstance(self.drawn, Collated):
                drawn = Collated(drawn, self.drawn.each[i : i + 1])
            draws = Draws(self.draws.seeds[i : i + 1], self.draws.device)
            draws.generators = [generator]
            memos = self.memos[i : i + 1]
            yield replace(
                self, target=self.target[i : i + 1], drawn=drawn, draws=draws, memos=memos
            )

    def _grey(self) -> Tensor:
        return self.target.new_full((len(self.target), 3, self.resolution, self.resolution), 0.5)

    def render(self, latent: Tensor, **changes: Any) -> Tensor:
        """`Prior.synthesize` at the working resolution, on the fast path."""
        images = self.models.prior.synthesize(latent, dtype=self.models.dtype, **changes)
        return self._resized(images)

    @torch.no_grad()
    def picture(self, latent: Tensor, **changes: Any) -> Tensor:
        """The same in float32, for keeping."""
        with self.models.uncompiled():
            return self._resized(self.models.prior.synthesize(latent, **changes))

    def _resized(self, images: Tensor) -> Tensor:
        if images.shape[-1] < self.resolution:  # a sketch
            return Rescale((self.resolution, self.resolution)).expected(images, {})
        return area_resize(images, self.resolution)

    def repeat(self, step: Callable[[], Tensor], count: int, phase: str) -> Tensor:
        """Call `step` `count` times without waiting for the device. Returns its losses."""
        # A user's degradation may do things that a CUDA graph cannot record.
        stages = self.degradation.stages
        if (
            self.target.is_cuda
            and self.degradation.is_built_in
            and all(s.can_be_recorded for s in stages)
        ):
            step = replayed(step, self.draws.generators)
        losses = self.target.new_empty(count, len(self.target))
        for done in range(count):
            losses[done] = step().detach()
            self.report(phase, done + 1, count)
        return losses
