"""A fit of the prior to one face, which guides `mend` where the photo has too little to go on."""

import cv2
import numpy as np
import torch

from stylemend.degradations.base import collate
from stylemend.degradations.colour import Grey
from stylemend.degradations.composition import Composition
from stylemend.degradations.downsampling import Rescale
from stylemend.degradations.evidence import Evidence
from stylemend.faces.align import quad_side
from stylemend.faces.measure import window
from stylemend.mender import clues
from stylemend.photos.boxes import Box, resized
from stylemend.photos.damage import Damage
from stylemend.photos.files import Photograph
from stylemend.photos.mending import Guide, Mending
from stylemend.photos.placement import Placement
from stylemend.photos.tone import brightness
from stylemend.restoration.guide import guides
from stylemend.restoration.models import Models
from stylemend.restoration.problem import Problem, Report
from stylemend.tensors import Draws, to_batch, to_images

SMALLEST_WINDOW = 32  # LPIPS needs this many pixels
GUIDE_SIDE = 512
GUIDED_BLUR = 1 / 200  # of the crop's side
LARGE_HOLE = 0.023  # the radius that hides an eye, as a share of the crop


def is_blurred(damage: Damage, face_side: float) -> bool:
    """Enough that a guide helps, or so that it has lost its eyes by `mend`'s own rule."""
    if damage.reduction > 1 and damage.blur > GUIDED_BLUR * face_side:
        return True
    reduction = max(damage.reduction, face_side / clues.USUAL_SIDE)
    seen = Evidence.exact(torch.zeros(1, 3, *[max(8, round(face_side / reduction))] * 2))
    chain = Composition((Rescale(seen.image.shape[2:]), *damage.stages(reduction)))
    measured = clues.Damage(chain, seen, collate([{}], "cpu"), [clues.USUAL_SIDE] * 2)
    return measured.needs_guide(clues.USUAL_SIDE)


def has_large_hole(photo: Photograph, quad: np.ndarray) -> bool:
    masked = window(photo.damaged, quad).view(np.uint8)
    depth = cv2.distanceTransform(masked, cv2.DIST_L2, 3).max() if masked.any() else 0
    return bool(depth > LARGE_HOLE * quad_side(quad))


def fit_guide(mending: Mending, quad: np.ndarray, models: Models, report: Report) -> Guide:
    """The aligned face that, placed in the photo and damaged, looks like the photo."""
    photo, damage, options = mending.photo, mending.damage, mending.options
    box, device = Box.around(quad), models.device
    box = Box(box.left, box.top, box.left + max(box.size), box.top + max(box.size))
    reduction = max(damage.reduction, quad_side(quad) / models.resolution)
    side = max(SMALLEST_WINDOW, round(box.size[0] / reduction / 8) * 8)
    usable = np.zeros(box.size, np.uint8)
    inside = box.within(Box.of(photo.pixels))
    usable[inside.seen_from(box).slices] = 255 * ~photo.damaged[inside.slices]
    pixels = resized(box.cut(photo.pixels), (side, side))
    if mending.tone:
        pixels = np.dstack([brightness(pixels)] * 3)

    placement = Placement((quad - box[:2]) / box.size[0], side, device)
    known = (to_batch([resized(usable, (side, side))], device) > 0.7) & placement.inside
    tone = [Grey()] if mending.tone else []
    rest = Composition((placement, *tone, *damage.stages(box.size[0] / side)))
    evidence, draws = (
        Evidence(to_batch([pixels], device), known.float()),
        Draws([options.seed], device),
    )
    problem = Problem(evidence.image, models.resolution, rest, {}, draws, models, report)
    (face,) = to_images(guides(problem, rest, evidence, options.steps, GUIDE_SIDE))
    return Guide(np.dstack([brightness(face)] * 3) if mending.tone else face, quad)
