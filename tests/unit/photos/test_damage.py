import cv2
import pytest
import torch
from helpers import portrait
from photo_helpers import ASTRONAUT, exif, noisy
from PIL import Image, ImageOps

from stylemend.degradations.transforms import block_dct
from stylemend.faces.align import whole_quad
from stylemend.mender.file import load
from stylemend.mender.gauge import Gauge
from stylemend.photos import damage
from stylemend.photos.boxes import Box
from stylemend.photos.files import read_photograph
from stylemend.photos.options import Options
from stylemend.tensors import to_batch
from stylemend.weights.register import GAUGE

HEAD = ASTRONAUT[:256, 100:356]


@pytest.fixture
def read(tmp_path):
    def read(image, save=None, **options):
        Image.fromarray(image).save(path := tmp_path / ("a.jpg" if save else "a.png"), **save or {})
        photo, gauge = read_photograph(path, None), load(GAUGE, Gauge)
        return damage.of_faces(photo, [whole_quad(len(image))], gauge, Options(**options))

    return read


@pytest.mark.parametrize("sigma", [1.5, 3, 6])
def test_a_blur_is_read(read, sigma):
    blurred = noisy(cv2.GaussianBlur(HEAD, (0, 0), sigma), 3)
    assert read(blurred).blur == pytest.approx(sigma, rel=0.25)


@pytest.mark.parametrize("sigma", [8, 20])
def test_noise_is_read(read, sigma):
    assert read(noisy(HEAD, sigma)).noise == pytest.approx(sigma, rel=0.25)


def test_enlarged_grain_is_noise_too(read):
    found = read(cv2.resize(noisy(portrait(64), 12), (256, 256), interpolation=cv2.INTER_CUBIC))
    assert found.reduction > 1 and found.noise > 8


def test_faint_grain_counts_only_where_it_would_be_enlarged(read):
    assert read(noisy(HEAD, 3)).noise == 0 < read(noisy(HEAD, 3), scale=2).noise


@pytest.mark.parametrize("side", [32, 48, 64, 128])
def test_a_clean_small_face_is_not_taken_for_noisy(read, side):
    assert str(read(portrait(side))) == "neither blurred nor grainy"


@pytest.mark.parametrize(("quality", "layout"), [(20, "4:4:4"), (60, "4:2:2")])
def test_a_jpeg_is_read_from_its_file(read, quality, layout):
    found = read(HEAD, {"quality": quality, "subsampling": layout})
    assert str(found) == f"blocky (JPEG of about quality {quality} at {layout})"


def test_the_damage_can_be_given(read):
    found = read(HEAD, noise=7, jpeg_quality=5, chroma="422", face_resolution=256)
    assert found.noise == 7 and "quality 5 at 4:2:2" in str(found)
    assert read(HEAD, face_resolution=32).blur == pytest.approx(3.6)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_jpeg_grid_and_tables_follow_the_orientation(tmp_path, orientation):
    stored = ImageOps.autocontrast(Image.fromarray(portrait(128)[:101, :117]).convert("L"))
    stored.point(lambda level: 60 + level // 2).save(
        tmp_path / "a.jpg", quality=30, **exif(orientation)
    )
    photo = read_photograph(tmp_path / "a.jpg", None)
    blocks = to_batch([Box(25, 25, 65, 65).on_grid(photo.grid, 16).cut(photo.pixels)])
    steps = block_dct(255 * blocks - 128) / torch.tensor(photo.jpeg.luma_table)
    # Rounding to 8 bits moves a block's mean by up to 4 units, and its step here is 27.
    assert (steps - steps.round()).abs().max() < 4 / 27
