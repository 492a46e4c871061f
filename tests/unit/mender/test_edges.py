import torch
from helpers import damage_of, portrait

import stylemend
from stylemend.degradations.blur import GaussianBlur
from stylemend.mender.edges import with_edges_moved
from stylemend.tensors import Draws, to_batch

FACE = to_batch([portrait(128)])


def damaged(picture, task):
    return damage_of(stylemend.degrade(picture, task))


def test_a_face_that_is_half_a_pixel_out_moves_back():
    shifted = (FACE + FACE.roll(1, 3)) / 2
    moved = with_edges_moved(shifted, damaged(FACE, "upsampling-M").filtered, 8, 0.5)
    assert (moved - FACE)[..., 4:].square().mean() < 0.7 * (shifted - FACE)[..., 4:].square().mean()


def test_a_plain_wall_takes_up_none_of_the_noise():
    wall = torch.full_like(FACE, 0.5)
    assert (
        with_edges_moved(wall, damaged(wall, "denoising-M").filtered, 8) - wall
    ).abs().max() < 1e-4


def test_a_small_change_to_the_face_stays_small():
    damage, soft = damaged(FACE, "upsampling-M"), GaussianBlur(1).expected(FACE, {})
    nudged = soft + 1e-4 * Draws([0]).normal(3, 128, 128)
    first, second = (with_edges_moved(x, damage.filtered, 8, 0.5) for x in (soft, nudged))
    assert (first - second).abs().max() < 2e-3


def test_it_is_only_for_a_target_that_is_clean_but_coarse():
    assert all(damaged(FACE, task).is_clean_but_coarse() for task in ("upsampling-M", "UP"))
    assert not any(damaged(FACE, task).is_clean_but_coarse() for task in ("box", "grey", "UN"))
