import doctest

import pytest
import torch
from helpers import TASKS, make_problem, portrait
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from stylemend.degradations import base
from stylemend.degradations.evidence import Evidence, fill, shrink
from stylemend.restoration.models import Models
from stylemend.tensors import to_batch

MODELS = Models("unused", 128, None, torch.device("cpu"))
TRUTH = to_batch([portrait(128)])
BLURRED = F.interpolate(F.avg_pool2d(TRUTH, 16), 128, mode="bilinear") + 0.05


def corrected(task, guess):
    problem = make_problem(task, MODELS)
    rest, evidence = problem.degradation.expose(Evidence.exact(problem.target), problem.drawn)
    return problem, rest.undo(evidence, guess, problem.drawn).fuse(guess)


@pytest.mark.parametrize("task", [t for t in TASKS if "-" not in t or t.endswith("-M")])
def test_evidence_improves_a_poor_guess_and_spares_a_perfect_one(task):
    def error(image):
        return (image - TRUTH).square().mean()

    assert error(corrected(task, BLURRED)[1]) < error(BLURRED)
    assert error(corrected(task, TRUTH)[1]) < error(BLURRED) / 4


def test_known_pixels_are_kept_exactly():
    problem, result = corrected("inpainting-M", BLURRED)
    assert ((result - TRUTH) * (problem.mask == 1)).abs().max() < 1e-6


def test_an_upsampled_result_shrinks_back_to_its_target():
    problem, result = corrected("upsampling-S", BLURRED)
    shrunk = problem.degradation.expected(result, problem.drawn)
    assert (shrunk - problem.target).abs().max() < 1 / 255


def test_dead_pixels_are_found():
    problem = make_problem("denoising-L", MODELS)
    rest, evidence = problem.degradation.expose(Evidence.exact(problem.target), problem.drawn)
    assert rest.stages[0].dead_share == 0
    assert 1 - evidence.known[TRUTH.mean(1, keepdim=True) > 0.2].mean() == pytest.approx(
        0.32, abs=0.02
    )


@given(st.integers(1, 40), st.integers(1, 40), st.floats(0, 0.9), st.integers(0, 99))
def test_filling_ignores_unknown_values_and_continues_a_flat_colour(height, width, share, seed):
    rng = torch.Generator().manual_seed(seed)
    known = (torch.rand(1, 1, height, width, generator=rng) >= share).float()
    known[..., 0, 0] = 1
    image = torch.rand(1, 3, height, width, generator=rng).lerp(torch.tensor(0.3), known)
    torch.testing.assert_close(fill(image, known), torch.full_like(image, 0.3))


@given(st.integers(4, 40), st.integers(4, 40))
def test_without_noise_the_whole_error_is_kept(height, width):
    error = torch.randn(1, 2, height, width, generator=torch.Generator().manual_seed(0))
    kept = shrink(error, torch.zeros_like(error), torch.zeros(64))
    torch.testing.assert_close(kept, error, atol=1e-4, rtol=0)


def test_the_interfaces_examples_run():
    outcome = doctest.testmod(base)
    assert outcome.attempted > 10 and not outcome.failed
