"""The examples of docs/extending.md, with solvers that need no weights."""

import pytest
import torch
import yaml
from helpers import TINY, examples, portrait

from stylemend.config.study import Study
from stylemend.degradations.composition import Composition
from stylemend.degradations.target import Target
from stylemend.errors import InputError
from stylemend.restoration.methods import RobustPlus
from stylemend.restoration.models import Models
from stylemend.restoration.problem import Problem
from stylemend.restoration.solve import solve
from stylemend.tensors import to_batch

FACES = [portrait(32, 0), portrait(32, 9)]
MEDIAN = {"deepinv": "models.MedianFilter"}


def prepared(task, method="tv", weights=None, **changes):
    config = yaml.safe_load(examples("extending")[-1])
    for key, entries in changes.items():
        config[key] |= entries
    study = Study.load(
        config | {"tasks": [task], "methods": [method], "resolution": 32, "metrics": []}
    )
    targets = [
        Target.make(face, Composition.of(study.tasks[task]), i) for i, face in enumerate(FACES)
    ]
    problem = Problem.of(targets, [0, 1], Models(str(TINY), 32, weights, torch.device("cpu")))
    return list(study.runs.values())[-1].method, problem


def error(images):
    return (images - to_batch(FACES)).square().mean().item()


@pytest.mark.parametrize("task", ["motion", "random", "bayer"])
def test_a_solver_of_theirs_improves_our_tasks_and_their_own(task):
    method, problem = prepared(task)
    (phase,) = solve(method, problem)
    assert error(phase.images) < 0.9 * error(problem.target)


def test_our_method_improves_a_task_of_theirs(weights):
    _, problem = prepared("bayer", weights=weights)
    assert problem.is_linear and problem.noise_level[0] == pytest.approx(
        0.02 / 3**0.5, rel=0.1
    )  # a third is seen
    assert torch.equal(prepared("bayer")[1].target, problem.target)
    *_, last = solve(RobustPlus(3), problem)
    assert error(last.images) < 0.1 * error(problem.target)


@pytest.mark.parametrize(
    ("name", "task", "settings"),
    [
        ("sampling.DDRM", "box", {"denoiser": MEDIAN}),
        (
            "sampling.DiffPIR",
            "uncropping",
            {"model": MEDIAN, "data_fidelity": {"deepinv": "optim.L2"}, "max_iter": 4},
        ),
        ("sampling.DPS", "blur", {"denoiser": MEDIAN, "num_steps": 4}),
        ("sampling.DPS", "deartifacting-M", {"denoiser": MEDIAN, "num_steps": 4}),
        (
            "sampling.DiffPIR",
            "blur",
            {"model": MEDIAN, "data_fidelity": {"deepinv": "optim.L2"}, "max_iter": 4},
        ),
    ],
)
def test_their_samplers_run_and_repeat(name, task, settings):
    own = {"sampler": {"deepinv": name, "settings": settings}}
    first, again = (
        next(solve(*prepared(task, "sampler", custom_methods=own))).images for _ in range(2)
    )
    assert first.isfinite().all() and torch.equal(first, again)


@pytest.mark.parametrize(
    ("physics", "settings", "words"),
    [
        ("physics.Blurr", {}, "has no physics.Blurr"),
        ("physics.CompressedSensing", {}, "missing a required argument: 'm'"),
        ("physics.CompressedSensing", {"m": 9}, r"must give a square image.*\(9,\)"),
    ],
)
def test_a_mistake_is_named(physics, settings, words):
    with pytest.raises(InputError, match=words):
        prepared("own", custom_tasks={"own": {"deepinv": physics, "settings": settings}})


def test_a_solver_that_cannot_do_a_task_says_so():
    own = {"sampler": {"deepinv": "sampling.DDRM", "settings": {"denoiser": MEDIAN}}}
    with pytest.raises(InputError, match=r"DDRM needs.*`only`"):
        next(solve(*prepared("motion", "sampler", custom_methods=own)))
