"""Each metric, described once. Reading this does not import torch."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

PYIQA = "pyiqa:"
MIN_FID_SAMPLES = 2048  # with fewer than there are features, their covariance is singular


@dataclass(frozen=True)
class Metric:
    heading: str
    decimals: int
    function: str  # takes a `Case`, a prediction and `keywords`, unless it is `of_the_set`
    weights: tuple[str, ...] = ()
    higher_is_better: bool = False
    every_phase: bool = False  # it is cheap enough for a method's earlier phases too
    of_the_set: bool = False
    needs_target: bool = False
    needs_mask: bool = False
    single_tasks_only: bool = False  # as in the paper, which leaves out ablations and compositions
    group: str = ""  # the name by which a config asks for it, if not its own
    keywords: Mapping[str, Any] = field(default_factory=dict)
    meaning: str = ""  # for the report

    @property
    def entries(self) -> list[str]:
        """Its function, and then the user's own if there is one. `seconds` has none."""
        ours = [f"stylemend.metrics.{self.function}"] if self.function else []
        return [*ours, self.keywords["entry"]] if "entry" in self.keywords else ours


METRICS = {
    "accuracy": Metric(
        "LPIPS",
        3,
        "perceptual:accuracy",
        ("vgg16",),
        every_phase=True,
        meaning="how different the result looks from the ground truth. The paper calls it accuracy",
    ),
    "fidelity": Metric(
        "Fidelity",
        3,
        "perceptual:fidelity",
        ("vgg16",),
        every_phase=True,
        needs_target=True,
        meaning="LPIPS between the damaged input and the result, damaged in the same way",
    ),
    "psnr": Metric(
        "PSNR",
        2,
        "pixels:psnr",
        higher_is_better=True,
        every_phase=True,
        meaning="the squared error of the pixels, in decibels",
    ),
    "ssim": Metric(
        "SSIM", 3, "pixels:ssim", higher_is_better=True, meaning="how alike the local structure is"
    ),
    "pfid": Metric(
        "pFID",
        1,
        "patch_fid:crop_statistics",
        of_the_set=True,
        meaning="how unlike real faces the results' small crops are, as a set",
    ),
    "fid": Metric(
        "FID",
        1,
        "patch_fid:crop_statistics",
        of_the_set=True,
        meaning="how unlike real faces the results are, as a set",
    ),
    "identity": Metric(
        "Identity",
        3,
        "identity:identity",
        ("landmarks", "face-recognition"),
        meaning="a face recogniser's distance, which is under 0.6 for the same person",
    ),
    "seconds": Metric(
        "Seconds", 2, "", meaning="for one image, on the hardware listed under Settings"
    ),
    "niqe": Metric(
        "NIQE",
        2,
        "niqe:niqe",
        ("niqe",),
        single_tasks_only=True,
        meaning="how unnatural the result's statistics are",
    ),
} | {
    f"l1-{part}": Metric(
        f"{part.title()} (L1)", 4, f"pixels:l1_{part}", needs_mask=True, group="l1"
    )
    for part in ("accuracy", "fidelity", "authenticity")
}
