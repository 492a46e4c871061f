"""The benchmark's tasks, each described once. Reading them does not import torch."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from stylemend.degradations.operators import OPERATORS

LEVELS = ("XS", "S", "M", "L", "XL")
MIN_TARGET_SIDE = 16  # what VGG needs to score fidelity
STANDARD_SIDE, STANDARD_NOISE = 256, 0.025  # the papers' 0.05 is for images in [-1, 1]


@dataclass(frozen=True)
class Stage:
    operator: str  # one of OPERATORS, or the entry point of a user's own
    settings: Mapping[str, Any]

    @property
    def entry(self) -> str:
        return OPERATORS[self.operator].entry if self.operator in OPERATORS else self.operator


@dataclass(frozen=True)
class Task:
    """Stages that are applied one after another."""

    name: str
    stages: tuple[Stage, ...]
    family: str = ""  # its other levels have the same
    level: str = ""
    groups: tuple[str, ...] = ()  # other names by which a config can ask for it
    title: str = ""  # its name in words, if the name alone does not say what it is

    @property
    def is_built_in(self) -> bool:
        return all(stage.operator in OPERATORS for stage in self.stages)

    @property
    def shrinks_by(self) -> int:
        return math.prod(
            s.settings.get("factor", 1) for s in self.stages if s.operator in OPERATORS
        )

    def plain(self) -> list[dict[str, Any]]:
        return [{"operator": stage.operator, **stage.settings} for stage in self.stages]


def _levels(family: str, operator: str, title: str, **settings: Sequence[Any]) -> dict[str, Task]:
    tasks = {}
    for i, level in enumerate(LEVELS):
        stage = Stage(operator, {name: values[i] for name, values in settings.items()})
        groups = [family]
        if family != "gaussian":
            groups += ["single", "ablated"] if level in ("XS", "M", "XL") else ["single"]
        name = f"{family}-{level}"
        tasks[name] = Task(
            name, (stage,), family, level, tuple(groups), title.format(**stage.settings)
        )
    return tasks


SINGLE_TASKS = (
    _levels("upsampling", "downsampling", "{factor}x shrinking", factor=(2, 4, 8, 16, 32))
    | _levels(
        "denoising",
        "photon-noise",
        "noise and {dead_share:.0%} dead pixels",
        photons=(96, 48, 24, 12, 6),
        dead_share=(0.04, 0.08, 0.16, 0.32, 0.64),
    )
    | _levels("deartifacting", "jpeg", "JPEG at quality {quality}", quality=(18, 15, 12, 9, 6))
    | _levels("inpainting", "strokes", "strokes: {count}", count=(1, 5, 9, 13, 17))
)
_LETTERS = dict(zip("UNAP", (t for t in SINGLE_TASKS.values() if t.level == "M"), strict=True))
_WORDS = {"U": "shrinking", "N": "noise", "A": "JPEG", "P": "strokes"}
COMPOSED_TASKS = {
    name: Task(
        name,
        tuple(_LETTERS[letter].stages[0] for letter in name),
        groups=("composed",),
        title=" + ".join(_WORDS[letter] for letter in name),
    )
    for size in (2, 3, 4)
    for name in map("".join, combinations(_LETTERS, size))
}
PAPER_TASKS = SINGLE_TASKS | COMPOSED_TASKS


def linear_tasks(gaussian_sigmas: Sequence[float], uncropping_share: float) -> dict[str, Task]:
    """The extra tasks of the comparison with DDRM, whose strengths the paper does not give."""
    uncropping = Task("uncropping", (Stage("corner", {"share": uncropping_share}),), "uncropping")
    return _levels(
        "gaussian", "gaussian-noise", "Gaussian noise of {sigma:g}", sigma=gaussian_sigmas
    ) | {"uncropping": uncropping}


def standard_tasks(resolution: int) -> dict[str, Task]:
    """The five tasks of papers since DPS, and two of blind restoration, with lengths to scale."""
    scale, noise = resolution / STANDARD_SIDE, Stage("gaussian-noise", {"sigma": STANDARD_NOISE})
    kernel = 2 * round(30 * scale) + 1
    five = {
        "sr4": ("4x super-resolution", Stage("resize", {"factor": 4})),
        "blur": ("Gaussian blur", Stage("gaussian-blur", {"sigma": 3 * scale, "size": kernel})),
        "motion": ("motion blur", Stage("motion-blur", {"size": kernel})),
        "box": ("missing box", Stage("box", {"size": resolution // 2, "margin": resolution // 8})),
        "random": ("70% missing pixels", Stage("random-pixels", {"share": 0.7})),
    }
    return {
        name: Task(name, (stage, noise), groups=("standard",), title=title)
        for name, (title, stage) in five.items()
    } | {
        "grey": Task("grey", (Stage("grey", {}),), title="no colour"),
        "mixed": Task("mixed", (Stage("mixed", {}),), title="blur + shrinking + noise + JPEG"),
    }
