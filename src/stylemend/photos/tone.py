"""A print's tones: whether it is black-and-white or sepia, and how it has faded."""

from dataclasses import dataclass

import cv2
import numpy as np

SAMPLE_SIDE = 256
# In grey levels: how far a monochrome print's colours stray from its tone. Skin before a plain
# wall strays only a little more, and a stained print loses nothing by being taken for colour.
MOST_STRAY, MOST_TINT = 8, 55
TAIL = 0.005  # the share of the pixels at each end that are taken for black, and for white
FADED_BLACK, FADED_WHITE, CAST = 42, 190, 22  # in grey levels
BLACK, WHITE, MOST_GAIN = 6, 230, 2.0  # to which they are brought back


def brightness(pixels: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def _sample(pixels: np.ndarray) -> np.ndarray:
    """Without the border, which in a scan is often the print's margin."""
    height, width = pixels.shape[:2]
    middle = pixels[height // 16 : height - height // 16, width // 16 : width - width // 16]
    size = [max(1, min(side // 2, SAMPLE_SIDE)) for side in middle.shape[1::-1]]
    return cv2.resize(middle, size, interpolation=cv2.INTER_AREA)


@dataclass(frozen=True)
class Tone:
    """The colour that a monochrome print has at each of the 256 levels of brightness."""

    colours: np.ndarray

    @classmethod
    def of(cls, pixels: np.ndarray) -> Tone | None:
        sample, levels = _sample(pixels), np.arange(256)
        grey = brightness(sample).ravel()
        tints = sample.reshape(-1, 3) - grey[:, None].astype(float)
        curve = np.linalg.lstsq(np.vander(grey / 255, 4), tints)[0]
        by_level = (
            np.vander(levels.clip(int(grey.min()) - 24, int(grey.max()) + 24) / 255, 4) @ curve
        )
        stray = np.abs(tints - by_level[grey]).max(1)
        if np.quantile(stray, 0.97) > MOST_STRAY or np.abs(by_level[grey]).max() > MOST_TINT:
            return None
        colours = (levels[:, None] + by_level).astype(np.float32)
        return cls(colours * 255 / colours.max(1, keepdims=True).clip(255))

    def __str__(self) -> str:
        red, _, blue = self.colours[128]
        return "sepia" if red > blue + 8 else "black-and-white" if blue < red + 8 else "tinted"

    def given_back(self, restored: np.ndarray, original: np.ndarray, blur: float) -> np.ndarray:
        """The restored brightness in this tone, with the original's stains and hand colouring."""
        rest = original - self.colours[brightness(original)]
        rest = cv2.resize(cv2.GaussianBlur(rest, (0, 0), blur), restored.shape[1::-1])
        return (self.colours[brightness(restored)] + rest).round().clip(0, 255).astype(np.uint8)


@dataclass(frozen=True)
class Fading:
    """The colours (3,) that black, white and the middle tone have come to."""

    black: np.ndarray
    middle: np.ndarray
    white: np.ndarray
    is_monochrome: bool

    @classmethod
    def of(cls, pixels: np.ndarray, tone: Tone | None) -> Fading:
        sample = _sample(pixels)
        values = np.repeat(brightness(sample), 3) if tone else sample  # sepia is no cast
        black, middle, white = np.quantile(values.reshape(-1, 3), [TAIL, 0.5, 1 - TAIL], axis=0)
        return cls(black, middle, white, tone is not None)

    @property
    def is_visible(self) -> bool:
        is_flat = self.black.mean() > FADED_BLACK or self.white.max() < FADED_WHITE
        return bool(is_flat or np.ptp(self.black) > CAST)

    def undone(self, pixels: np.ndarray) -> np.ndarray:
        curves = self._curves().round().clip(0, 255).astype(np.uint8)
        if not self.is_monochrome:
            return cv2.LUT(pixels, curves[None])
        grey = brightness(pixels)
        change = np.dstack([(curves[:, 0] - np.arange(256, dtype=np.int16))[grey]] * 3)
        return cv2.add(pixels, change, dtype=cv2.CV_8U)

    def _curves(self) -> np.ndarray:
        """(256, 3): each colour's new level for each old one."""
        # The brightest thing may be a face, so its colour counts only if black has a cast too.
        white = self.white.max() - min(0.6, np.ptp(self.black) / 60) * (
            self.white.max() - self.white
        )
        span = np.maximum(white - self.black, 1)
        gain = np.minimum((max(WHITE, white.max()) - BLACK) / span, MOST_GAIN) / 255
        levels, middle = (
            (BLACK / 255 + (x - self.black) * gain).clip(1e-3, 1)
            for x in (np.arange(256)[:, None], self.middle)
        )
        # Middle tones may lose their tint, but must not gain another.
        before, after = ((x - x.mean()) for x in (self.middle / 255, middle))
        wanted = middle.mean() + after.clip(np.minimum(before, 0), np.maximum(before, 0))
        powers = np.log(wanted.clip(0.02, 0.98)) / np.log(middle.clip(0.02, 0.98))
        return 255 * levels ** powers.clip(0.7, 1.4)
