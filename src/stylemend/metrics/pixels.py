"""Scores that compare pixel with pixel."""

import math

import numpy as np

from stylemend.metrics.case import Case


def psnr(case: Case, prediction: np.ndarray) -> float:
    return decibels(prediction, case.truth)


def decibels(a: np.ndarray, b: np.ndarray) -> float:
    error = np.square(a.astype(np.float32) - b).mean(dtype=float)
    return 10 * math.log10(255**2 / error) if error else math.inf


def l1_accuracy(case: Case, prediction: np.ndarray, weight: np.ndarray | float = 1) -> float:
    """The known and the hidden pixels' errors are both averaged over the whole image."""
    return float((np.abs(prediction / 255 - case.truth / 255).mean(2) * weight).mean())


def l1_fidelity(case: Case, prediction: np.ndarray) -> float:
    return l1_accuracy(case, prediction, case.target.drawn["mask"] / 255)


def l1_authenticity(case: Case, prediction: np.ndarray) -> float:
    return l1_accuracy(case, prediction, 1 - case.target.drawn["mask"] / 255)
