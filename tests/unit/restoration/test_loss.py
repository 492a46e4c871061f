import pytest
import torch
from helpers import Recorded, assert_gradient_matches, assert_matches

from stylemend.metrics.lpips import LayerDistance
from stylemend.restoration.loss import MultiScaleLoss


def test_lpips_matches_the_package(tiny, reference):
    distance = tiny.lpips(reference["prediction"], tiny.lpips.embed(reference["photo"]))
    assert_matches(distance, reference["lpips/value"])


@pytest.mark.parametrize("name", ["loss", "masked_loss"])
def test_the_loss_and_its_gradient_match_the_authors(tiny, reference, name):
    mask = reference.get(f"{name}/mask")
    known = 1 if mask is None else mask
    draws = Recorded(reference["masked_loss/normal_0"], reference["masked_loss/normal_1"])
    x = reference["prediction"].clone().requires_grad_()
    value = MultiScaleLoss(tiny.lpips, reference["photo"] * known, mask, draws)(x * known)
    assert_matches(value, reference[f"{name}/value"])
    assert_gradient_matches(torch.autograd.grad(value.sum(), x)[0], reference[f"{name}/grad"])


@pytest.mark.parametrize(
    ("side", "scales", "expected"),
    [
        (1024, "all", [1024, 512, 256, 128, 64, 32]),
        (2048, "all", [2048, 1024, 512, 256, 128, 64]),
        (16, "all", []),
        (1024, "full", [1024]),
        (1024, "quarter", [256]),
        (32, "quarter", [32]),
    ],
)
def test_the_scales(side, scales, expected):
    class Sides(list):
        def embed(self, target):
            self.append(target.shape[-1])

    MultiScaleLoss(sides := Sides(), torch.zeros(1, 3, side, side), None, None, scales)
    assert sides == expected


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_a_zero_feature_vector_has_a_finite_gradient(dtype):
    features = torch.zeros(1, 8, 2, 2, dtype=dtype, requires_grad=True)
    target = torch.full_like(features, 8**-0.5)
    distance = LayerDistance.apply(features, target, torch.ones(1, 8, 1, 1))
    assert distance.item() == pytest.approx(1, abs=0.01)
    assert torch.autograd.grad(distance.sum(), features)[0].isfinite().all()
