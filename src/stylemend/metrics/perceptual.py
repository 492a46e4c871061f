"""The paper's accuracy and fidelity, which are both LPIPS."""

import numpy as np
import torch
from torch import Tensor

from stylemend.degradations.tasks import MIN_TARGET_SIDE
from stylemend.metrics.case import Case, Judges, Unscorable
from stylemend.metrics.lpips import Lpips
from stylemend.tensors import to_batch
from stylemend.weights.register import locate


def accuracy(case: Case, prediction: np.ndarray) -> float:
    return distance(prediction, case.shared(_truth_features), case.judges)


def fidelity(case: Case, prediction: np.ndarray) -> float:
    """The prediction, degraded as the ground truth was, against the target."""
    return distance(case.target.degrade(prediction), case.shared(_target_features), case.judges)


def embed(image: np.ndarray, judges: Judges) -> list[Tensor]:
    if min(image.shape[:2]) < MIN_TARGET_SIDE:
        raise Unscorable(f"LPIPS needs {MIN_TARGET_SIDE} px or more")
    return judges.shared(_network).embed(to_batch([image], judges.device))


@torch.no_grad()
def distance(image: np.ndarray, embedded: list[Tensor], judges: Judges) -> float:
    return judges.shared(_network)(to_batch([image], judges.device), embedded).item()


def _network(judges: Judges) -> Lpips:
    return Lpips.load(locate("vgg16", judges.weights)).to(judges.device)


def _truth_features(case: Case) -> list[Tensor]:
    return embed(case.truth, case.judges)


def _target_features(case: Case) -> list[Tensor]:
    return embed(case.target.pixels, case.judges)
