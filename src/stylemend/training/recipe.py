"""The settings of training, which `config.yaml` explains. Reading this does not import torch."""

from dataclasses import dataclass
from typing import Annotated, Literal

from stylemend.limits import Count, Limits, Positive, Share


@dataclass(frozen=True)
class Recipe:
    samples: Count
    widths: tuple[Annotated[int, Limits(ge=1, le=1024)], ...]
    lessons: Count
    batch: Count
    crop: Annotated[int, Limits(ge=64, le=512, multiple_of=16)]
    rate: Positive
    plain_share: Share
    pixel_weight: Positive
    reviews: Annotated[int, Limits(ge=0, le=100)] = 0
    network: Literal["mend", "drafter", "gauge"] = "mend"
