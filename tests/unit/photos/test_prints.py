import cv2
import numpy as np
import pytest
from photo_helpers import ASTRONAUT, QUICK
from PIL import Image

from stylemend.decoding import read_photo
from stylemend.images import read_image, to_bytes
from stylemend.metrics.pixels import decibels as psnr
from stylemend.photos.tone import Fading, Tone

PHOTO = ASTRONAUT[:256, 100:356]


def cracked():
    walk = np.c_[np.arange(0, 260, 4), 30 + np.random.default_rng(0).normal(3, 2, 65).cumsum()]
    crack = cv2.polylines(np.zeros((256, 256), np.uint8), [walk.astype(np.int32)], False, 1, 1)
    crack = cv2.dilate(crack, np.ones((2, 2)))
    return np.where(crack[..., None], np.uint8(245), np.uint8(0.8 * PHOTO)), crack > 0


def test_cracks_are_pointed_out_found_and_filled(restore, tmp_path, caplog):
    caplog.set_level("INFO")
    (damaged, crack), truth = cracked(), np.uint8(0.8 * PHOTO)
    restore(damaged, **QUICK)
    assert "Try --scratches" in caplog.text
    result = restore(damaged, scratches=True, **QUICK)
    marked = read_image(tmp_path / "out/masks/a.png")[..., 0] > 0
    assert marked[crack].mean() > 0.8 and marked[~crack].mean() < 0.02
    assert psnr(result, truth) > psnr(damaged, truth) + 5


def test_a_found_mask_is_named_after_its_photo_whatever_the_format(restore, tmp_path):
    restore(cracked()[0], scratches=True, format="jpeg", **QUICK)
    assert [file.name for file in (tmp_path / "out/masks").iterdir()] == ["a.png"]


def test_an_edited_mask_is_used_and_kept(restore, tmp_path):
    (damaged, crack), file = cracked(), tmp_path / "out/masks/a.png"
    restore(damaged, scratches=True, **QUICK)
    Image.fromarray(crack & (np.arange(256) < 100)).save(file)
    edited, result = file.read_bytes(), restore(damaged, scratches=True, **QUICK)
    assert result[:, :100][crack[:, :100]].mean() < 200 < result[:, 110:][crack[:, 110:]].mean()
    assert np.array_equal(restore(damaged, scratches=True, format="tiff", **QUICK), result)
    restore(damaged, **QUICK)
    assert file.read_bytes() == edited


def test_a_cast_is_pointed_out_and_corrected(restore, caplog):
    caplog.set_level("INFO")
    damaged = to_bytes(PHOTO / 255 * (0.75, 0.6, 0.65) + (0.1, 0.3, 0.2))
    restore(damaged, **QUICK)
    assert "Try --fade" in caplog.text
    assert psnr(restore(damaged, fade=True, **QUICK), PHOTO) > psnr(damaged, PHOTO) + 8


def test_fading_is_undone_without_losing_sepia():
    sepia = to_bytes(PHOTO.mean(2, keepdims=True) / 500 + (0.35, 0.27, 0.2))
    result = Fading.of(sepia, Tone.of(sepia)).undone(sepia)
    assert str(Tone.of(result)) == "sepia" and result.std() > 1.5 * sepia.std()


def test_a_colour_photo_has_no_tone_and_is_not_faded():
    assert Tone.of(ASTRONAUT) is None and not Fading.of(ASTRONAUT, None).is_visible


@pytest.mark.parametrize(
    ("name", "tone"),
    [
        ("damaged/prints/cracked_b.png", "sepia"),
        ("damaged/prints/cracked_d.png", "sepia"),
        ("damaged/prints/group_29.png", "black-and-white"),
        ("damaged/prints/dull.png", "None"),
        ("damaged/prints/green_cast.png", "None"),
        ("wild/studio_man_1.jpg", "None"),
        ("london/043_03.jpg", "None"),
    ],
)
def test_the_tone_of_real_prints(outside_data, name, tone):
    assert str(Tone.of(read_photo(outside_data / "photos" / name))) == tone
