"""The benchmark's tasks. A task is a list of stages, each an operator's name and its settings."""

from itertools import combinations
from typing import Any

Stage = dict[str, Any]

LEVELS = ("XS", "S", "M", "L", "XL")
MIN_TARGET_SIDE = 16  # what VGG needs to score fidelity

DEGRADATIONS: dict[str, list[Stage]] = {
    "upsampling": [{"operator": "downsampling", "factor": f} for f in (2, 4, 8, 16, 32)],
    "denoising": [
        {"operator": "photon-noise", "photons": photons, "dead_share": dead_share}
        for photons, dead_share in ((96, 0.04), (48, 0.08), (24, 0.16), (12, 0.32), (6, 0.64))
    ],
    "deartifacting": [{"operator": "jpeg", "quality": q} for q in (18, 15, 12, 9, 6)],
    "inpainting": [{"operator": "strokes", "count": n} for n in (1, 5, 9, 13, 17)],
}
LETTERS = dict(zip("UNAP", DEGRADATIONS, strict=True))

SINGLE_TASKS = {
    f"{name}-{level}": [stage]
    for name, stages in DEGRADATIONS.items()
    for level, stage in zip(LEVELS, stages, strict=True)
}
COMPOSED_TASKS = {
    "".join(letters): [DEGRADATIONS[LETTERS[letter]][LEVELS.index("M")] for letter in letters]
    for size in (2, 3, 4)
    for letters in combinations(LETTERS, size)
}
PAPER_TASKS = SINGLE_TASKS | COMPOSED_TASKS


def linear_tasks(gaussian_sigmas: list[float], uncropping_share: float) -> dict[str, list[Stage]]:
    """The extra tasks of the comparison with DDRM, whose strengths the paper does not give."""
    return {
        f"gaussian-{level}": [{"operator": "gaussian-noise", "sigma": sigma}]
        for level, sigma in zip(LEVELS, gaussian_sigmas, strict=True)
    } | {"uncropping": [{"operator": "corner", "share": uncropping_share}]}


def is_linear(stages: list[Stage]) -> bool:
    linear = ("downsampling", "gaussian-noise", "strokes", "corner")
    return len(stages) == 1 and stages[0]["operator"] in linear


def min_resolution(stages: list[Stage]) -> int:
    factors = [stage["factor"] for stage in stages if stage["operator"] == "downsampling"]
    return MIN_TARGET_SIDE * max(factors, default=1)
