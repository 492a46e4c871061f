import shutil
import struct
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
from helpers import DATA, portrait, swapped_profile
from photo_helpers import ASTRONAUT, CROP, FACE, QUICK, noisy
from PIL import Image, PngImagePlugin
from PIL.ExifTags import GPS, IFD
from PIL.ExifTags import Base as Tag

from stylemend.decoding import decode, read_photo
from stylemend.images import resize
from stylemend.metrics.pixels import decibels as psnr
from stylemend.photos.files import read_photograph
from stylemend.photos.metadata import read_metadata
from stylemend.photos.options import FORMATS
from stylemend.photos.saving import encode_result, output_name

pytestmark = pytest.mark.usefixtures("weights")


def test_scale_enlarges_and_alpha_survives(restore):
    alpha = np.tile(np.arange(0, 256, 4, dtype=np.uint8), (64, 1))
    image = np.dstack([portrait(), alpha])
    assert np.array_equal(restore(image, **CROP)[..., 3], alpha)
    assert restore(image, "b.webp", scale=3, **CROP).shape == (192, 192, 4)


def test_a_colour_profile_survives_and_gives_the_same_face(restore):
    damaged = noisy(ASTRONAUT[:300], 12)
    options = QUICK | {"faces_only": True}
    plain = restore(damaged, **options)
    swapped = restore(damaged[..., ::-1], "b.png", {"icc_profile": swapped_profile()}, **options)
    assert psnr(swapped[..., ::-1], plain) > 45
    assert np.array_equal(swapped[260:], damaged[260:, :, ::-1])


def test_other_kinds_of_file_give_the_same_face(restore):
    assert np.array_equal(restore(FACE.convert("CMYK"), "a.tiff", **CROP), restore(FACE, **CROP))
    deep = Image.fromarray(np.asarray(FACE.convert("L")) * np.uint16(257))
    shallow = restore(FACE.convert("L"), "8.png", **CROP).astype(int)
    assert shallow.ndim == 2 and np.array_equal(restore(deep, "16.png", **CROP), 257 * shallow)


def saved(path, after=None, kind=None, with_gps=False):
    """The result's file, for a photo that is restored to `after` or else left as it is."""
    photo = read_photograph(path, None)
    result = path.with_name("result " + output_name(path.name, kind))
    metadata = read_metadata(path, photo.stored.header, with_gps)
    after = photo.pixels if after is None else after(photo.pixels)
    result.write_bytes(encode_result(result.name, after, photo, metadata))
    return result


@pytest.mark.parametrize("kind", ["png", "tiff"])
@pytest.mark.parametrize("bands", [1, 2, 3, 4])
@pytest.mark.parametrize("depth", [np.uint8, np.uint16])
def test_pixels_that_are_left_alone_come_back_exactly(tmp_path, kind, bands, depth):
    values = np.random.default_rng(0).integers(np.iinfo(depth).max, size=(9, 7, bands), dtype=depth)
    tifffile.imwrite(
        tmp_path / "a.tif",
        values.squeeze(),
        photometric="rgb" if bands > 2 else "minisblack",
        extrasamples=None if bands % 2 else ["unassalpha"],
        iccprofile=swapped_profile() if bands > 2 else None,
    )
    then, now = decode(tmp_path / "a.tif"), decode(saved(tmp_path / "a.tif", kind=kind))
    assert np.array_equal(now.colours if bands % 2 else np.dstack([now.colours, now.alpha]), values)
    assert np.array_equal(now.in_srgb(), then.in_srgb())


def input_only_profile():
    """A scanner's, whose one table leads from the device's colours to Lab, and not back."""
    corners = bytes(v for r, g, b in np.ndindex(2, 2, 2) for v in (85 * (r + g + b), 128, 128))
    straight, matrix = (
        bytes(range(256)) * 3,
        struct.pack(">9i", *65536 * np.eye(3, dtype=int).ravel()),
    )
    table = b"mft1" + bytes([0, 0, 0, 0, 3, 3, 2, 0]) + matrix + straight + corners + straight
    header = struct.pack(">I4x", 144 + len(table)) + b"\2\x10\0\0scnrRGB Lab " + bytes(12) + b"acsp"
    return header.ljust(128, b"\0") + struct.pack(">I4sII", 1, b"A2B0", 144, len(table)) + table


def test_a_photo_whose_profile_cannot_be_written_is_saved_in_srgb(tmp_path):
    FACE.save(path := tmp_path / "a.tif", icc_profile=input_only_profile())
    assert not np.array_equal(read_photo(path), FACE)
    assert np.array_equal(Image.open(saved(path)), read_photo(path))


CAPTION, DATE = "Großmutter, 写真 <b>", "1962:05:01 10:00:00"
XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:e="http://ns.adobe.com/exif/1.0/" xmlns:t="http://ns.adobe.com/tiff/1.0/"
 xmlns:dc="http://purl.org/dc/elements/1.1/" e:GPSLongitude="9,9.9E" t:Orientation="1">
