"""NIQE (Mittal et al., 2013), as pyiqa computes it. It needs no ground truth."""

import math
from typing import Any

import numpy as np
import torch

from stylemend.errors import InputError
from stylemend.metrics.case import Case, Judges, Unscorable
from stylemend.tensors import to_batch
from stylemend.weights.register import locate

MIN_SIDE = 192  # four blocks of 96 px; a single block has no covariance


@torch.no_grad()
def niqe(case: Case, prediction: np.ndarray) -> float:
    if min(prediction.shape[:2]) < MIN_SIDE:
        raise Unscorable(f"NIQE needs {MIN_SIDE} px or more")
    try:
        value = case.judges.shared(_model)(to_batch([prediction], case.judges.device)).item()
    except torch.linalg.LinAlgError:
        value = math.nan
    if not math.isfinite(value) or np.ptp(prediction, axis=(0, 1)).max() == 0:
        raise Unscorable("the image is too flat for NIQE")
    return value


def _model(judges: Judges) -> Any:
    try:
        from pyiqa.archs.niqe_arch import NIQE
    except ImportError as error:
        raise InputError(f"pyiqa does not import ({error}): see the `paper` extra.") from error
    return NIQE(pretrained_model_path=str(locate("niqe", judges.weights)))
