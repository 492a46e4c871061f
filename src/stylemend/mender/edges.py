"""Where detail is made up, its edges are slightly out of place. The target tells how far."""

from collections.abc import Callable

import torch
from torch import Tensor

from stylemend.degradations.blur import GaussianBlur

SPAN = 3  # pixels, which move together
FLAT = 0.02  # a slope below this hardly moves, so a plain wall takes up no noise or block edges
BOLDNESS = 2  # a correction holds only the coarse part of a shift, so it asks too little


def with_edges_moved(
    picture: Tensor, corrected: Callable[[Tensor], Tensor], passes: int, scale: float = 1
) -> Tensor:
    """As near to `corrected` as small shifts bring it, by Lucas and Kanade's least squares.

    The edges are taken to be `scale` pixels wide.
    """
    soft, nearby = GaussianBlur(scale).expected(picture, {}), GaussianBlur(SPAN * scale)
    slopes = scale * torch.cat(torch.gradient(soft, dim=(2, 3)))
    steepness = nearby.expected(slopes.square().sum((0, 1), keepdim=True), {}) + FLAT**2
    for _ in range(passes):
        wanted = (slopes * (corrected(picture) - picture)).sum(1, keepdim=True)
        shifts = nearby.expected(wanted, {}) / steepness
        picture = picture + BOLDNESS * (slopes * shifts).sum(0, keepdim=True)
    return picture
