"""What a user can choose. `None` means that it is worked out from the photo or the device."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from stylemend.errors import InputError

CHROMA = {"444": (1, 1), "422": (1, 2), "420": (2, 2)}  # pixels down and across for each sample
FORMATS = {"png": [".png"], "tiff": [".tif", ".tiff"], "jpeg": [".jpg", ".jpeg"], "webp": [".webp"]}
RESOLUTIONS = (64, 128, 256, 512, 1024)
FITTED_SIDE = 128  # a larger fit takes longer, and has the freedom to draw a less natural face


@dataclass(frozen=True)
class Options:
    mask: str | Path | None = None
    aligned: bool = False
    scale: int = 1
    strength: float = 0.5
    faces: Sequence[int] | None = None
    faces_only: bool = False
    scratches: bool = False
    fade: bool = False
    dry_run: bool = False
    format: str | None = None
    keep_gps: bool = False
    face_resolution: int | None = None
    noise: float | None = None
    jpeg_quality: int | None = None
    chroma: str | None = None
    prior: str | None = None
    resolution: int | None = None
    steps: int = 40
    seed: int = 0
    device: str = "auto"
    weights: str | Path | None = None

    def __post_init__(self) -> None:
        ranges = {"scale": (1, 8), "noise": (0, 128), "jpeg_quality": (1, 100)}
        ranges |= {"face_resolution": (8, 100_000), "steps": (0, 100_000), "strength": (0, 1)}
        for name, (low, high) in ranges.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise InputError(f"{name} should be from {low} to {high}, not {value}.")
        choices = {"chroma": CHROMA, "resolution": RESOLUTIONS, "device": ("auto", "cpu", "cuda")}
        choices["format"] = FORMATS
        for name, allowed in choices.items():
            if (value := getattr(self, name)) is not None and value not in allowed:
                raise InputError(f"{name} should be one of {list(allowed)}, not {value!r}.")
        if self.faces is not None and not (
            isinstance(self.faces, Sequence) and all(type(n) is int and n > 0 for n in self.faces)
        ):
            raise InputError(f"faces should be a list of numbers from 1, not {self.faces!r}.")
        if self.mask is not None and not Path(self.mask).exists():
            raise InputError(f"There is no mask at {self.mask}.")
