import re

import numpy as np
import pytest
import torch
from helpers import TINY, portrait
from photo_helpers import ASTRONAUT, CROP, FACE, QUICK, exif, noisy
from PIL import Image, ImageOps

from stylemend.degradations.transforms import block_dct
from stylemend.errors import InputError
from stylemend.faces.align import whole_quad
from stylemend.images import resize, to_bytes
from stylemend.metrics.case import Judges
from stylemend.metrics.perceptual import distance, embed
from stylemend.metrics.pixels import decibels as psnr
from stylemend.photos import damage
from stylemend.photos.face import Window
from stylemend.photos.files import read_photograph
from stylemend.photos.options import Options
from stylemend.photos.stages import Placement

pytestmark = pytest.mark.usefixtures("weights")


def test_a_real_face_improves_and_the_rest_is_untouched(restore, weights):
    damaged = noisy(ASTRONAUT, 20)
    result = restore(damaged, steps=20, resolution=128, device="cpu")
    face, judges = np.s_[60:190, 160:290], Judges(weights, torch.device("cpu"))
    before, after = (
        distance(x[face], embed(ASTRONAUT[face], judges), judges) for x in (damaged, result)
    )
    assert after < 0.75 * before
    assert np.array_equal(result[260:], damaged[260:]) and np.array_equal(
        result[:, 360:], damaged[:, 360:]
    )


def test_an_undamaged_photo_comes_back_unchanged(restore):
    assert psnr(restore(ASTRONAUT, **QUICK), ASTRONAUT) > 45


def test_each_of_several_faces_is_restored(restore):
    pair = noisy(np.hstack([ASTRONAUT[:256, 100:356], ASTRONAUT[:256, 356:100:-1]]), 12)
    changed = (restore(pair, **QUICK) != pair).any(2)
    assert changed[100:140, 110:140].mean() > 0.9 and changed[100:140, 372:402].mean() > 0.9


@pytest.mark.parametrize(
    "image", [ASTRONAUT[300:, :200], resize(ASTRONAUT, 48)], ids=["none", "tiny"]
)
def test_no_face_and_a_tiny_face_are_said_plainly(restore, image):
    with pytest.raises(InputError, match=r"no face was found.*narrower than about 25 px"):
        restore(image, **QUICK)


def test_colour_can_be_asked_for(restore):
    result = restore(FACE.convert("L"), colour=True, aligned=True, prior=str(TINY), steps=3)
    assert np.ptp(result, axis=2).mean() > 2


@pytest.mark.parametrize("tint", [(1, 1, 1), (1, 0.88, 0.7)], ids=["grey", "sepia"])
def test_a_monochrome_portrait_keeps_its_tone(restore, tint):
    toned = to_bytes(np.asarray(FACE.convert("L"))[..., None] / 255 * tint)
    result = restore(toned, scale=2, **CROP).astype(float)
    assert np.abs(result - result[..., :1] * tint).max() <= (3 if tint[2] < 1 else 0)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_jpeg_grid_and_tables_follow_the_orientation(tmp_path, orientation):
    stored = ImageOps.autocontrast(Image.fromarray(portrait(128)[:101, :117]).convert("L"))
    stored.point(lambda level: 60 + level // 2).save(
        tmp_path / "a.jpg", quality=30, **exif(orientation)
    )
    photo = read_photograph(tmp_path / "a.jpg", None)
    window = Window.around(whole_quad(40) + 25, photo.grid, 16)
    steps = block_dct(255 * window.cut(photo.pixels, "cpu") - 128) / torch.tensor(
        photo.jpeg.luma_table
    )
    # Rounding to 8 bits moves a block's mean by up to 4 units, and its step here is 27.
    assert (steps - steps.round()).abs().max() < 4 / 27


@pytest.mark.parametrize(
    ("change", "save", "words"),
    [
        (np.copy, {"quality": 20, "subsampling": "4:4:4"}, "JPEG of about quality 20 at 4:4:4"),
        (np.copy, {"quality": 60, "subsampling": "4:2:2"}, "JPEG of about quality 60 at 4:2:2"),
        (
            lambda x: noisy(x, 15),
            {"quality": 100},
            r"noise of 1[45]\.\d grey levels, no visible JPEG",
        ),
        (lambda x: resize(resize(x, 64), 256), {"quality": 100}, r"true resolution of (64|85) px"),
    ],
)
def test_the_damage_is_worked_out_and_can_be_overridden(tmp_path, change, save, words):
    Image.fromarray(change(ASTRONAUT[:256, 100:356])).save(tmp_path / "a.jpg", **save)
    photo, quad = read_photograph(tmp_path / "a.jpg", None), whole_quad(256)
    assert re.search(words, str(damage.estimate(photo, quad, Options())))
    given = Options(face_resolution=32, noise=7, jpeg_quality=5, chroma="420")
    expected = "32 px, noise of 7.0 grey levels, JPEG of about quality 5 at 4:2:0"
    assert expected in str(damage.estimate(photo, quad, given))


def test_a_placements_gradient_is_its_transpose():
    quad = 0.5 + (whole_quad(1) - 0.5) @ np.array([[0.6, 0.2], [-0.2, 0.6]])
    placement = Placement(quad, 80, torch.device("cpu"))
    x = torch.from_numpy(portrait(64) / 255).float().permute(2, 0, 1)[None].requires_grad_()
    weight = torch.linspace(0, 1, 80) * placement.feathered
    total = (placement.expected(x, {}) * weight).sum()
    assert (torch.autograd.grad(total, x)[0] * x).sum().item() == pytest.approx(
        total.item(), rel=0.02
    )


def test_the_same_seed_gives_the_same_bytes(restore):
    first, second, other = (restore(FACE, f"{n}.png", seed=n // 2, **CROP) for n in range(3))
    assert np.array_equal(first, second) and not np.array_equal(first, other)
