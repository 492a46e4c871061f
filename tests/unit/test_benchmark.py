"""The benchmark's baseline must be the authors' algorithm at the authors' cost."""

import baseline
import pytest
import random_weights
import speed
import torch
from helpers import TINY, assert_matches
from safetensors.torch import load_file

from stylemend.metrics.lpips import linear_heads
from stylemend.priors.checkpoint import read_generator
from stylemend.weights.register import locate

CPU = torch.device("cpu")


def test_the_baseline_follows_the_authors_trajectory(reference, weights):
    lpips = baseline.packaged_lpips(load_file(locate("vgg16", weights)), linear_heads(), CPU)
    generator, halve = read_generator(TINY), torch.nn.AvgPool2d(2)
    losses = baseline.restore(generator, lpips, halve, reference["fit/target"], None, steps=5)
    assert_matches(torch.tensor(list(losses)), reference["fit/losses"])


def test_the_restated_lpips_is_the_packages(reference):
    values = [
        make(*random_weights.vgg16(), CPU)(reference["photo"], reference["prediction"])
        for make in (baseline.packaged_lpips, baseline.restated_lpips)
    ]
    torch.testing.assert_close(*values)


@pytest.mark.parametrize(
    ("task", "gflop"), [("upsampling-M", [62, 100]), ("denoising-M", [220, 257])]
)
def test_the_baseline_does_the_authors_amount_of_arithmetic(task, gflop):
    run = speed.baseline_runner(256, CPU)(task, 1)
    assert [speed.gflop_per_step(run) for _ in range(3)][::2] == pytest.approx(gflop, rel=0.1)
