"""Each built-in operator, described once. Reading this does not import torch."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from stylemend.limits import Count, Limits, Positive

Part = Annotated[float, Limits(gt=0, lt=1)]
Size = Annotated[int, Limits(ge=3, le=4095)]


@dataclass(frozen=True)
class Operator:
    place: str
    required: Mapping[str, Any] = field(default_factory=dict)  # the type of each setting
    optional: Mapping[str, Any] = field(default_factory=dict)
    draws: str = ""  # a parameter that no other stage of a task may draw
    has_svd: bool = False  # a simple one, which DDRM needs

    @property
    def entry(self) -> str:
        return f"stylemend.degradations.{self.place}"


OPERATORS = {
    "downsampling": Operator("downsampling:Downsampling", {"factor": Count}, {}, "filter", True),
    "resize": Operator(
        "downsampling:Resize",
        {"factor": Count},
        {"filter": Literal["bilinear", "bicubic", "lanczos"]},
        has_svd=True,
    ),
    "gaussian-blur": Operator(
        "blur:GaussianBlur",
        {"sigma": Annotated[float, Limits(gt=0, le=500)]},
        {"size": Size},
        has_svd=True,
    ),
    "motion-blur": Operator("blur:MotionBlur", {"size": Size}, draws="kernel"),
    "gaussian-noise": Operator("noise:GaussianNoise", {"sigma": Positive}, has_svd=True),
    "photon-noise": Operator(
        "noise:PhotonNoise",
        {
            "photons": Annotated[float, Limits(gt=1, le=500)],
            "dead_share": Annotated[float, Limits(ge=0, lt=1)],
        },
    ),
    "jpeg": Operator("jpeg:Jpeg", {"quality": Annotated[int, Limits(ge=1, le=100)]}),
    "strokes": Operator("masks:Strokes", {"count": Count}, {}, "mask", True),
    "corner": Operator("masks:Corner", {"share": Part}, {}, "mask", True),
    "box": Operator(
        "masks:Box", {"size": Count}, {"margin": Annotated[int, Limits(ge=0)]}, "mask", True
    ),
    "random-pixels": Operator("masks:RandomPixels", {"share": Part}, {}, "mask", True),
    "grey": Operator("colour:Grey", has_svd=True),
    "mixed": Operator("mixed:Mixed", draws="blur"),
}
