"""Scores that compare pixel with pixel."""

import math

import cv2
import numpy as np

from stylemend.metrics.case import Case


def psnr(case: Case, prediction: np.ndarray) -> float:
    return decibels(prediction, case.truth)


def decibels(a: np.ndarray, b: np.ndarray) -> float:
    error = np.square(a.astype(np.float32) - b).mean(dtype=float)
    return 10 * math.log10(255**2 / error) if error else math.inf


def ssim(case: Case, prediction: np.ndarray) -> float:
    """As Wang et al. (2004) define it, with an 11 px Gaussian window, over each channel."""

    def local_mean(x: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(x, (11, 11), 1.5)[5:-5, 5:-5]

    a, b = prediction / 255, case.truth / 255
    mean_a, mean_b = local_mean(a), local_mean(b)
    product, squares = mean_a * mean_b, mean_a**2 + mean_b**2
    covariance, variances = local_mean(a * b) - product, local_mean(a * a + b * b) - squares
    brightness = (2 * product + 0.01**2) / (squares + 0.01**2)
    return float((brightness * (2 * covariance + 0.03**2) / (variances + 0.03**2)).mean())


def l1_accuracy(case: Case, prediction: np.ndarray, weight: np.ndarray | float = 1) -> float:
    """The known and the hidden pixels' errors are both averaged over the whole image."""
    return float((np.abs(prediction / 255 - case.truth / 255).mean(2) * weight).mean())


def l1_fidelity(case: Case, prediction: np.ndarray) -> float:
    return l1_accuracy(case, prediction, case.target.drawn["mask"] / 255)


def l1_authenticity(case: Case, prediction: np.ndarray) -> float:
    return l1_accuracy(case, prediction, 1 - case.target.drawn["mask"] / 255)
