"""Other people's image files, as a viewer shows them. libvips decodes them."""

import io
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyvips
import tifffile
from PIL import Image, ImageCms
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from stylemend.errors import InputError
from stylemend.images import MAX_PIXELS

MOST_PAGES = 100  # among which the picture is looked for
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB"))
USUAL_GAMMA = 1 / 2.2
TOO_LARGE = f"the image is larger than the limit of {MAX_PIXELS // 10**6} megapixels"
NO_IMAGE = "not an image in a supported format"


@dataclass(frozen=True)
class Picture:
    """Upright, and in its file's own depth and colours."""

    colours: np.ndarray  # (H, W, C) of 8 or 16 bits: grey, RGB or CMYK
    alpha: np.ndarray | None  # (H, W), of the same depth
    profile: ImageCms.ImageCmsProfile | None
    orientation: int  # EXIF's, by which it has been turned
    header: pyvips.Image  # for its metadata

    @property
    def mode(self) -> str:
        return {1: "L", 3: "RGB", 4: "CMYK"}[self.colours.shape[2]]

    def in_srgb(self) -> np.ndarray:
        """(H, W, 3), in 8 bits."""
        colours = np.ascontiguousarray(in_8_bits(self.colours))
        if self.mode == "RGB" and not self.profile:
            return colours
        image = Image.frombuffer(self.mode, colours.shape[1::-1], colours, "raw", self.mode, 0, 1)
        if not self.profile:
            return np.array(image.convert("RGB"))
        return np.array(ImageCms.buildTransform(self.profile, SRGB, self.mode, "RGB").apply(image))


def read_photo(path: Path) -> np.ndarray:
    """Any photo, upright and in 8-bit sRGB. Alpha is dropped."""
    return decode(path).in_srgb()


def in_8_bits(values: np.ndarray) -> np.ndarray:
    """Grey is rounded and colour is cut, as in the faces whose hashes manifests hold."""
    if values.dtype == np.uint8:
        return values
    levels = np.arange(2**16)
    is_grey = values.shape[2:] in ((), (1,))
    return ((levels + 128) // 257 if is_grey else levels >> 8).astype(np.uint8)[values]


def decode(path: Path, unless_tagged: int = 1) -> Picture:
    with opened(path) as header:
        image, orientation = _plain(header).copy(), field(header, "orientation", 1)
        orientation = unless_tagged if orientation == 1 else orientation
        image.set_type(pyvips.GValue.gint_type, "orientation", orientation)
        image = image.autorot()
        values = image.numpy().reshape(image.height, image.width, image.bands)
        count = 4 if image.interpretation == "cmyk" else 3 if image.bands >= 3 else 1
        colours, alpha = values[..., :count], values[..., count] if image.bands > count else None
        if header.get("vips-loader") == "pngload_source":
            colours = _with_usual_gamma(colours, path)
        without_pixels = header.crop(0, 0, 1, 1).copy_memory()
        return Picture(colours, alpha, _profile(header, count), orientation, without_pixels)


def field(image: pyvips.Image, name: str, default: Any = None) -> Any:
    return image.get(name) if image.get_typeof(name) else default


@contextmanager
def opened(path: Path) -> Iterator[pyvips.Image]:
    """Open an image without decoding it. Any fault of the file becomes an `InputError`."""
    try:
        with path.open("rb", buffering=0) as file:
            image = _load(file)
            if image.width * image.height > MAX_PIXELS:
                raise InputError(TOO_LARGE)
            yield image
    except Image.DecompressionBombError as error:
        raise InputError(TOO_LARGE) from error
    except Image.UnidentifiedImageError as error:
        raise InputError(NO_IMAGE) from error
    except pyvips.Error as error:
        cause = (error.detail.strip() or error.message).splitlines()[0]
        raise InputError(f"the image cannot be read: truncated or damaged ({cause})") from error
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError, struct.error) as error:
        raise InputError(f"the image cannot be read: {error}") from error


def _load(file: BinaryIO) -> pyvips.Image:
    """By its content, since names lie."""
    start = file.read(8)
    file.seek(0)
    if not start:
        raise InputError("the file is empty")
    if start[:2] == b"BM" or start[4:] == b"ftyp":
        return _from_pillow(file)
    if not re.match(rb"\xff\xd8|\x89PNG|GIF8|RIFF|II[*+]\0|MM\0[*+]", start):
        raise InputError(NO_IMAGE)
    if start[:2] in (b"II", b"MM"):
        return _tiff(file)
    return _from_vips(file)


def _from_vips(file: BinaryIO, **which: int) -> pyvips.Image:
    file.seek(0)
    source = pyvips.Source.new_from_descriptor(file.fileno())
    return pyvips.Image.new_from_source(source, "", fail_on="error", memory=True, **which)


