"""LPIPS teaches the network to draw a faint hatch in place of texture. This takes it out."""

from torch import Tensor

from stylemend.degradations.evidence import local_mean

FAINT = 0.01  # the hatch is weaker than this, so stronger detail is the picture's own
FEWEST_CELLS = 64  # with fewer, the picture's own detail does not average out


def without_hatch(picture: Tensor, stride: int) -> Tensor:
    """The picture (B, 3, H, W), less the detail that repeats with the network's stride."""
    height, width = picture.shape[2:]
    down, across = height // stride, width // stride
    if down * across < FEWEST_CELLS:
        return picture
    detail = (picture - local_mean(picture, None, 3)).clamp(-FAINT, FAINT)
    cells = detail[..., : down * stride, : across * stride].unflatten(3, (across, stride))
    hatch = cells.unflatten(2, (down, stride)).mean((2, 4))
    hatch = hatch - hatch.mean((2, 3), keepdim=True)
    return picture - hatch.tile(down + 1, across + 1)[..., :height, :width]
