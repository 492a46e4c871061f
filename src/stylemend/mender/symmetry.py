"""A face's other side often shows what a hole hides."""

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from stylemend.degradations.blur import GaussianBlur
from stylemend.mender.clues import USUAL_SIDE
from stylemend.tensors import area_resize, to_images

BORROWED = 0.5  # the share of the other side's detail, where the two sides match perfectly


def with_mirrored_detail(face: Tensor, guide: Tensor, holes: Tensor) -> Tensor:
    """An upright `face` (1, 3, S, S), changed in `holes` where its `guide` is symmetric."""
    guide = guide.clamp(0, 1)
    places = _counterparts(guide, face.shape[-1])

    def mirrored(x: Tensor) -> Tensor:
        return F.grid_sample(x.flip(3), places, "bicubic", align_corners=False)

    here, there = (x - _blurred(x, 5) for x in (guide, mirrored(guide)))
    likeness = 2 * _local(here * there, 6) / (_local(here**2 + there**2, 6) + 1e-4)
    is_shown = _blurred(mirrored(1 - holes).clamp(0, 1), 1.5)
    share = BORROWED * likeness.clamp(0, 1) * is_shown * _blurred(holes, 1.5) * holes
    detail = face - _blurred(face, 8)  # the light differs from side to side
    return face + share * (mirrored(detail) - detail)


def _counterparts(guide: Tensor, side: int) -> Tensor:
    """Where each pixel's counterpart is in the mirrored picture, for `grid_sample`."""
    grey = area_resize(guide, USUAL_SIDE).mean(1, keepdim=True)
    detail = grey - _blurred(grey, 8)
    evenly_lit = 0.5 + 0.15 * detail / (_local(detail**2, 10) + 0.02**2).sqrt()
    first, second = (to_images(x)[0][..., 0].copy() for x in (evenly_lit, evenly_lit.flip(3)))
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow = cv2.resize(finder.calc(first, second, np.empty(0)), (side, side))
    unmoved = F.affine_grid(torch.eye(2, 3)[None], [1, 1, side, side], align_corners=False)
    return (unmoved + torch.from_numpy(flow) * 2 / USUAL_SIDE).to(guide.device)


def _local(x: Tensor, sigma: float) -> Tensor:
    return _blurred(x.mean(1, keepdim=True), sigma)


def _blurred(x: Tensor, sigma: float) -> Tensor:
    """`sigma` is for a face of the usual side."""
    return GaussianBlur(sigma * x.shape[-1] / USUAL_SIDE).expected(x, {})
