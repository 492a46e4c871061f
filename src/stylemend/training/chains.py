"""Random chains of our operators, at random strengths."""

import numpy as np

from stylemend.degradations.base import Degradation, Parameters
from stylemend.degradations.blur import GaussianBlur, MotionBlur
from stylemend.degradations.colour import Grey
from stylemend.degradations.composition import Composition
from stylemend.degradations.downsampling import FILTERS, Resize
from stylemend.degradations.jpeg import Jpeg
from stylemend.degradations.masks import Box, RandomPixels, Strokes
from stylemend.degradations.mixed import Mixed
from stylemend.degradations.noise import GaussianNoise, PhotonNoise
from stylemend.mender.clues import USUAL_SIDE


def draw_chain(side: int, rng: np.random.Generator) -> tuple[Composition, Parameters]:
    """A degradation of a picture of that side, and its random parameters."""

    def between(low: float, usual: float, high: float) -> float:
        return float(np.exp(rng.triangular(*np.log([low, usual, high]))))

    def sometimes(chance: float, stage: Degradation) -> list[Degradation]:
        return [stage] if rng.random() < chance else []

    blur = GaussianBlur(between(0.6, 3, 6))
    shake = MotionBlur(2 * round(between(4, 30, 31)) + 1)
    shrink = Resize(
        int(rng.choice([2, 3, 4, 6, 8], p=[0.15, 0.08, 0.5, 0.07, 0.2])), rng.choice(FILTERS)
    )
    noise = GaussianNoise(between(0.004, 0.025, 0.12))
    photons = PhotonNoise(between(5, 24, 200), between(0.02, 0.16, 0.65))
    jpeg = Jpeg(round(between(5, 12, 80)))
    holes = (
        Strokes(int(rng.integers(3, 14))) if rng.random() < 0.6 else Box(int(rng.integers(96, 160)))
    )
    # Each chain, and how often it is taken.
    chains: list[tuple[float, list[Degradation]]] = [
        (15, [blur, noise]),
        (12, [shake, noise]),
        (19, [shrink, *sometimes(0.65, noise)]),
        (10, [RandomPixels(rng.uniform(0.4, 0.85)), *sometimes(0.85, noise)]),
        (13, [*sometimes(0.15, noise), jpeg]),
        (6, [photons, *sometimes(0.3, jpeg), *sometimes(0.4, holes)]),
        (4, [GaussianNoise(between(0.005, 0.05, 0.6))]),
        (8, [holes, *sometimes(0.4, noise)]),
        (4, [shrink, *sometimes(0.7, photons), *sometimes(0.6, jpeg), *sometimes(0.4, holes)]),
        (
            5,
            [
                blur if rng.random() < 0.7 else shake,
                *sometimes(0.6, shrink),
                noise,
                *sometimes(0.6, jpeg),
            ],
        ),
        (4, [Mixed()]),
        (1, [Grey(), *sometimes(0.5, noise)]),
    ]
    weights = np.array([weight for weight, _ in chains])
    chain = Composition(tuple(chains[rng.choice(len(chains), p=weights / weights.sum())][1]))
    # Masks and `mixed` are drawn as for a whole face, of which this is a crop.
    whole = max(side, USUAL_SIDE)
    drawn = dict(chain.draw(whole, rng))
    if "mask" in drawn:
        top, left = rng.integers(whole - side + 1, size=2)
        drawn["mask"] = drawn["mask"][top : top + side, left : left + side]
    if "side" in drawn:
        drawn["side"] = drawn["side"] * side // whole
    return chain, drawn