def _tiff(file: BinaryIO) -> pyvips.Image:
    """Its first picture of full size. libvips does not tell what a page or a channel is for."""
    with tifffile.TiffFile(file, name="") as tiff:
        pages: list[Any] = [({"page": n}, p) for n, p in enumerate(islice(tiff.pages, MOST_PAGES))]
        if not pages:
            raise InputError("the image cannot be read: it is truncated or damaged")
        # A scanner may put a thumbnail first, and the picture after it or inside it.
        pages += [({"subifd": n}, page) for n, page in enumerate(pages[0][1].pages or [])]
    largest = max(page.size for _, page in pages)
    pages = [(which, page) for which, page in pages if not page.is_reduced] or pages
    which, page = next((each for each in pages if 8 * each[1].size > largest), pages[0])
    is_raw_ycbcr = page.photometric == PHOTOMETRIC.YCBCR and page.compression != COMPRESSION.JPEG
    if is_raw_ycbcr or page.compression in (COMPRESSION.ZSTD, COMPRESSION.LZMA):
        image = _from_pillow(file, which.get("page", 0))
    else:
        image = _from_vips(file, **which).copy()
        if page.extrasamples[:1] == (EXTRASAMPLE.UNSPECIFIED,):  # infrared, or a saved selection
            image = image[: image.bands - len(page.extrasamples)].copy()
    image.set_type(pyvips.GValue.gint_type, "n-pages", len(pages))
    image.set_type(pyvips.GValue.gdouble_type, "tiff-offset", page.offset)
    return image


def _from_pillow(file: BinaryIO, page: int | None = None) -> pyvips.Image:
    """The libvips of PyPI reads no HEIC or BMP, not every TIFF, and AVIF with coarser colours."""
    import pi_heif

    pi_heif.register_heif_opener()
    with Image.open(file) as stored:
        stored.seek(stored.tell() if page is None else page)
        if stored.width * stored.height > MAX_PIXELS:
            raise InputError(TOO_LARGE)
        mode = "L" if Image.getmodebase(stored.mode) == "L" else "RGB"
        values = np.asarray(stored.convert(mode + "A" * stored.has_transparency_data))
        image = pyvips.Image.new_from_array(values, interpretation="b-w" if mode == "L" else "srgb")
        across, down = stored.info.get("dpi", (0, 0))
        image = image.copy(xres=float(across) / 25.4, yres=float(down) / 25.4)
        blobs = {"icc_profile": "icc-profile-data", "exif": "exif-data", "xmp": "xmp-data"}
        for theirs, ours in blobs.items():
            if stored.info.get(theirs):
                image.set_type(pyvips.GValue.blob_type, ours, stored.info[theirs])
        image.set_type(pyvips.GValue.gint_type, "orientation", stored.getexif().get(0x0112, 1))
        image.set_type(pyvips.GValue.gint_type, "n-pages", getattr(stored, "n_frames", 1))
        image.set_type(pyvips.GValue.gstr_type, "vips-loader", "pillow")
    return image


def _plain(image: pyvips.Image) -> pyvips.Image:
    """In whole numbers of 8 or 16 bits."""
    if image.interpretation in ("lab", "labq", "labs"):
        return image.colourspace("srgb")
    if image.format in ("float", "double") and image.max() < 2:
        return (image * 65535).rint().cast("ushort")
    if image.format not in ("uchar", "ushort"):
        raise InputError("the image cannot be read: save it with 8 or 16 bits a channel")
    return image


def _with_usual_gamma(colours: np.ndarray, png: Path) -> np.ndarray:
    """A PNG's own gamma counts unless it has a profile."""
    with Image.open(png) as stored:
        gamma = None if {"srgb", "icc_profile"} & set(stored.info) else stored.info.get("gamma")
    if not gamma or abs(gamma / USUAL_GAMMA - 1) < 0.05:
        return colours
    white = np.iinfo(colours.dtype).max
    curve = white * np.linspace(0, 1, white + 1) ** (USUAL_GAMMA / gamma)
    return curve.round().astype(colours.dtype)[colours]


def _profile(image: pyvips.Image, count: int) -> ImageCms.ImageCmsProfile | None:
    """Like viewers, ignore one that is damaged or misplaced."""
    with suppress(OSError):
        profile = ImageCms.ImageCmsProfile(io.BytesIO(field(image, "icc-profile-data", b"")))
        if {"GRAY": 1, "RGB": 3, "CMYK": 4}.get(profile.profile.xcolor_space.strip()) == count:
            return profile
    return None
