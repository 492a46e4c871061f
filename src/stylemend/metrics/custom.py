"""A user's own metric: a function of two images."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from stylemend import plugins
from stylemend.errors import InputError
from stylemend.metrics.case import Case, Unscorable
from stylemend.tensors import seeded_globals, to_batch


@torch.no_grad()
def score(case: Case, prediction: np.ndarray, entry: str, settings: Mapping[str, Any]) -> float:
    images = (to_batch([image], case.judges.device) for image in (prediction, case.truth))
    with seeded_globals(0, case.judges.device):
        value = plugins.with_settings(entry, settings, case.judges.plugins)(*images)
    try:
        number = float(value)
    except (TypeError, ValueError, RuntimeError):
        raise InputError(f"The metric {entry} should give one number, not {value!r:.80}.") from None
    if math.isnan(number):
        raise Unscorable(f"{entry} gave no number")
    return number
