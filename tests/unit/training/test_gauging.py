import cv2
import numpy as np
import pytest
from helpers import portrait
from hypothesis import given
from hypothesis import strategies as st

from stylemend.training.gauging import best_blur, best_noise


@given(st.floats(0.8, 3), st.floats(4, 30))
def test_the_labels_of_a_gaussian_blur_and_white_noise_are_their_own(sigma, noise):
    sharp = portrait(128).mean(2) / 255
    soft = cv2.GaussianBlur(sharp, (0, 0), sigma, borderType=cv2.BORDER_REFLECT)
    worn = soft + np.random.default_rng(0).normal(0, noise / 255, (128, 128, 3)).mean(2)
    assert best_blur(sharp, soft) == pytest.approx(sigma, rel=0.06)
    assert best_noise(sharp, worn, sigma) == pytest.approx(noise, rel=0.1)
