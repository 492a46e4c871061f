import struct
import zlib

import numpy as np
import pytest
import tifffile
from helpers import DATA, portrait, swapped_profile
from PIL import Image, PngImagePlugin

from stylemend.decoding import decode, read_photo
from stylemend.errors import InputError
from stylemend.images import encode, to_bytes

RGB = Image.fromarray(portrait())
GREY = RGB.convert("L")


@pytest.mark.parametrize(
    ("name", "stored", "options", "expected"),
    [
        ("grey.png", GREY, {}, GREY),
        ("grey-alpha.png", GREY.convert("LA"), {}, GREY),
        ("16-bit.png", Image.fromarray(np.asarray(GREY) * np.uint16(257)), {}, GREY),
        ("16-bit.tiff", Image.fromarray(np.asarray(GREY) * np.uint16(257)), {}, GREY),
        ("ycbcr.tif", RGB.convert("YCbCr"), {"compression": "tiff_lzw"}, RGB.convert("YCbCr")),
        ("lzma.tif", RGB, {"compression": "lzma"}, RGB),
        ("a.bmp", RGB, {}, RGB),
        ("a.gif", RGB.quantize(), {}, RGB.quantize()),
        ("float.tiff", Image.fromarray(np.asarray(GREY) / np.float32(255)), {}, GREY),
        ("a png [1].jpg", RGB, {"format": "PNG"}, RGB),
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
    assert np.abs(read_photo(tmp_path / name) - np.asarray(expected.convert("RGB"), int)).max() <= 1


def test_exif_orientation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    RGB.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "a.png", exif=exif)
    assert np.array_equal(read_photo(tmp_path / "a.png"), RGB)


def test_other_malformed_exif_tags_do_not_matter(tmp_path):
    orientation = struct.pack(">HHIHH", 0x0112, 3, 1, 6, 0)
    resolution_as_text = struct.pack(">HHI4s", 0x011A, 2, 3, b"72")
    exif = b"Exif\0\0MM\0*\0\0\0\x08\0\x02" + orientation + resolution_as_text + bytes(4)
    RGB.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "a.png", exif=exif)
    assert np.array_equal(read_photo(tmp_path / "a.png"), RGB)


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
        (b"2 1\n7 9\n", "not an image"),  # libvips would take it for a matrix
        (b"BMW", "not an image|cannot be read"),
        (encode(portrait(), "TIFF")[:900], "truncated"),
        ((DATA / "portrait.heic").read_bytes()[:900], "not an image|cannot be read"),
        (encode(portrait(), "JPEG")[:900], "truncated"),
        (encode(portrait())[:900], "truncated"),
        (png_header(15_000), "limit of 210 megapixels"),
        (png_header(100_000), "limit of 210 megapixels"),
    ],
    ids=range(10),
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, cause):
    (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_photo(tmp_path / "a.jpg")


DEEP = np.asarray(RGB) * np.uint16(257)
DEEP_GREY = np.asarray(GREY) * np.uint16(257)


@pytest.mark.parametrize(
    ("pages", "expected"),
    [
        ([(DEEP, {})], RGB),
        ([(DEEP.transpose(2, 0, 1), {"planarconfig": "separate", "photometric": "rgb"})], RGB),
        ([(65535 - DEEP_GREY, {"photometric": "miniswhite"})], GREY),
        ([(np.rot90(GREY), {"extratags": [(274, "H", 1, 6)]})], GREY),
        ([(DEEP, {}), (DEEP[::-1], {})], RGB),
        ([(DEEP[::4, ::4], {"subfiletype": 1}), (DEEP, {})], RGB),
        ([(DEEP[::4, ::4], {"subfiletype": 1, "subifds": 1}), (DEEP, {})], RGB),
    ],
    ids=["deep", "planar", "min-is-white", "turned", "pages", "thumbnail", "inside a thumbnail"],
)
def test_a_scanners_tiff_is_read_as_a_viewer_shows_it(tmp_path, pages, expected):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        for values, options in pages:
            file.write(values, **options)
    assert np.array_equal(read_photo(tmp_path / "a.tif"), expected.convert("RGB"))


def test_an_infrared_channel_is_not_transparency_and_a_thumbnail_is_no_page(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(DEEP[::4, ::4], subfiletype=1)
        file.write(np.dstack([DEEP, DEEP_GREY]), photometric="rgb", extrasamples=["unspecified"])
    picture = decode(tmp_path / "a.tif")
    assert picture.alpha is None and picture.header.get_n_pages() == 1
    assert np.array_equal(picture.colours, DEEP)


def test_a_tiff_of_signed_numbers_is_refused_as_such(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", DEEP_GREY.astype(np.int32))
    with pytest.raises(InputError, match="8 or 16 bits"):
        read_photo(tmp_path / "a.tif")


def test_a_phones_heic_is_read_upright():
    assert np.abs(read_photo(DATA / "portrait.heic") - portrait(96)[:, :80].astype(int)).mean() < 3


@pytest.mark.parametrize("gamma", [1 / 2.2, 1 / 1.8, 1 / 1.4])
def test_a_pngs_own_gamma_is_followed(tmp_path, gamma):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", struct.pack(">I", round(gamma * 1e5)))
    stored = to_bytes((portrait() / 255) ** (2.2 * gamma))
    Image.fromarray(stored).save(tmp_path / "a.png", pnginfo=chunks)
    assert np.abs(read_photo(tmp_path / "a.png") - portrait().astype(int)).mean() < 0.6


@pytest.mark.parametrize("kind", ["AVIF", "GIF", "JPEG", "PNG", "TIFF", "WEBP"])
def test_pixels_are_those_that_pillow_gave_the_first_manifests(tmp_path, kind):
    RGB.save(path := tmp_path / "a", kind)
    assert np.array_equal(read_photo(path), Image.open(path).convert("RGB"))


def test_16_bits_are_cut_as_in_the_first_manifests(tmp_path):
    values = np.random.default_rng(0).integers(2**16, size=(9, 9, 3), dtype=np.uint16)
    tifffile.imwrite(path := tmp_path / "a.tif", values)
    assert np.array_equal(read_photo(path), Image.open(path))


def test_a_file_that_has_changed_is_read_anew(tmp_path):
    for number in (0, 5):
        (tmp_path / "a.png").write_bytes(encode(portrait(64, number)))
        assert np.array_equal(read_photo(tmp_path / "a.png"), portrait(64, number))
