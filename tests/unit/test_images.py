import struct
import zlib

import numpy as np
import pytest
import torch
from helpers import portrait, swapped_profile
from PIL import Image

from stylemend.errors import InputError
from stylemend.images import encode, read_image, to_bytes
from stylemend.store.listing import list_images
from stylemend.tensors import to_images

RGB = Image.fromarray(portrait())
GREY = RGB.convert("L")


@pytest.mark.parametrize(
    ("name", "stored", "options", "expected"),
    [
        ("grey.png", GREY, {}, GREY),
        ("grey-alpha.png", GREY.convert("LA"), {}, GREY),
        ("16-bit.png", Image.fromarray(np.asarray(GREY) * np.uint16(257)), {}, GREY),
        ("16-bit.tiff", Image.fromarray(np.asarray(GREY) * np.uint16(257)), {}, GREY),
        ("palette.png", RGB.quantize(), {}, RGB.quantize()),
        ("alpha.webp", RGB.convert("RGBA"), {"lossless": True}, RGB),
        ("bad-profile.png", RGB, {"icc_profile": b"damaged"}, RGB),
        ("cmyk.tiff", RGB.convert("CMYK"), {}, RGB),
        (
            "profile.png",
            Image.merge("RGB", RGB.split()[::-1]),
            {"icc_profile": swapped_profile()},
            RGB,
        ),
    ],
)
def test_every_kind_of_file_gives_the_plain_pixels(tmp_path, name, stored, options, expected):
    stored.save(tmp_path / name, **options)
    assert np.abs(read_image(tmp_path / name) - np.asarray(expected.convert("RGB"), int)).max() <= 1


def test_exif_orientation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    RGB.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "a.png", exif=exif)
    assert np.array_equal(read_image(tmp_path / "a.png"), RGB)


def test_other_malformed_exif_tags_do_not_matter(tmp_path):
    orientation = struct.pack(">HHIHH", 0x0112, 3, 1, 6, 0)
    resolution_as_text = struct.pack(">HHI4s", 0x011A, 2, 3, b"72")
    exif = b"Exif\0\0MM\0*\0\0\0\x08\0\x02" + orientation + resolution_as_text + bytes(4)
    RGB.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "a.png", exif=exif)
    assert np.array_equal(read_image(tmp_path / "a.png"), RGB)


def png_header(side):
    chunk = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    return (
        b"\x89PNG\r\n\x1a\n\0\0\0\x0d"
        + chunk
        + struct.pack(">I", zlib.crc32(chunk))
        + b"\0\0\0\0IDAT"
    )


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"some text", "not an image"),
        (encode(portrait(), "JPEG")[:900], "truncated"),
        (encode(portrait())[:900], "truncated"),
        (png_header(15_000), "limit of 210 megapixels"),
        (png_header(100_000), "limit of 210 megapixels"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, cause):
    (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_image(tmp_path / "a.jpg")


def test_which_files_are_images(tmp_path):
    images = ["A.JPG", "a.b c.jpeg", "sub/a.tiff", "фото.webp"]
    (tmp_path / "sub").mkdir()
    for name in [*images, "._A.JPG", "notes.txt"]:
        (tmp_path / name).touch()
    assert list_images(tmp_path) == [tmp_path / name for name in images]


def test_values_out_of_range_are_clamped_not_wrapped():
    values = torch.tensor([-0.2, 0.5, 1.2])
    assert to_images(values.reshape(1, 3, 1, 1))[0].ravel().tolist() == [0, 128, 255]
    assert to_bytes(values.numpy()).tolist() == [0, 128, 255]
