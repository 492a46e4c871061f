"""Images as 8-bit sRGB arrays of shape (H, W, 3). `decoding` reads other people's files."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

MAX_PIXELS = 210_000_000  # phone cameras reach 200 megapixels
Image.MAX_IMAGE_PIXELS = MAX_PIXELS


def read_image(path: Path) -> np.ndarray:
    """A picture that we have saved ourselves."""
    with Image.open(path) as image:
        return np.array(image.convert("RGB"))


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
