from dataclasses import replace
from functools import partial

import pytest
import torch
from helpers import TASKS, assert_matches, make_problem, portrait
from hypothesis import given
from hypothesis import strategies as st

from stylemend.degradations.composition import Composition
from stylemend.restoration import fitting, lbrgm, pulse, robust, robust_plus
from stylemend.restoration.models import Models
from stylemend.restoration.optimiser import NormalisedDescent
from stylemend.restoration.problem import Problem
from stylemend.tensors import Draws, to_batch

METHODS = {
    "robust": partial(robust.restore, steps=2),
    "robust-plus": partial(robust_plus.restore, steps=5),
    "pulse": partial(pulse.restore, steps=3, rate=0.05),
    "lbrgm": partial(lbrgm.restore, steps=3, candidates=3),
}


def test_fifteen_steps_follow_the_authors_trajectory(tiny, reference):
    halving = Composition.of(TASKS["upsampling-XS"])
    problem = Problem(reference["fit/target"], 64, halving, {}, Draws([0]), tiny)
    phases = list(robust.restore(problem, steps=5))
    assert_matches(torch.cat([phase.losses for phase in phases]), reference["fit/losses"])
    rows = reference["fit/w_plus_plus"]
    in_use = torch.cat([rows[:, layer, :count] for layer, count in enumerate(tiny.prior.rows)], 1)
    latents = {"w": reference["fit/w"], "w_plus": reference["fit/w_plus"], "w_plus_plus": in_use}
    for phase, (space, latent) in zip(phases, latents.items(), strict=True):
        for actual, expected in (
            (phase.latent, latent),
            (phase.images, reference[f"fit/image_{space}"]),
        ):
            # By the last phase, rounding has flipped a ReLU: a few values are up to 3e-4 off, as
            # they are when the whole run is done in float64.
            assert_matches(actual.detach(), expected, 5e-4 if phase.name == "W++" else 1e-4)
            assert (actual - expected).square().mean().sqrt() < 5e-5
    # The rows that we leave out never move in the authors' code.
    for layer, count in enumerate(tiny.prior.rows):
        assert (rows[:, layer, count:] == reference["fit/w_plus"][:, layer, None]).all()


@pytest.mark.parametrize("task", ["NP", "upsampling-XS"])
@pytest.mark.parametrize("method", METHODS)
def test_a_batch_takes_the_same_first_steps_as_its_images_alone(tiny, method, task):
    together = list(METHODS[method](make_problem(task, tiny, [3, 7])))
    for i, number in enumerate([3, 7]):
        alone = METHODS[method](make_problem(task, tiny, [number]))
        for one, both in zip(alone, together, strict=True):
            assert_matches(both.images[i], one.images[0], 1e-3)
            if one.losses is not None:
                torch.testing.assert_close(both.losses[:, i], one.losses[:, 0], rtol=1e-3, atol=0)


@pytest.mark.parametrize("method", METHODS)
def test_the_same_seed_gives_the_same_bytes(tiny, method):
    first, second, other = (
        list(METHODS[method](replace(make_problem("NAP", tiny), draws=Draws([seed]))))[-1].images
        for seed in (0, 0, 1)
    )
    assert torch.equal(first, second) and not torch.equal(first, other)


def test_bfloat16_stays_close_to_float32(tiny):
    exact, quick = (
        list(robust.restore(make_problem("denoising-M", replace(tiny, dtype=dtype)), steps=2))
        for dtype in (torch.float32, torch.bfloat16)
    )
    assert quick[-1].latent.dtype == torch.float32
    torch.testing.assert_close(quick[-1].losses, exact[-1].losses, rtol=0.02, atol=0)


def test_the_networks_compile_without_a_graph_break(tiny, reference):
    def whole(function):
        return torch.compile(function, fullgraph=True, backend="aot_eager")

    latent = reference["generator/w_plus_plus"].clone().requires_grad_()

    def gradient(wrap):
        image = wrap(tiny.prior.synthesize)(latent)
        distance = wrap(tiny.lpips)(image, wrap(tiny.lpips.embed)(reference["photo"]))
        return torch.autograd.grad(distance.sum(), latent)[0]

    torch.testing.assert_close(gradient(whole), gradient(lambda function: function))


@given(st.floats(1e-3, 1), st.integers(-12, 12), st.integers(0, 99))
def test_each_vector_moves_by_the_rate(rate, exponent, seed):
    gradient = torch.randn(2, 3, 8, generator=torch.Generator().manual_seed(seed)) * 10.0**exponent
    gradient[1, 2] = 0
    latent = torch.zeros(2, 3, 8)
    NormalisedDescent(latent, rate).step(gradient)
    torch.testing.assert_close(
        latent, -rate * torch.nn.functional.normalize(gradient, dim=2, eps=1e-30)
    )


def test_momentum_normalises_the_running_average():
    latent = torch.zeros(1, 2)
    optimiser = NormalisedDescent(latent, rate=1, momentum=0.5)
    for gradient in ([6.0, 0], [0, 4.0]):  # the average ends at (1.5, 2)
        optimiser.step(torch.tensor([gradient]))
    torch.testing.assert_close(latent, torch.tensor([[-1.6, -0.8]]))


def test_a_non_finite_gradient_is_counted_and_holds_only_its_image():
    latent = torch.zeros(2, 2, 1)
    optimiser = NormalisedDescent(latent, rate=1)
    optimiser.step(torch.tensor([[[1.0], [torch.nan]], [[1.0], [1.0]]]))
    assert latent.flatten().tolist() == [0, 0, -1, -1] and optimiser.skipped.tolist() == [1, 0]


def test_robust_plus_beats_robust_and_the_target_on_a_real_face(weights):
    from stylemend.priors import fetch_prior

    fetch_prior("mobilestylegan", 128, weights)
    models = Models("mobilestylegan", 128, weights, torch.device("cpu"))
    problem, truth = make_problem("NP", models), models.lpips.embed(to_batch([portrait(128)]))
    plus = list(robust_plus.restore(problem, steps=24))[-1].images
    paper = list(robust.restore(problem, steps=8, rates=(0.4, 0.15, 0.02)))[-1].images
    scores = [models.lpips(x.clamp(0, 1), truth).item() for x in (plus, paper, problem.target)]
    assert scores == sorted(scores)


def test_only_a_small_and_noisy_target_is_fitted_without_offsets(tiny):
    tasks = ["UN", "UA", "UNAP", "UP", "upsampling-M", "NA"]
    problems = (make_problem(task, replace(tiny, resolution=256)) for task in tasks)
    assert list(map(fitting.is_scant, problems)) == [True] * 3 + [False] * 3
    assert not fitting.is_scant(make_problem("sr4", replace(tiny, resolution=128)))
