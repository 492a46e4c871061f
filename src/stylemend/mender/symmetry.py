"""A face's other side often shows what a hole hides."""

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from stylemend.degradations.blur import GaussianBlur
from stylemend.mender.clues import USUAL_SIDE
from stylemend.tensors import area_resize, to_images

# This and the blurs' widths were chosen on FFHQ's tuning faces and the London Set's last 48.
BORROWED = 0.9  # the share of the other side's detail, where the two sides match perfectly


def with_mirrored_detail(guide: Tensor, face: Tensor, holes: Tensor) -> Tensor:
    """An upright `guide` (1, 3, S, S), whose `holes` show the other side of the `face` itself.

    Their rims change too, so that the target can correct what is borrowed and leave no seam.
    Scattered dead pixels are holes as well, and their rims cover nearly the whole face.
    """
    guide, face = guide.clamp(0, 1), face.clamp(0, 1)
    places = _counterparts(face)

    def mirrored(x: Tensor) -> Tensor:
        return F.grid_sample(x.flip(3), places, "bicubic", "border", align_corners=False)

    here, real = (x - _blurred(x, 12) for x in (guide, face))  # the light differs from side to side
    there = mirrored(here)
    likeness = 2 * _local(here * there, 10) / (_local(here**2 + there**2, 10) + 1e-4)
    is_shown = _blurred(mirrored(1 - holes).clamp(0, 1), 1.5)
    is_needed = (4 * _blurred(holes, 3)).clamp(0, 1)
    return guide + BORROWED * likeness.clamp(0, 1) * is_shown * is_needed * (mirrored(real) - here)


def _counterparts(face: Tensor) -> Tensor:
    """Where each pixel's counterpart is in the mirrored picture, for `grid_sample`."""
    side, grey = face.shape[-1], area_resize(face, USUAL_SIDE).mean(1, keepdim=True)
    detail = grey - _blurred(grey, 8)
    evenly_lit = 0.5 + 0.15 * detail / (_local(detail**2, 10) + 0.02**2).sqrt()
    first, second = (to_images(x)[0][..., 0].copy() for x in (evenly_lit, evenly_lit.flip(3)))
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow = finder.calc(first, second, np.empty(0))
    # Followed closely, it would bend the real features into the shapes that were made up.
    flow = cv2.resize(cv2.GaussianBlur(flow, (0, 0), 10), (side, side))
    unmoved = F.affine_grid(torch.eye(2, 3)[None], [1, 1, side, side], align_corners=False)
    return (unmoved + torch.from_numpy(flow) * 2 / USUAL_SIDE).to(face.device)


def _local(x: Tensor, sigma: float) -> Tensor:
    return _blurred(x.mean(1, keepdim=True), sigma)


def _blurred(x: Tensor, sigma: float) -> Tensor:
    """`sigma` is for a face of the usual side."""
    return GaussianBlur(sigma * x.shape[-1] / USUAL_SIDE).expected(x, {})
