import numpy as np
import pytest
import torch
from helpers import portrait
from hypothesis import given
from hypothesis import strategies as st
from photo_helpers import ASTRONAUT, CROP, FACE, QUICK, noisy
from PIL import Image

import stylemend
from stylemend.errors import InputError
from stylemend.faces.align import whole_quad
from stylemend.images import resize, to_bytes
from stylemend.metrics.case import Judges
from stylemend.metrics.perceptual import distance, embed
from stylemend.metrics.pixels import decibels as psnr
from stylemend.photos import mending
from stylemend.photos.boxes import Box
from stylemend.photos.photograph import head_share
from stylemend.photos.placement import Placement

pytestmark = pytest.mark.usefixtures("weights")
HEAD = ASTRONAUT[:256, 100:356]
PAIR = np.hstack([HEAD, HEAD[:, ::-1]])


@pytest.fixture(scope="module")
def lpips(weights):
    judges = Judges(weights, torch.device("cpu"))
    return lambda image, truth: distance(image, embed(truth, judges), judges)


def test_a_grainy_photo_improves_in_its_face_and_elsewhere(restore, lpips):
    damaged = noisy(photo := ASTRONAUT[:320], 20)
    result = restore(damaged, device="cpu")
    for part in (np.s_[60:190, 160:290], np.s_[190:, 380:]):
        assert lpips(result[part], photo[part]) < 0.75 * lpips(damaged[part], photo[part])


def test_a_blurred_face_is_sharpened_with_the_prior_and_more_so_with_strength(restore, lpips):
    damaged, options = resize(resize(HEAD, 56), 256), {"resolution": 128, "steps": 20}
    faint, usual = (restore(damaged, f"{s}.png", strength=s, **options) for s in (0, 0.5))
    assert lpips(usual, HEAD) < min(lpips(faint, HEAD), 0.9 * lpips(damaged, HEAD))
    assert psnr(faint, HEAD) > psnr(damaged, HEAD) - 0.3


def test_an_undamaged_photo_comes_back_unchanged(tmp_path, caplog):
    caplog.set_level("INFO")
    Image.fromarray(ASTRONAUT).save(tmp_path / "a.png")
    (outcome,) = stylemend.restore_photos(tmp_path / "a.png", tmp_path / "out", **QUICK)
    assert not outcome.changed and np.array_equal(Image.open(outcome.output), ASTRONAUT)
    assert "0 restored, 1 unchanged, 0 failed" in caplog.text and "try --scale" in caplog.text


@pytest.mark.parametrize("side", [48, 64])
def test_a_clean_small_face_is_enlarged_no_worse_than_bicubic(restore, lpips, side):
    truth, small = portrait(4 * side), portrait(side)
    result = restore(small, scale=4, steps=0)
    bicubic = resize(small, 4 * side, Image.Resampling.BICUBIC)
    assert psnr(result, truth) > psnr(bicubic, truth) - 0.3
    assert lpips(result, truth) < lpips(bicubic, truth)


def test_a_photo_with_no_face_is_cleaned_and_that_is_said(restore, caplog):
    caplog.set_level("INFO")
    damaged = noisy(photo := ASTRONAUT[300:, :200], 15)
    assert psnr(restore(damaged, **QUICK), photo) > psnr(damaged, photo) + 3
    assert "No face was found" in caplog.text


@pytest.mark.parametrize("shape", [(1, 1), (3, 40), (17, 5)])
def test_a_picture_of_any_shape_is_enlarged(restore, shape):
    assert restore(HEAD[: shape[0], : shape[1]], scale=2, **QUICK).shape == (
        *2 * np.array(shape),
        3,
    )


@pytest.mark.parametrize("faces", [None, [2]])
def test_with_faces_only_all_else_is_exact(restore, faces):
    damaged = noisy(PAIR, 12)
    changed = (restore(damaged, faces_only=True, faces=faces, **QUICK) != damaged).any(2)
    assert changed[100:140, 372:402].mean() > 0.9
    assert changed[100:140, 110:140].mean() == pytest.approx(0 if faces else 1, abs=0.1)
    assert not changed[230:].any() and not changed[:, 240:272].any()


def test_a_face_that_is_not_there_cannot_be_picked(restore):
    with pytest.raises(InputError, match="has no face 3"):
        restore(PAIR, faces=[1, 3], **QUICK)


def test_tiles_leave_no_seam(restore, monkeypatch):
    damaged, options = noisy(HEAD[:192, :192], 12), {"noise": 12, "steps": 0}
    whole = restore(damaged, **options)
    monkeypatch.setattr(mending, "TILE", 100)
    error = np.abs(restore(damaged, "b.png", **options) - whole.astype(float))
    assert 0 < error[:, 94:98].mean() < 0.8 and error[94:98].mean() < 0.8


@given(st.floats(20, 90), st.floats(-30, 30), st.floats(0.7, 1.4))
def test_neighbours_do_not_paint_over_each_other(right, down, size):
    quads = [whole_quad(100), (whole_quad(100) - 50) * size + 50 + (right + 10, down)]
    mine, theirs = (head_share(Box(0, 0, 100, 100), 1, quad, quads) for quad in quads)
    assert mine[49, 50] > 0.99 and not (mine * theirs).any()


@given(st.integers(1, 300), st.integers(1, 300), st.floats(8, 400))
def test_tiles_cover_each_pixel_once(width, height, side):
    counts = np.zeros((height, width))
    for tile in Box.of(counts).tiles(side):
        counts[tile.slices] += 1
        assert max(tile.size) <= side + 1
    assert (counts == 1).all()


@pytest.mark.parametrize("tint", [(1, 1, 1), (1, 0.88, 0.7)], ids=["grey", "sepia"])
def test_a_monochrome_portrait_keeps_its_tone(restore, tint):
    toned = to_bytes(np.asarray(FACE.convert("L"))[..., None] / 255 * tint)
    result = restore(toned, scale=2, **CROP).astype(float)
    assert np.abs(result - result[..., :1] * tint).max() <= (3 if tint[2] < 1 else 0)


def test_hand_colouring_on_a_monochrome_print_survives(restore):
    print_ = np.array(FACE.convert("L").convert("RGB"))
    print_[40:56, 8:24] = 200, 40, 40
    assert np.abs(restore(print_, **CROP)[46:50, 14:18] - np.array([200, 40, 40])).max() < 12


def test_a_placements_gradient_is_its_transpose():
    quad = 0.5 + (whole_quad(1) - 0.5) @ np.array([[0.6, 0.2], [-0.2, 0.6]])
    placement = Placement(quad, 80, torch.device("cpu"))
    x = torch.from_numpy(portrait(64) / 255).float().permute(2, 0, 1)[None].requires_grad_()
    weight = torch.linspace(0, 1, 80) * (1 - placement.there.norm(dim=3)).relu()
    total = (placement.expected(x, {}) * weight).sum()
    assert (torch.autograd.grad(total, x)[0] * x).sum().item() == pytest.approx(
        total.item(), rel=0.02
    )


def test_the_same_seed_gives_the_same_bytes(restore):
    options = CROP | {"scale": 2, "strength": 1}
    first, second, other = (restore(FACE, f"{n}.png", seed=n // 2, **options) for n in range(3))
    assert np.array_equal(first, second) and not np.array_equal(first, other)
