"""Each metric, described once. Reading this does not import torch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Metric:
    heading: str
    decimals: int
    function: str  # takes a `Case` and a prediction, unless the metric is `of_the_set`
    weights: tuple[str, ...] = ()
    higher_is_better: bool = False
    every_phase: bool = False  # it is cheap enough for a method's earlier phases too
    of_the_set: bool = False
    needs_mask: bool = False
    single_tasks_only: bool = False  # as in the paper, which leaves out ablations and compositions
    group: str = ""  # the name by which a config asks for it, if not its own

    @property
    def entry(self) -> str:
        return f"stylemend.metrics.{self.function}"


METRICS = {
    "accuracy": Metric("Accuracy (LPIPS)", 3, "perceptual:accuracy", ("vgg16",), every_phase=True),
    "fidelity": Metric("Fidelity (LPIPS)", 3, "perceptual:fidelity", ("vgg16",), every_phase=True),
    "psnr": Metric("PSNR (dB)", 2, "pixels:psnr", higher_is_better=True, every_phase=True),
    "pfid": Metric("Realism (pFID)", 1, "patch_fid:crop_statistics", of_the_set=True),
    "niqe": Metric("NIQE", 2, "niqe:niqe", ("niqe",), single_tasks_only=True),
} | {
    f"l1-{part}": Metric(
        f"{part.title()} (L1)", 4, f"pixels:l1_{part}", needs_mask=True, group="l1"
    )
    for part in ("accuracy", "fidelity", "authenticity")
}
