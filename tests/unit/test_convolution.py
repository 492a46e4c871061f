import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from stylemend import convolution
from stylemend.convolution import convolve
from stylemend.convolution.operators import Winograd
from stylemend.convolution.packed import Packed

TAPS = torch.tensor([1.0, 3, 3, 1]) / 4
BLUR = TAPS.outer(TAPS)
sides = st.sampled_from([2, 4, 6, 16, 18, 72])  # either tile, and more than one strip


def normal(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def with_gradients(function, x, weight):
    x, weight = x.requires_grad_(), weight.requires_grad_()
    y = function(x, weight)
    return y, *torch.autograd.grad(y, (x, weight), normal(*y.shape, seed=2).to(y.dtype))


@given(st.integers(1, 3), st.integers(1, 40), st.integers(1, 40), sides, sides, st.booleans())
def test_winograd_and_its_gradients_are_the_ordinary_ones(batch, inputs, outputs, h, w, upsamples):
    x, weight = normal(batch, inputs, h, w), normal(outputs, inputs, 3, 3, seed=1)
    blur = BLUR if upsamples else None
    exact = with_gradients(lambda x, w: convolve(x, w, blur=blur), x.double(), weight.double())
    ours = with_gradients(lambda x, w: Winograd.apply(x, w, blur, False), x, weight)
    for actual, expected in zip(ours, exact, strict=True):
        assert (actual - expected).norm() < 2e-5 * expected.norm()


@given(
    st.integers(1, 3),
    st.integers(1, 40),
    st.integers(1, 40),
    st.integers(1, 9),
    st.sampled_from([1, 3]),
)
def test_a_packed_weight_gives_the_ordinary_convolution_at_any_size(
    batch, inputs, outputs, side, k
):
    weight, bias = normal(outputs, inputs, k, k), normal(outputs)
    for x in (normal(batch, inputs, side, side), normal(1, inputs, 20, 7)):
        both = Packed.apply(x.requires_grad_(), weight, bias, False), convolve(x, weight, bias)
        torch.testing.assert_close(*both, atol=1e-4, rtol=0)
        gradients = (torch.autograd.grad(y, x, normal(*y.shape))[0] for y in both)
        torch.testing.assert_close(*gradients, atol=1e-4, rtol=0)


def test_an_image_that_is_not_finite_leaves_its_batch_alone():
    x, weight = normal(3, 8, 16, 16), normal(8, 8, 3, 3)
    x[1] = torch.nan
    for blur in (None, BLUR):
        assert Winograd.apply(x, weight, blur, False)[::2].isfinite().all()


def test_frozen_weights_are_told_apart_and_read_anew_once_edited():
    x, both = normal(1, 8, 8, 8), normal(2, 8, 8, 3, 3)
    for weight in both:
        torch.testing.assert_close(Winograd.apply(x, weight, None, True), convolve(x, weight))
    torch.testing.assert_close(Winograd.apply(x, weight.neg_(), None, True), convolve(x, weight))


@pytest.mark.parametrize(("k", "trained"), [(1, False), (1, True), (3, False), (3, True)])
def test_a_method_can_differentiate_twice_and_train_a_frozen_weight(monkeypatch, k, trained):
    results = []
    for is_tuned in (False, True):
        monkeypatch.setattr(convolution, "HAS_ONLY_AVX2", is_tuned)
        x, weight = normal(1, 64, 12, 12).requires_grad_(), normal(64, 64, k, k) / 20
        y = convolve(x, weight.requires_grad_(trained), frozen=True)
        (slope,) = torch.autograd.grad(y.sin().sum(), x, create_graph=True)
        results.append(torch.autograd.grad(slope.square().mean(), [x, weight][: 1 + trained]))
    torch.testing.assert_close(*results)


@pytest.mark.parametrize(
    ("shape", "dtype", "chosen"),
    [
        ((1, 64, 16, 16), torch.float32, True),
        ((1, 64, 16, 16), torch.bfloat16, False),
        ((1, 64, 16, 15), torch.float32, False),
        ((1, 64, 8, 8), torch.float32, False),
        ((1, 3, 16, 16), torch.float32, False),
    ],
)
def test_winograd_is_chosen_only_where_it_pays(monkeypatch, shape, dtype, chosen):
    monkeypatch.setattr(convolution, "HAS_ONLY_AVX2", True)
    x, weight = normal(*shape).to(dtype), normal(64, shape[1], 3, 3).to(dtype)
    y = convolve(x.requires_grad_(), weight)
    assert ("Winograd" in y.grad_fn.name()) == chosen


def test_the_operators_tell_the_compiler_the_truth():
    x, weight, dy = normal(2, 8, 4, 4), normal(6, 8, 3, 3), normal(2, 6, 8, 8)
    checks = ("test_schema", "test_faketensor")
    ops = torch.ops.stylemend
    for op, arguments in (
        (ops.winograd, (x, weight, BLUR, False)),
        (ops.winograd_gradients, (dy, x, weight, BLUR, False)),
        (ops.packed, (dy, weight, None, True)),
    ):
        assert set(torch.library.opcheck(op, arguments, test_utils=checks).values()) == {"SUCCESS"}
