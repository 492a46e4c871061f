from pathlib import Path

import numpy as np
import pytest
from helpers import portrait
from photo_helpers import CROP, FACE, QUICK, exif
from PIL import Image

import stylemend
from stylemend.decoding import decode
from stylemend.errors import InputError
from stylemend.images import read_image
from stylemend.metrics.pixels import decibels as psnr
from stylemend.photos.masks import Masks, read_mask

pytestmark = pytest.mark.usefixtures("weights")


@pytest.mark.parametrize(
    ("photo", "mask"),
    [
        ("a.jpg", "A_mask.png"),
        ("x/1.png", "x/1.png"),
        ("y/1.png", None),
        ("b.jpg", "b.jpg.png"),
    ],
)
def test_masks_in_a_folder_are_matched_by_name(tmp_path, photo, mask):
    (tmp_path / "x").mkdir()
    for name in ("A_mask.png", "x/1.png", "b.png", "b.jpg.png"):
        (tmp_path / name).touch()
    (elsewhere := tmp_path / ".photos").mkdir()
    assert Masks(tmp_path).of(elsewhere / Path(photo).name, photo) == (mask and tmp_path / mask)


def test_masked_values_have_no_influence_and_the_mask_turns_with_the_photo(restore, tmp_path):
    image, mask = portrait(256)[:, :240], np.zeros((256, 240), np.uint8)
    mask[100:104, 30:200] = 255
    Image.fromarray(mask).save(tmp_path / "upright.png")
    Image.fromarray(np.rot90(mask)).save(tmp_path / "stored.png")
    white, red = (
        np.where(mask[..., None], np.uint8(colour), image) for colour in (255, (255, 0, 0))
    )
    expected = restore(white, mask=tmp_path / "upright.png", **QUICK)
    assert psnr(expected, image) > psnr(white, image) + 3
    for name in ("upright.png", "stored.png"):
        turned = restore(np.rot90(red), f"for-{name}", exif(6), mask=tmp_path / name, **QUICK)
        assert np.array_equal(turned, expected)


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (255 - 255 * np.eye(64), "White means damaged"),
        (np.zeros((64, 64)), "nothing"),
        (np.eye(9), "9x9"),
        (np.maximum(portrait(), 255 * np.eye(64)[..., None]), "copy of the photo. Erase"),
        (portrait(64, 20)[::-1], "looks like a photograph"),
    ],
)
def test_a_wrong_mask_is_refused(restore, tmp_path, mask, message):
    Image.fromarray(mask.astype(np.uint8)).save(tmp_path / "mask.png")
    with pytest.raises(InputError, match=message):
        restore(FACE, mask=tmp_path / "mask.png", **CROP)


SCRATCH = np.pad(np.full((3, 40), 255, np.uint8), ((30, 31), (12, 12)))


@pytest.mark.parametrize(
    "mask",
    [
        np.dstack([portrait(), 255 - SCRATCH]),
        np.dstack([portrait() * (SCRATCH == 0)[..., None], 255 - SCRATCH]),
        np.dstack([0 * portrait(), SCRATCH]),
        SCRATCH * np.uint16(257),
        SCRATCH // 255,
    ],
    ids=["erased", "erased to black", "a layer", "16 bits", "ones"],
)
def test_each_way_of_making_a_mask_marks_the_same(tmp_path, mask):
    FACE.save(tmp_path / "a.jpg")
    Image.fromarray(mask).save(tmp_path / "mask.png")
    assert np.array_equal(read_mask(tmp_path / "mask.png", decode(tmp_path / "a.jpg")), SCRATCH > 0)


@pytest.mark.parametrize("say_where", [False, True])
def test_a_mask_beside_its_photo_is_used_and_is_no_photo(restore, tmp_path, say_where):
    (folder := tmp_path / "scans").mkdir()
    Image.fromarray(SCRATCH).save(mask := folder / "A_mask.png")
    for name in ("a.png", "b.png", "gas_mask.png"):
        FACE.save(folder / name)
    options = CROP | {"mask": folder if say_where else None}
    a, b, gas = stylemend.restore_photos(folder, tmp_path / "all", **options)
    assert np.array_equal(read_image(a.output), restore(FACE, mask=mask, **CROP))
    assert np.array_equal(read_image(b.output), read_image(gas.output))
    assert not np.array_equal(read_image(a.output), read_image(b.output))
