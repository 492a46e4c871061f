"""A task's stages, applied one after another."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from stylemend import plugins
from stylemend.degradations.base import Degradation, Parameters
from stylemend.degradations.evidence import Evidence
from stylemend.degradations.tasks import OPERATORS, Task
from stylemend.tensors import Draws, to_batch


@dataclass(frozen=True)
class Composition(Degradation):
    stages: tuple[Degradation, ...]

    @classmethod
    def of(cls, task: Task) -> "Composition":
        return cls(tuple(plugins.load(stage.entry)(**stage.settings) for stage in task.stages))

    @property
    def is_built_in(self) -> bool:
        kinds = map(type, self.stages)
        return all(f"{kind.__module__}:{kind.__name__}" in OPERATORS.values() for kind in kinds)

    def draw(self, resolution: int, rng: np.random.Generator) -> Parameters:
        return {k: v for stage in self.stages for k, v in stage.draw(resolution, rng).items()}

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
        stages = list(self.stages)
        while stages:
            rest, evidence = stages.pop().expose(evidence, drawn)
            if rest is not None:
                return Composition((*stages, rest)), evidence
        return Composition(()), evidence

    def simulate(self, x: Tensor, drawn: Parameters, draws: Draws) -> Tensor:
        for stage in self.stages:
            x = stage.simulate(x, drawn, draws)
        return x

    def expected(self, x: Tensor, drawn: Parameters) -> Tensor:
        for stage in self.stages:
            x = stage.expected(x, drawn)
        return x

    def undo(self, evidence: Evidence, guess: Tensor, drawn: Parameters) -> Evidence:
        if not self.stages:
            return evidence
        first, later = self.stages[0], Composition(self.stages[1:])
        return first.undo(later.undo(evidence, first.expected(guess, drawn), drawn), guess, drawn)


def collate(drawn: Sequence[Parameters], device: torch.device | str) -> Parameters:
    """Several images' parameters in the form that `Degradation.model` takes."""

    def stack(values: list[Any]) -> Any:
        if isinstance(values[0], np.ndarray):
            return to_batch(values, device)
        if isinstance(values[0], str):
            return values
        return torch.tensor(values, device=device).reshape(-1, 1, 1, 1)

    return {name: stack([each[name] for each in drawn]) for name in drawn[0]}
