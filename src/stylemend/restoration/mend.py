"""`mend`: a Wiener filter through the operator, then a small network, and both once more.

The network has learnt from the prior's samples alone: see `stylemend.training`.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple, cast

import torch
from torch import Tensor
from torch.nn import functional as F

from stylemend.degradations.base import Collated
from stylemend.degradations.evidence import Evidence, local_mean
from stylemend.degradations.jpeg import Jpeg
from stylemend.mender.clues import USUAL_SIDE, Clues, Damage
from stylemend.mender.drafter import Drafter
from stylemend.mender.edges import with_edges_moved
from stylemend.mender.file import Kind, load
from stylemend.mender.hatch import without_hatch
from stylemend.mender.network import Network
from stylemend.mender.symmetry import with_mirrored_detail
from stylemend.mender.tiles import in_tiles
from stylemend.restoration.guide import sketched_guides
from stylemend.restoration.methods import Mend
from stylemend.restoration.models import Models
from stylemend.restoration.problem import Problem
from stylemend.tensors import Draws
from stylemend.weights.register import DRAFTER, FACE_PRIORS, MEND_NETWORK


class Trust(NamedTuple):
    """A fit is sharp but partly wrong, and the network alone is soft but seldom wrong.

    On FFHQ's tuning faces, these shares score better than either.
    """

    guided: float = 0.6  # of the result. The rest is unguided
    unrefined: float = 0  # of the guided part: the filtered guide, which the network would soften
    filtered: float = 0  # of the unguided part: the filter's estimate, which makes nothing up


USUAL_TRUST = Trust()
FILTERED_WHEN_SMALL = 0.1  # enlarging takes all that was made up at half size for fact
JPEG_PASSES, COARSE_PASSES = 3, 8  # of moving edges. More keep the identity better, but cost LPIPS
# A draft's finer detail is too faint to go by. Each side leaves other streaks, so both are used.
DRAFT_SIDES = (40, 48)
HOLE = 0.1  # where less of a pixel than this reaches the target
BOUNDED = 0.5  # more keeps the identity better, but brings block edges back


def mended(
    network: Network, damage: Damage, guide: Tensor | None, draws: Draws, trust: Trust = USUAL_TRUST
) -> Tensor:
    """One picture (1, 3, H, W), of any size and shape."""
    # The network has learnt to make up a few octaves at most, so more are added one at a time.
    if smaller := damage.at_half_size():
        guide = None if guide is None else F.avg_pool2d(guide, 2)
        small = mended(network, smaller, guide, draws, trust._replace(filtered=FILTERED_WHEN_SMALL))
        damage, guide = damage.of_shrinking_to(small), None
    unguided = damage.clues(None, "nothing", draws)
    if damage.keeps_outlines():
        result = _in_two_rounds(network, damage, unguided, draws)
        result = result.lerp(unguided.cautious, trust.filtered)
    else:  # the network would take every dark blot for an eye
        result = unguided.cautious
    if guide is not None:
        in_holes = (1 - 10 * local_mean(damage.coverage, None, 2)).relu()
        first = damage.clues(guide, "prior", draws)
        guided = _in_two_rounds(network, damage, first, draws)
        guided = guided.lerp(first.cautious, trust.unrefined * (1 - in_holes))
        result = result.lerp(guided, trust.guided + (1 - trust.guided) * in_holes)
    return _held_to_the_target(result, damage)


def _held_to_the_target(result: Tensor, damage: Damage) -> Tensor:
    match damage.rest.stages:
        case ():  # where pixels are merely missing, the others are kept exactly
            return damage.seen.fuse(result)
        case (Jpeg(),) if not any(side % 16 for side in damage.size):
            # The filter takes JPEG's rounding for noise, but it also bounds each coefficient.
            result = with_edges_moved(result, damage.bounded, JPEG_PASSES)
            return result.lerp(damage.bounded(result), BOUNDED)
    return result


def _in_two_rounds(network: Network, damage: Damage, first: Clues, draws: Draws) -> Tensor:
    # The filter has corrected a guess by what the target proves. The network supplies the rest.
    guess = in_tiles(network, first)
    # The result is a better guess, which leaves the filter less to get wrong.
    # Seen in a mirror, it does not lead the network into the same mistakes again.
    result = in_tiles(network, damage.clues(guess, "network", draws).mirrored()).flip(3)
    return without_hatch(result, network.stride)


def restore(
    problem: Problem,
    steps: int = Mend.steps,
    network: Path | None = None,
    drafter: Path | None = None,
) -> Tensor:
    side, models = problem.resolution, problem.models
    mender = _loaded(network or MEND_NETWORK, Network, models)
    is_face = Path(models.prior_name).stem in FACE_PRIORS
    if is_face and not (drafter or network):
        drafter = DRAFTER
    drafting = _loaded(drafter, Drafter, models) if drafter and steps else None
    fits = cache(lambda: _fit(problem, steps).split(1))
    pictures = []
    for i, (one, seed) in enumerate(zip(problem.one_by_one(), problem.draws.seeds, strict=True)):
        damage = Damage.of(one.target, one.degradation, cast(Collated, one.drawn), side)
        draws = Draws([seed], problem.target.device)
        if drafting and damage.suits_drafter():
            picture = _drafted(mender, drafting, damage, draws)
        elif steps and damage.needs_guide(side):
            # A small network cannot invent a missing eye, so a short fit of the prior guides it.
            guide = _with_own_features(fits()[i], damage) if is_face else fits()[i]
            picture = mended(mender, damage, guide, draws)
            if damage.is_clean_but_coarse():
                picture = _with_true_edges(picture, damage)
        else:
            picture = mended(mender, damage, None, draws)
        pictures.append(picture)
    return torch.cat(pictures)


def _drafted(network: Network, drafter: Drafter, damage: Damage, draws: Draws) -> Tensor:
    if smaller := damage.at_half_size():
        small = _drafted(network, drafter, smaller, draws)
        return mended(network, damage.of_shrinking_to(small), None, draws)
    estimate = damage.filtered(damage.wiener.grey)
    draft = (drafter(estimate) + drafter(estimate.flip(3)).flip(3)) / 2
    faces = [mended(network, damage.of_shrinking_to(draft, s), None, draws) for s in DRAFT_SIDES]
    return _with_true_edges(torch.cat(faces).mean(0, keepdim=True), damage)


def _with_own_features(guide: Tensor, damage: Damage) -> Tensor:
    """A guide is partly of someone else, but this face's other side may show what is missing."""
    if damage.seen.known.all():
        return guide
    face = damage.filtered(guide.clamp(0, 1).contiguous())
    return with_mirrored_detail(guide, face, (damage.coverage < HOLE).float())


def _with_true_edges(face: Tensor, damage: Damage) -> Tensor:
    return with_edges_moved(face, damage.filtered, COARSE_PASSES, face.shape[-1] / USUAL_SIDE)


def _fit(problem: Problem, steps: int) -> Tensor:
    rest, evidence = problem.degradation.expose(Evidence.exact(problem.target), problem.drawn)
    return sketched_guides(problem, rest, evidence, steps)


def _loaded(file: Path, kind: type[Kind], models: Models) -> Kind:
    if (file, kind) not in models.menders:
        with models.loading():
            models.menders[file, kind] = load(file, kind).to(models.device)
    return models.menders[file, kind]
