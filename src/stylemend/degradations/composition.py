"""A task's stages, applied one after another."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from stylemend import plugins
from stylemend.degradations.base import Degradation, Parameters
from stylemend.degradations.evidence import Evidence
from stylemend.degradations.masks import Masking
from stylemend.degradations.noise import GaussianNoise
from stylemend.degradations.operators import OPERATORS
from stylemend.degradations.tasks import Task
from stylemend.images import to_bytes
from stylemend.tensors import Draws


@dataclass(frozen=True)
class Composition(Degradation):
    stages: tuple[Degradation, ...]

    @classmethod
    def of(cls, task: Task) -> "Composition":
        return cls(tuple(plugins.load(stage.entry)(**stage.settings) for stage in task.stages))

    @property
    def is_built_in(self) -> bool:
        entries = {operator.entry for operator in OPERATORS.values()}
        return all(f"{type(s).__module__}:{type(s).__name__}" in entries for s in self.stages)

    def draw(self, resolution: int, rng: np.random.Generator) -> Parameters:
        drawn = {k: v for stage in self.stages for k, v in stage.draw(resolution, rng).items()}
        if (mask := drawn.get("mask")) is not None and mask.max() <= 1:
            drawn["mask"] = to_bytes(mask.astype(float))
        elif mask is not None:
            drawn["mask"] = mask.round().astype(np.uint8)
        return drawn

    def apply(self, image: np.ndarray, drawn: Parameters, rng: np.random.Generator) -> np.ndarray:
        for stage in self.stages:
            image = stage.apply(image, drawn, rng)
        return image

    def model(self, x: Tensor, drawn: Parameters, draws: Draws) -> Tensor:
        for stage in self.stages:
            x = stage.model(x, drawn, draws)
        return x

    def expose(self, evidence: Evidence, drawn: Parameters) -> tuple["Composition", Evidence]:
        """From the last stage back, until one remains that covers up what came before it."""
        stages = [Masking()] if self._only_masks(evidence.image, drawn) else list(self.stages)
        while stages:
            rest, evidence = stages.pop().expose(evidence, drawn)
            if isinstance(rest, GaussianNoise) and stages and isinstance(stages[-1], Masking):
                evidence = stages.pop().expose(evidence, drawn)[1]  # noise does not move a hole
            if rest is not None:
                return Composition((*stages, rest)), evidence
        return Composition(()), evidence

    def _only_masks(self, target: Tensor, drawn: Parameters) -> bool:
        """Whether a user's degradation does nothing but multiply by the mask that it drew."""
        if self.is_built_in or "mask" not in drawn or drawn["mask"].shape[2:] != target.shape[2:]:
            return False
        draws = Draws([0] * len(target), target.device)
        x = draws.uniform(*target.shape[1:])
        masks = torch.allclose(self.simulate(x, drawn, draws), x * drawn["mask"], atol=1e-4)
        return masks and bool(self.noise_level(x, drawn).max() < 1 / 255)

    def simulate(self, x: Tensor, drawn: Parameters, draws: Draws) -> Tensor:
        for stage in self.stages:
            x = stage.simulate(x, drawn, draws)
        return x

    def expected(self, x: Tensor, drawn: Parameters) -> Tensor:
        for stage in self.stages:
            x = stage.expected(x, drawn)
        return x

    def noise_free(self, x: Tensor, drawn: Parameters) -> Tensor:
        for stage in self.stages:
            x = stage.noise_free(x, drawn)
        return x

    @torch.no_grad()
    def noise_level(self, x: Tensor, drawn: Parameters) -> Tensor:
        """The last stage's own, with what comes through it of the noise before."""
        earlier, last = Composition(self.stages[:-1]), self.stages[-1]
        clean = earlier.noise_free(x, drawn)
        noisy = earlier.simulate(x, drawn, Draws([0] * len(x), x.device))
        passed = last.noise_free(noisy, drawn) - last.noise_free(clean, drawn)
        return last.noise_level(clean, drawn).hypot(passed.square().mean((1, 2, 3)).sqrt())

    def undo(self, evidence: Evidence, guess: Tensor, drawn: Parameters) -> Evidence:
        if not self.stages:
            return evidence
        first, later = self.stages[0], Composition(self.stages[1:])
        return first.undo(later.undo(evidence, first.expected(guess, drawn), drawn), guess, drawn)
