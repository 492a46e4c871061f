"""Scores of one saved 8-bit prediction. Lower is better, except for PSNR."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from stylemend.degradations.tasks import MIN_TARGET_SIDE
from stylemend.errors import InputError
from stylemend.images import read_image
from stylemend.metrics.lpips import Lpips
from stylemend.pipeline.degrade import degrade_like, read_drawn
from stylemend.store.entries import Entry
from stylemend.tensors import to_batch
from stylemend.weights.register import locate

NIQE_MIN_SIDE = 192  # four blocks of 96 px; a single block has no covariance


class Unscorable(Exception):
    """The metric has no value for this image, for the reason given."""


@dataclass
class Judges:
    """The networks behind the metrics, always in float32 and loaded on first use."""

    weights: Path
    device: torch.device

    @cached_property
    def lpips(self) -> Lpips:
        return Lpips.load(locate("vgg16", self.weights)).to(self.device)

    @cached_property
    def niqe(self) -> Any:
        try:
            from pyiqa.archs.niqe_arch import NIQE
        except ImportError as error:
            raise InputError(f"pyiqa does not import ({error}): see the `paper` extra.") from error
        return NIQE(pretrained_model_path=str(locate("niqe", self.weights)))

    def embed(self, image: np.ndarray) -> list[Tensor]:
        if min(image.shape[:2]) < MIN_TARGET_SIDE:
            raise Unscorable(f"LPIPS needs {MIN_TARGET_SIDE} px or more")
        return self.lpips.embed(to_batch([image], self.device))

    @torch.no_grad()
    def distance(self, image: np.ndarray, embedded: list[Tensor]) -> float:
        return self.lpips(to_batch([image], self.device), embedded).item()


def psnr(a: np.ndarray, b: np.ndarray) -> float:
    error = np.square(a.astype(np.float32) - b).mean(dtype=float)
    return 10 * math.log10(255**2 / error) if error else math.inf


@torch.no_grad()
def niqe(image: np.ndarray, judges: Judges) -> float:
    if min(image.shape[:2]) < NIQE_MIN_SIDE:
        raise Unscorable(f"NIQE needs {NIQE_MIN_SIDE} px or more")
    try:
        value = judges.niqe(to_batch([image], judges.device)).item()
    except torch.linalg.LinAlgError:
        value = math.nan
    if not math.isfinite(value) or np.ptp(image, axis=(0, 1)).max() == 0:
        raise Unscorable("the image is too flat for NIQE")
    return value


@dataclass
class Case:
    """One ground truth and its target, whose features serve every method's prediction."""

    truth_entry: Entry
    target_entry: Entry
    judges: Judges

    @cached_property
    def truth(self) -> np.ndarray:
        return read_image(self.truth_entry.folder / "truth.png")

    @cached_property
    def _truth_features(self) -> list[Tensor]:
        return self.judges.embed(self.truth)

    @cached_property
    def _target_features(self) -> list[Tensor]:
        return self.judges.embed(read_image(self.target_entry.folder / "target.png"))

    def score(self, metric: str, prediction: np.ndarray) -> float:
        if metric == "accuracy":
            return self.judges.distance(prediction, self._truth_features)
        if metric == "fidelity":
            degraded = degrade_like(self.target_entry, prediction)
            return self.judges.distance(degraded, self._target_features)
        if metric == "psnr":
            return psnr(prediction, self.truth)
        if metric == "niqe":
            return niqe(prediction, self.judges)
        # The known and the hidden pixels' errors are both averaged over the whole image.
        error = np.abs(prediction / 255 - self.truth / 255).mean(2)
        known = read_drawn(self.target_entry)["mask"] / 255
        weight = {"l1-accuracy": 1, "l1-fidelity": known, "l1-authenticity": 1 - known}[metric]
        return float((error * weight).mean())
