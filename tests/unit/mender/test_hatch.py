import torch
from helpers import portrait
from hypothesis import given
from hypothesis import strategies as st

from stylemend.mender.hatch import without_hatch
from stylemend.tensors import Draws, to_batch

FACE = to_batch([portrait(128)])


@given(st.integers(64, 90), st.integers(64, 90), st.integers(0, 99))
def test_a_hatch_on_a_plain_wall_goes_at_any_size(height, width, seed):
    cell = Draws([seed]).normal(3, 8, 8)
    hatch = 0.002 * (cell - cell.mean((2, 3), True)).tile(12, 12)[..., :height, :width]
    left = without_hatch(0.5 + hatch, 8) - 0.5
    assert left.std() < 0.2 * hatch.std() and left.mean().abs() < 1e-4


def test_a_face_stays_within_an_8_bit_step_and_a_tiny_picture_exactly():
    assert (without_hatch(FACE, 8) - FACE).abs().max() < 1 / 255
    assert torch.equal(without_hatch(FACE[..., :16, :24], 8), FACE[..., :16, :24])
