"""Reading and writing images. In memory they are 8-bit sRGB arrays of shape (H, W, 3)."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageCms

from stylemend.errors import InputError

MAX_PIXELS = 210_000_000  # phone cameras reach 200 megapixels
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB"))
EXIF_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


@contextmanager
def opened(path: Path) -> Iterator[Image.Image]:
    """Open an image without decoding it. Any fault of the file becomes an `InputError`."""
    too_large = f"the image is larger than the limit of {MAX_PIXELS // 10**6} megapixels"
    try:
        with Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise InputError(too_large)
            yield image
    except Image.DecompressionBombError as error:
        raise InputError(too_large) from error
    except Image.UnidentifiedImageError as error:
        empty = path.stat().st_size == 0
        cause = "the file is empty" if empty else "not an image in a supported format"
        raise InputError(cause) from error
    except (OSError, SyntaxError, ValueError, ImageCms.PyCMSError) as error:
        raise InputError(f"the image cannot be read: {error}") from error


def read_image(path: Path) -> np.ndarray:
    """Any photo, upright and in sRGB. Alpha is dropped."""
    with opened(path) as image:
        return np.array(to_srgb(upright(image)))


def upright(image: Image.Image, unless_tagged: int = 1) -> Image.Image:
    """Turned as its EXIF says. Pillow's own function fails on other, malformed tags."""
    image.load()
    turn = EXIF_TURNS.get(image.getexif().get(ExifTags.Base.Orientation, unless_tagged))
    return image if turn is None else image.transpose(turn)


def colour_profile(image: Image.Image) -> tuple[ImageCms.ImageCmsProfile, str] | None:
    """The embedded profile and its mode. Like viewers, ignore one that is damaged or misplaced."""
    try:
        profile = ImageCms.ImageCmsProfile(io.BytesIO(image.info.get("icc_profile") or b""))
    except OSError:
        return None
    mode = {"CMYK": "CMYK", "GRAY": "L"}.get(profile.profile.xcolor_space.strip(), "RGB")
    has = "CMYK" if image.mode == "CMYK" else Image.getmodebase(image.mode).replace("P", "RGB")
    return (profile, mode) if mode == has else None


def to_srgb(image: Image.Image) -> Image.Image:
    embedded = colour_profile(image)
    if image.mode.startswith("I"):  # Pillow's own conversion clips 16-bit values
        image = Image.fromarray(to_bytes(np.asarray(image) / 65535))
    elif image.mode == "F":
        image = Image.fromarray(to_bytes(np.asarray(image)))
    if embedded is None:
        return image.convert("RGB")
    profile, mode = embedded
    return ImageCms.buildTransform(profile, SRGB, mode, "RGB").apply(image.convert(mode))


def to_bytes(values: np.ndarray) -> np.ndarray:
    """Values near [0, 1] as 8 bits, clamped so that they never wrap."""
    return (values.clip(0, 1) * 255).round().astype(np.uint8)


def resize(
    image: np.ndarray, side: int, method: Image.Resampling = Image.Resampling.LANCZOS
) -> np.ndarray:
    return np.array(Image.fromarray(image).resize((side, side), method))


def encode(image: np.ndarray, kind: str = "PNG", **options: Any) -> bytes:
    buffer = io.BytesIO()
    # The fastest PNG level is several times quicker than the default, for a tenth more disk.
    Image.fromarray(image).save(buffer, kind, **{"compress_level": 1, **options})
    return buffer.getvalue()
