"""Each operator of the standard tasks against an independent computation, and the general undo."""

import io

import cv2
import numpy as np
import pytest
import torch
from helpers import make_problem, portrait
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage
from torch.nn import functional as F

from stylemend.degradations import Degradation
from stylemend.degradations.composition import Composition
from stylemend.degradations.evidence import Evidence
from stylemend.degradations.masks import Box
from stylemend.degradations.target import Target
from stylemend.degradations.tasks import standard_tasks
from stylemend.errors import InputError
from stylemend.images import to_bytes
from stylemend.restoration.models import Models
from stylemend.restoration.problem import Problem
from stylemend.tensors import Draws, to_batch

FACE, STANDARD = portrait(256), standard_tasks(256)
CPU = torch.device("cpu")
seeds = st.integers(0, 10**6)


def first_stage(task, seed=0, resolution=256):
    stage = Composition.of(standard_tasks(resolution)[task]).stages[0]
    drawn = stage.draw(resolution, np.random.default_rng(seed))
    return drawn, stage.apply(portrait(resolution), drawn, np.random.default_rng(1))


def assert_rounds(actual, exact):
    assert np.abs(actual - exact.clip(0, 255)).max() < 0.51


def test_sr4_is_torchs_antialiased_bicubic():
    exact = F.interpolate(to_batch([FACE]) * 255, 64, mode="bicubic", antialias=True)
    assert_rounds(first_stage("sr4")[1], exact[0].permute(1, 2, 0).numpy())


@pytest.mark.parametrize(("resolution", "sigma", "radius"), [(256, 3, 30), (64, 0.75, 8)])
def test_blur_is_scipys(resolution, sigma, radius):
    face = portrait(resolution).astype(float)
    exact = ndimage.gaussian_filter(face, sigma, mode="mirror", radius=radius, axes=(0, 1))
    assert_rounds(first_stage("blur", 0, resolution)[1], exact)


def test_motion_is_a_convolution_with_its_kernel():
    drawn, blurred = first_stage("motion")
    kernel = drawn["kernel"][::-1, ::-1].astype(float)  # OpenCV correlates
    assert kernel.shape == (61, 61)
    assert_rounds(blurred, cv2.filter2D(FACE.astype(float), -1, kernel))


@given(seeds)
def test_a_shake_is_one_centred_path_that_sums_to_one(seed):
    kernel = Composition.of(STANDARD["motion"]).draw(256, np.random.default_rng(seed))["kernel"]
    assert kernel.min() == 0 and kernel.sum() == pytest.approx(1, abs=1e-5)
    assert ndimage.center_of_mass(kernel) == pytest.approx((30, 30), abs=1e-3)
    assert ndimage.label(kernel, np.ones((3, 3)))[1] == 1 and 15 < (kernel > 0).sum() < 600


@given(seeds)
def test_the_box_has_its_size_and_margin(seed):
    drawn, masked = first_stage("box", seed)
    (down, across), hole = (
        ndimage.find_objects((drawn["mask"] == 0).astype(int))[0],
        drawn["mask"] == 0,
    )
    assert hole.sum() == 128**2 and hole[down, across].shape == (128, 128)
    assert min(down.start, across.start) >= 32 and max(down.stop, across.stop) <= 224
    assert np.array_equal(masked, FACE * ~hole[..., None])


def test_random_drops_seven_pixels_in_ten_all_over():
    drawn, masked = first_stage("random")
    hole = drawn["mask"] == 0
    assert hole.mean() == pytest.approx(0.7, abs=1e-4)
    assert np.abs(hole.reshape(4, 64, 4, 64).mean((1, 3)) - 0.7).max() < 0.03
    assert np.array_equal(masked, FACE * ~hole[..., None])


def test_grey_is_pillows():
    expected = np.array(Image.fromarray(FACE).convert("L").convert("RGB"))
    assert np.abs(first_stage("grey")[1].astype(int) - expected).max() <= 1


@pytest.mark.parametrize("seed", range(3))
def test_mixed_is_the_recipe_done_with_opencv(seed):
    drawn, ours = first_stage("mixed", seed, 512)
    assert 0.1 <= drawn["blur"] <= 10 and 64 <= drawn["side"] <= 512
    assert 0 <= drawn["noise"] <= 20 / 255 and 60 <= drawn["quality"] <= 100
    x = cv2.GaussianBlur(portrait(512) / 255, (41, 41), drawn["blur"])
    x = cv2.resize(x, (drawn["side"],) * 2)
    x = (255 * (x + np.random.default_rng(1).normal(0, drawn["noise"], x.shape))).clip(0, 255)
    Image.fromarray(x.round().astype(np.uint8)).save(
        file := io.BytesIO(), "JPEG", quality=drawn["quality"]
    )
    assert np.abs(ours - cv2.resize(np.array(Image.open(file), float), (512, 512))).mean() < 0.4