<dc:title>Zoë</dc:title></rdf:Description></rdf:RDF></x:xmpmeta>""".encode()


@pytest.mark.parametrize("with_gps", [False, True])
@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("name", ["a.jpg", "a.tif"])
def test_dpi_date_and_caption_survive_and_the_place_if_asked(tmp_path, name, kind, with_gps):
    tags = Image.Exif()
    tags.update({Tag.DateTime: DATE, Tag.ImageDescription: CAPTION.encode(), Tag.Orientation: 6})
    tags[IFD.GPSInfo] = {GPS.GPSLatitudeRef: "N", GPS.GPSLatitude: (51.0, 30.0, 30.0)}
    if name == "a.tif":
        tags[Tag.XMLPacket] = XMP
    # Pillow writes other scripts into a TIFF only as `tiffinfo`.
    more = {"tiffinfo": dict(tags)} if name == "a.tif" else {"exif": tags, "xmp": XMP}
    FACE.save(tmp_path / name, dpi=(300, 300), **more)
    result = saved(tmp_path / name, lambda x: resize(x, 128), kind, with_gps)
    with Image.open(result) as image:
        tags, xmp = image.getexif(), image.info["xmp"]
        assert tags[Tag.DateTime] == DATE and tags.get(Tag.Orientation, 1) == 1
        assert tags[Tag.ImageDescription].encode("latin-1").decode() == CAPTION
        assert image.info.get("dpi", [tags[Tag.XResolution]])[0] == pytest.approx(600, abs=0.1)
        assert bool(tags.get_ifd(IFD.GPSInfo)) == (with_gps and kind != "tiff")
    assert "Zoë" in "".join(ElementTree.fromstring(xmp).itertext())
    assert (b"51,30.500000N" in xmp) == (b"9,9.9E" in xmp) == with_gps


def png_text(key, text):
    (chunks := PngImagePlugin.PngInfo()).add_text(key, text)
    return chunks


IPTC = b"\x1c\2x" + len(CAPTION.encode()).to_bytes(2) + CAPTION.encode() + b"\x1c\2i\0\0"


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.png", {"pnginfo": png_text("Description", CAPTION)}),
        ("a.jpg", {"comment": CAPTION.encode(), "exif": b"Exif\0\0damaged", "xmp": b"<damaged"}),
        ("a.tif", {"tiffinfo": {33723: IPTC}}),
    ],
)
def test_a_caption_is_found_wherever_programs_put_it(tmp_path, name, options):
    FACE.save(tmp_path / name, **options)
    with Image.open(saved(tmp_path / name)) as result:
        assert result.getexif()[Tag.ImageDescription].encode("latin-1").decode() == CAPTION


def test_the_date_taken_stays_text(tmp_path):
    (tags := Image.Exif())[IFD.Exif] = {Tag.DateTimeOriginal: DATE, Tag.BodySerialNumber: "7"}
    FACE.save(tmp_path / "a.jpg", exif=tags)
    details = Image.open(saved(tmp_path / "a.jpg")).getexif().get_ifd(IFD.Exif)
    assert details[Tag.DateTimeOriginal] == DATE and Tag.BodySerialNumber not in details


def test_the_words_of_a_page_behind_a_thumbnail_survive(tmp_path):
    iptc = b"\x1c\2\x19\0\4Oslo\x1c\2\x19\0\4boat\x1c\2P\0\4NASA\x1c\x027\0\x0819620501"
    with tifffile.TiffWriter(tmp_path / "a.tif", byteorder=">") as file:
        file.write(portrait(16), subfiletype=1)
        file.write(portrait(), datetime=DATE, extratags=[(33723, "B", len(iptc), iptc)])
    with Image.open(saved(tmp_path / "a.tif")) as result:
        assert result.getexif()[Tag.DateTime] == DATE
        words = list(ElementTree.fromstring(result.info["xmp"]).itertext())
    assert words == ["Oslo", "boat", "NASA", "1962-05-01"]


def test_a_phones_heic_keeps_its_date(tmp_path):
    result = Image.open(saved(Path(shutil.copy(DATA / "portrait.heic", tmp_path))))
    assert result.size == (80, 96) and result.getexif()[Tag.DateTime] == "2021:05:01 10:00:00"


def test_a_jpeg_to_share_is_in_srgb_on_white(restore, tmp_path):
    alpha = np.repeat(np.uint8([0, 255]), 32 * 64).reshape(64, 64)
    image, save = np.dstack([portrait()[..., ::-1], alpha]), {"icc_profile": swapped_profile()}
    result = restore(image, save=save, format="jpeg", **CROP)
    assert Image.open(tmp_path / "out" / "a.png.jpg").format == "JPEG"
    assert result[:30].min() > 250 and psnr(result[34:], restore(FACE, "b.png", **CROP)[34:]) > 30


def test_further_pages_are_named(restore, tmp_path, caplog):
    caplog.set_level("INFO")
    restore(FACE, "a.tif", {"save_all": True, "append_images": [FACE, FACE]}, **CROP)
    assert "a.tif: Its file has 3 pages" in caplog.text
    assert "3 pages" in (tmp_path / "out" / "before-after.html").read_text()


def test_real_scanners_files_show_the_same_picture(outside_data):
    folder = outside_data / "photos" / "formats"
    expected = Image.open(folder / "expected.png")
    for path in folder.glob("*.tif"):
        wanted = expected.convert("L") if "grey" in path.name else expected
        assert psnr(read_photo(path), np.array(wanted.convert("RGB"))) > 30, path
