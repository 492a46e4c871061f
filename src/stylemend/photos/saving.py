"""A restored photo as a file, with its original's depth, colours, transparency and metadata."""

import io
from pathlib import Path

import numpy as np
import pyvips
import tifffile
from PIL import Image, ImageCms
from PIL.ExifTags import Base as Tag
from PIL.PngImagePlugin import putchunk

from stylemend.decoding import SRGB, Picture
from stylemend.errors import InputError
from stylemend.photos.files import Photograph
from stylemend.photos.metadata import WINDOWS_TAGS, Metadata
from stylemend.photos.options import FORMATS

OPTIONS = {
    "png": {"compression": 4},
    "jpeg": {"Q": 92, "optimize_coding": True, "background": 255},
    "webp": {"lossless": True, "exact": True, "effort": 2},
}
PERCEPTUAL, OUTPUT = ImageCms.Intent.PERCEPTUAL, ImageCms.Direction.OUTPUT
PNG_HEADER = 33  # bytes
LONGEST_SIDES = {"jpeg": 65_500, "webp": 16_383}


def format_of(name: str) -> str | None:
    return next((kind for kind, ends in FORMATS.items() if Path(name).suffix.lower() in ends), None)


def output_name(name: str, wanted: str | None) -> str:
    """By default a lossless file keeps its format, and any other becomes a PNG."""
    own = format_of(name)
    wanted = wanted or (own if own and own != "jpeg" else "png")
    return name if own == wanted else name + FORMATS[wanted][0]


def check_fits(name: str, side: int) -> None:
    if side > (longest := LONGEST_SIDES.get(kind := format_of(name) or "", side)):
        raise InputError(f"a {kind} file can have at most {longest} px a side. Give --format png")


def encode_result(name: str, after: np.ndarray, photo: Photograph, metadata: Metadata) -> bytes:
    stored, kind, scale = photo.stored, format_of(name), len(after) // len(photo.pixels)
    is_grey = stored.mode == "L" and np.array_equal(after[..., 0], after[..., 2])
    mode = "L" if is_grey else "RGB"
    # A JPEG is for sharing, and so in sRGB.
    keeps_colours = mode == stored.mode and kind != "jpeg" and (kind, mode) != ("webp", "L")
    # A scanner's profile may say only how to read its colours, and not how to write them.
    if stored.profile and not stored.profile.profile.is_intent_supported(PERCEPTUAL, OUTPUT):
        keeps_colours = False
    profile = stored.profile if keeps_colours else None
    image = _converted(after, mode, profile)
    depth = stored.colours.dtype if kind in ("png", "tiff") else np.dtype(np.uint8)
    white = np.iinfo(depth).max
    image *= white // 255
    if keeps_colours and depth == stored.colours.dtype:
        image += _enlarged(_lost(photo, stored, white), scale)
    if stored.alpha is not None:
        alpha = _as_vips(stored.alpha) * (white / np.iinfo(stored.alpha.dtype).max)
        image = image.bandjoin(_enlarged(alpha, scale))
    spaces = ("b-w", "srgb") if white == 255 else ("grey16", "rgb16")
    across, down = (scale * each for each in metadata.dpi)
    image = (image + 0.5).cast("uchar" if white == 255 else "ushort")
    image = image.copy(interpretation=spaces[mode == "RGB"], xres=across / 25.4, yres=down / 25.4)
    icc = profile.tobytes() if profile else None
    if kind == "tiff":
        return _tiff(image, icc, metadata)
    blobs = {"icc-profile-data": icc, "exif-data": metadata.exif(), "xmp-data": metadata.xmp}
    for key, blob in blobs.items():
        if blob:
            image.set_type(pyvips.GValue.blob_type, key, blob)
    content = getattr(image, f"{kind}save_buffer")(**OPTIONS[kind or ""])
    return _with_xmp(content, metadata.xmp) if kind == "png" and metadata.xmp else content


def _with_xmp(png: bytes, xmp: bytes) -> bytes:
    """libvips does not write it as the kind of chunk that readers look for."""
    putchunk(chunk := io.BytesIO(), b"iTXt", b"XML:com.adobe.xmp", bytes(5), xmp)
    return b"".join([png[:PNG_HEADER], chunk.getvalue(), memoryview(png)[PNG_HEADER:]])


def _lost(photo: Photograph, stored: Picture, white: int) -> pyvips.Image:
    """What 8-bit sRGB could not hold. With it, pixels that we leave alone come back exactly."""
    seen = _converted(photo.pixels, stored.mode, stored.profile) * (white // 255)
    return _as_vips(photo.damaged.view(np.uint8)).ifthenelse(0, _as_vips(stored.colours) - seen)


def _converted(
    srgb: np.ndarray, mode: str, profile: ImageCms.ImageCmsProfile | None
) -> pyvips.Image:
    if profile:
        transform = ImageCms.buildTransform(SRGB, profile, "RGB", mode)
        return _as_vips(np.asarray(transform.apply(Image.fromarray(srgb))))
    return _as_vips(srgb)[1] if mode == "L" else _as_vips(srgb)


def _as_vips(values: np.ndarray) -> pyvips.Image:
    """It shares the array's memory. Sums on it are worked out in strips, as the file is written."""
    (height, width), kind = values.shape[:2], "uchar" if values.itemsize == 1 else "ushort"
    memory, bands = np.ascontiguousarray(values).data, values.size // (height * width)
    return pyvips.Image.new_from_memory(memory, width, height, bands, kind)


def _enlarged(image: pyvips.Image, scale: int) -> pyvips.Image:
    return image.resize(scale, kernel="linear") if scale > 1 else image


def _tiff(image: pyvips.Image, icc: bytes | None, metadata: Metadata) -> bytes:
    """libvips writes no date into a TIFF."""
    tags = dict(metadata.main)
    if taken := metadata.details.get(Tag.DateTimeOriginal):
        tags[Tag.DateTime] = taken
    caption = tags.pop(Tag.ImageDescription, None)
    extra = [(tag, "B" if tag in WINDOWS_TAGS else "s", len(v), v, True) for tag, v in tags.items()]
    if metadata.xmp:
        extra.append((Tag.XMLPacket, "B", len(metadata.xmp), metadata.xmp, True))
    tifffile.imwrite(
        file := io.BytesIO(),
        image.numpy(),
        photometric="rgb" if image.bands > 2 else "minisblack",
        extrasamples=["unassalpha"] if image.hasalpha() else None,
        compression="zlib",
        predictor=True,
        resolution=(25.4 * image.xres, 25.4 * image.yres),
        resolutionunit="inch",
        description=caption,
        iccprofile=icc,
        extratags=extra,
        metadata=None,
        software="stylemend",
    )
    return file.getvalue()