@pytest.mark.parametrize("task", ["sr4", "blur", "motion", "box", "random"])
def test_a_method_is_told_the_exact_operator_and_noise(task):
    target = Target.make(FACE, Composition.of(STANDARD[task]), 0)
    problem = Problem.of([target], [0], Models("unused", 256, None, CPU))
    clean = problem.operator(to_batch([FACE]))
    noise = (problem.target - clean)[(clean > 0.1) & (clean < 0.9)]
    assert noise.std() == pytest.approx(0.025, rel=0.03) and noise.mean().abs() < 1e-3
    assert problem.noise_level.tolist() == pytest.approx([0.025])


LINEAR = [*STANDARD, "upsampling-S", "denoising-M", "NP", "gaussian-S"]


@pytest.mark.parametrize("task", [*LINEAR, "deartifacting-M", "NAP"])
def test_linear_tasks_have_an_adjoint_and_the_others_say_so(task):
    problem = make_problem(task, Models("unused", 64, None, CPU), [0, 1])
    x, y = Draws([1, 2]).normal(3, 64, 64), Draws([3, 4]).normal(*problem.target.shape[1:])
    if task in LINEAR:
        with torch.no_grad():
            there, back = (
                (problem.operator(x) * y).sum((1, 2, 3)),
                (x * problem.adjoint(y)).sum((1, 2, 3)),
            )
        torch.testing.assert_close(there, back, rtol=1e-4, atol=1e-3)
    else:
        with pytest.raises(InputError, match="not linear"):
            problem.adjoint(y)


class OwnBox(Degradation):
    def draw(self, resolution, rng):
        return {"mask": Box(32, 8).draw(resolution, rng)["mask"] // 255}

    def model(self, x, drawn, draws):
        return x * drawn["mask"]


class UndeclaredBox(Degradation):
    def model(self, x, drawn, draws):
        return x * to_batch([Box(32, 8).draw(64, np.random.default_rng([0, 0]))["mask"]])


class NoisyGamma(Degradation):
    def model(self, x, drawn, draws):
        return x.clamp(min=1e-3) ** 0.6 * 0.9 + 0.02 * draws.normal(*x.shape[1:])


def decibels_after_undoing(degradation, numbers=(0,)):
    faces = [portrait(64, number) for number in numbers]
    targets = [Target.make(face, Composition((degradation,)), 0) for face in faces]
    problem, truth = Problem.of(targets, numbers, Models("unused", 64, None, CPU)), to_batch(faces)
    guess = F.interpolate(F.avg_pool2d(truth, 8), 64, mode="bilinear") + 0.05
    rest, evidence = problem.degradation.expose(Evidence.exact(problem.target), problem.drawn)
    both = guess, rest.reconcile(evidence, guess, problem.drawn)
    return [-10 * (x[0] - truth[0]).square().mean().log10().item() for x in both]


def test_a_mask_that_has_only_a_model_is_undone_as_well_as_ours():
    guess, ours = decibels_after_undoing(Box(32, 8))
    assert guess + 3 < ours == decibels_after_undoing(OwnBox())[1]
    assert decibels_after_undoing(UndeclaredBox())[1] > ours - 0.5


class SecretlyNoisy(Degradation):
    def apply(self, image, drawn, rng):
        return to_bytes(cv2.blur(image, (5, 5)) / 255 + rng.normal(0, 0.05, image.shape))

    def model(self, x, drawn, draws):
        return F.avg_pool2d(F.pad(x, [2] * 4, "reflect"), 5, stride=1)


def test_noise_that_the_model_leaves_out_is_measured_and_not_magnified():
    guess, result = decibels_after_undoing(SecretlyNoisy())
    assert result > guess + 3
    target = Target.make(portrait(), Composition((SecretlyNoisy(),)), 0)
    problem = Problem.of([target], [0], Models("unused", 64, None, CPU))
    assert problem.noise_level.item() == pytest.approx(0.05, rel=0.05)


@pytest.mark.parametrize("task", ["sr4", "blur", "motion", "grey", "box"])
def test_a_step_seeds_no_generator_which_a_cuda_graph_would_refuse(task, monkeypatch):
    problem = make_problem(task, Models("unused", 64, None, CPU))
    problem.draws.normal(1)
    monkeypatch.setattr(torch, "Generator", None)
    assert problem.degradation.expected(x := torch.ones(1, 3, 64, 64), problem.drawn).any()
    assert problem.degrade(x).any()


def test_a_curved_and_noisy_model_is_undone_whatever_the_batch():
    guess, alone = decibels_after_undoing(NoisyGamma())
    assert alone > guess + 10
    assert decibels_after_undoing(NoisyGamma(), [0, 9])[1] == pytest.approx(alone, abs=0.1)
