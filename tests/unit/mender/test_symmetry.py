import pytest
import torch
from helpers import portrait
from torch.nn import functional as F

from stylemend.degradations.blur import GaussianBlur
from stylemend.mender.symmetry import with_mirrored_detail
from stylemend.tensors import Draws, to_batch


def with_a_hole(side, off_centre):
    """A symmetric face, a softer guide, a hole over one eye, and the face with the guide in it."""
    half = to_batch([portrait(side)])[..., : side // 2]
    truth = torch.cat([half, half.flip(3)], 3).roll(off_centre, 3)
    guide, hole = GaussianBlur(side / 200).expected(truth, {}), torch.zeros(1, 1, side, side)
    hole[..., side // 3 : 2 * side // 3, side // 4 : side // 2 - side // 16] = 1
    return truth, guide, hole, truth.lerp(guide, hole)


@pytest.mark.parametrize(("side", "off_centre"), [(128, 0), (256, 3), (400, -5)])
def test_the_other_eye_sharpens_a_hole_and_nothing_beyond_its_rim_changes(side, off_centre):
    truth, guide, hole, face = with_a_hole(side, off_centre)
    result = with_mirrored_detail(guide, face, hole)
    assert ((result - truth) * hole).square().mean() < 0.2 * (face - truth).square().mean()
    far = 1 - F.max_pool2d(hole, 2 * (side // 20) + 1, 1, side // 20)
    assert ((result - guide) * far).abs().max() < 1e-3


def test_nothing_is_taken_from_another_hole():
    _, guide, hole, face = with_a_hole(256, 0)
    face = face + 0.1 * hole.flip(3) * Draws([0]).normal(3, 256, 256)
    change = with_mirrored_detail(guide, face, hole + hole.flip(3)) - guide
    assert change[..., 92:164, 70:106].abs().max() < 1e-3


def test_little_is_taken_from_a_side_that_shows_something_else():
    truth, _, hole, _ = with_a_hole(256, 0)
    stripes = 0.5 + 0.4 * (torch.arange(128) / 2).sin().expand(1, 3, 256, -1)
    guide = torch.cat([truth[..., :128], stripes], 3)
    change = with_mirrored_detail(guide, guide, hole) - guide
    assert (change * hole).norm() < 0.1 * ((guide.flip(3) - guide) * hole).norm()
