"""Restoring one photograph as its survey says: the whole picture first, and then each face."""

import time
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import torch

from stylemend.degradations.base import collate
from stylemend.degradations.composition import Composition
from stylemend.degradations.evidence import Evidence
from stylemend.faces.align import to_crop
from stylemend.mender import clues
from stylemend.photos.boxes import Box, resized
from stylemend.photos.damage import Damage
from stylemend.photos.guide import fit_guide
from stylemend.photos.mending import Mending
from stylemend.photos.networks import Networks
from stylemend.photos.options import FITTED_SIDE, Options
from stylemend.photos.survey import Survey
from stylemend.restoration.mend import mended
from stylemend.tensors import Draws

# A head in its aligned crop, as shares of the side: its middle, and how far it reaches.
HEAD_MIDDLE, HEAD_REACH, FEATHER = (0.5, 0.49), (0.42, 0.5), 0.2
UNIT = 256**2  # of work: mending this many pixels


def restore_photograph(
    survey: Survey, networks: Networks, advance: Callable[[float], None]
) -> np.ndarray:
    """The result's pixels. `advance` is told of each piece of `work` that is done."""
    photo, options = survey.of_picture.photo, survey.of_picture.options
    if not survey.changes_anything:
        return photo.pixels
    scale, quads = options.scale, [face.quad for face in survey.faces]
    canvas = resized(photo.pixels, Box.of(photo.pixels).scaled(scale).size)
    for tile in survey.tiles:
        canvas[tile.scaled(scale).slices] = survey.of_picture.restored(tile, networks.mender, None)
        advance(_work_on(tile, survey.of_picture))
    mending, step = survey.of_faces, _work_of_a_step(options)
    for face in survey.faces:
        guide = None
        if face.is_guided:
            guide = fit_guide(mending, face.quad, networks.models, lambda *_: advance(step))
        for tile in face.tiles:
            restored = mending.restored(tile, networks.mender, guide)
            area = canvas[tile.scaled(scale).slices]
            share = 1 if options.aligned else head_share(tile, scale, face.quad, quads)
            area[:] = (area + share * (restored - area.astype(np.float32))).round()
            advance(_work_on(tile, mending) * (1 + face.is_guided))
    return survey.fading.undone(canvas) if survey.fading else canvas


def head_share(tile: Box, scale: int, own: np.ndarray, quads: Sequence[np.ndarray]) -> np.ndarray:
    """(H, W, 1): 1 on a head, and falling to 0 around it and halfway to any neighbour's."""
    rows, columns = np.mgrid[tile.scaled(scale).slices]
    points = (np.c_[columns.ravel(), rows.ravel()] + 0.5) / scale

    def distance(quad: np.ndarray) -> np.ndarray:
        return np.linalg.norm((to_crop(quad, points) - HEAD_MIDDLE) / HEAD_REACH, axis=1)

    mine = distance(own)
    room = 1 - mine
    for quad in quads:
        if quad is not own and min(Box.around(quad).within(tile).size) > 0:
            room = np.minimum(room, distance(quad) - mine)
    rise = (room / FEATHER).clip(0, 1).reshape(*rows.shape, 1)
    return rise**2 * (3 - 2 * rise)


def work(survey: Survey) -> float:
    options = survey.of_faces.options
    total = sum(_work_on(tile, survey.of_picture) for tile in survey.tiles)
    for face in survey.faces:
        total += sum(_work_on(tile, survey.of_faces) for tile in face.tiles) * (1 + face.is_guided)
        total += face.is_guided * options.steps * _work_of_a_step(options)
    return total


@lru_cache(1)
def seconds_a_unit(networks: Networks) -> float:
    """By mending a blurred picture of that size twice, of which the first warms up."""
    seen, device = Evidence.exact(torch.zeros(1, 3, 256, 256).to(networks.device)), networks.device
    for _ in range(2):
        start, chain = time.monotonic(), Composition(tuple(Damage(0.8, 8).stages(1)))
        damage = clues.Damage(chain, seen, collate([{}], device), (256, 256))
        mended(networks.mender, damage, None, Draws([0], device)).cpu()
    return time.monotonic() - start


def _work_on(tile: Box, mending: Mending) -> float:
    width, height = mending.with_margin(tile).size
    return width * height * mending.zoom**2 / UNIT


def _work_of_a_step(options: Options) -> float:
    """Its time grows with the side and not the area, since a generator's fine layers are narrow."""
    return (options.resolution or FITTED_SIDE) / 256
