"""Where detail is made up, its edges are slightly out of place. A clean target tells how far."""

import torch
from torch import Tensor

from stylemend.degradations.blur import GaussianBlur
from stylemend.mender.clues import USUAL_SIDE, Damage

SPAN = 3  # pixels of a usual face, which move together
FLAT = 0.02  # a slope below this hardly moves, so a plain wall takes up no rounding noise
PASSES, BOLDNESS = 8, 2  # the filter sees only the coarse part of a shift, so it asks too little


def with_edges_moved(face: Tensor, damage: Damage) -> Tensor:
    """Shifts that make the Wiener filter's corrections, by Lucas and Kanade's least squares."""
    scale = face.shape[-1] / USUAL_SIDE
    soft, nearby = GaussianBlur(scale).expected(face, {}), GaussianBlur(SPAN * scale)
    slopes = scale * torch.cat(torch.gradient(soft, dim=(2, 3)))
    steepness = nearby.expected(slopes.square().sum((0, 1), keepdim=True), {}) + FLAT**2
    for _ in range(PASSES):
        (corrected,) = damage.wiener.estimates(damage.seen, face, [1])
        shifts = nearby.expected((slopes * (corrected - face)).sum(1, keepdim=True), {}) / steepness
        face = face + BOLDNESS * (slopes * shifts).sum(0, keepdim=True)
    return face
