"""The benchmark's tasks, each described once. Reading them does not import torch."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

LEVELS = ("XS", "S", "M", "L", "XL")
MIN_TARGET_SIDE = 16  # what VGG needs to score fidelity

OPERATORS = {
    "downsampling": "stylemend.degradations.downsampling:Downsampling",
    "photon-noise": "stylemend.degradations.noise:PhotonNoise",
    "gaussian-noise": "stylemend.degradations.noise:GaussianNoise",
    "jpeg": "stylemend.degradations.jpeg:Jpeg",
    "strokes": "stylemend.degradations.masks:Strokes",
    "corner": "stylemend.degradations.masks:Corner",
}
LINEAR_OPERATORS = ("downsampling", "gaussian-noise", "strokes", "corner")


@dataclass(frozen=True)
class Stage:
    operator: str  # one of OPERATORS, or the entry point of a user's own
    settings: Mapping[str, Any]

    @property
    def entry(self) -> str:
        return OPERATORS.get(self.operator, self.operator)


@dataclass(frozen=True)
class Task:
    """Stages that are applied one after another."""

    name: str
    stages: tuple[Stage, ...]
    family: str = ""  # its other levels have the same
    level: str = ""
    groups: tuple[str, ...] = ()  # other names by which a config can ask for it

    @property
    def is_linear(self) -> bool:
        return len(self.stages) == 1 and self.stages[0].operator in LINEAR_OPERATORS

    @property
    def shrinks_by(self) -> int:
        factors = [s.settings["factor"] for s in self.stages if s.operator == "downsampling"]
        return math.prod(factors)

    def plain(self) -> list[dict[str, Any]]:
        return [{"operator": stage.operator, **stage.settings} for stage in self.stages]


def _levels(family: str, operator: str, **settings: Sequence[Any]) -> dict[str, Task]:
    tasks = {}
    for i, level in enumerate(LEVELS):
        stage = Stage(operator, {name: values[i] for name, values in settings.items()})
        groups = [family]
        if family != "gaussian":
            groups += ["single", "ablated"] if level in ("XS", "M", "XL") else ["single"]
        name = f"{family}-{level}"
        tasks[name] = Task(name, (stage,), family, level, tuple(groups))
    return tasks


SINGLE_TASKS = (
    _levels("upsampling", "downsampling", factor=(2, 4, 8, 16, 32))
    | _levels(
        "denoising",
        "photon-noise",
        photons=(96, 48, 24, 12, 6),
        dead_share=(0.04, 0.08, 0.16, 0.32, 0.64),
    )
    | _levels("deartifacting", "jpeg", quality=(18, 15, 12, 9, 6))
    | _levels("inpainting", "strokes", count=(1, 5, 9, 13, 17))
)
_LETTERS = dict(zip("UNAP", (t for t in SINGLE_TASKS.values() if t.level == "M"), strict=True))
COMPOSED_TASKS = {
    name: Task(name, tuple(_LETTERS[letter].stages[0] for letter in name), groups=("composed",))
    for size in (2, 3, 4)
    for name in map("".join, combinations(_LETTERS, size))
}
PAPER_TASKS = SINGLE_TASKS | COMPOSED_TASKS


def linear_tasks(gaussian_sigmas: Sequence[float], uncropping_share: float) -> dict[str, Task]:
    """The extra tasks of the comparison with DDRM, whose strengths the paper does not give."""
    uncropping = Task("uncropping", (Stage("corner", {"share": uncropping_share}),), "uncropping")
    return _levels("gaussian", "gaussian-noise", sigma=gaussian_sigmas) | {"uncropping": uncropping}
