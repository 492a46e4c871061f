from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from helpers import TASKS, portrait
from torch.torch_version import TorchVersion

from stylemend import plugins
from stylemend.degradations.composition import Composition
from stylemend.degradations.target import Target
from stylemend.errors import InputError
from stylemend.restoration import acceleration, pulse, robust, trial
from stylemend.restoration.methods import Lbrgm, Pulse, Robust, RobustPlus
from stylemend.restoration.problem import Problem, quietly
from stylemend.restoration.solve import Request, solve_in_batches

TARGETS = [Target.make(portrait(64, n), Composition.of(TASKS["NP"]), n) for n in range(3)]
RESTORE = robust.restore


@pytest.fixture
def run(tiny):
    def run():
        requests = [Request(str(n), target, n, {}) for n, target in enumerate(TARGETS)]
        batches = solve_in_batches(Robust(steps=1), requests, tiny, 2, quietly)
        return [outcome for batch in batches for outcome in batch]

    return run


def test_the_truth_degrades_to_its_own_target():
    assert np.array_equal(TARGETS[2].degrade(portrait(64, 2)), TARGETS[2].pixels)


def test_each_phase_has_its_picture_losses_and_time(run):
    outcome = run()[2]
    assert list(outcome.pictures) == ["W", "W+", "final"]
    assert list(outcome.losses) == list(outcome.seconds) == ["W", "W+", "W++"]


def test_a_diverging_image_does_not_cost_the_others(run, monkeypatch):
    def poisoned(problem, **settings):
        problem.target[1:, 0, 0, 0] = torch.nan
        return RESTORE(problem, **settings)

    monkeypatch.setattr(robust, "restore", poisoned)
    assert [outcome.failure for outcome in run()] == ["", "diverged in phase W", ""]


@pytest.mark.parametrize("fitting", [0, 1])
def test_running_out_of_memory_shrinks_the_batch(run, monkeypatch, fitting):
    def cramped(problem, **settings):
        if len(problem.target) > fitting:
            raise torch.OutOfMemoryError
        return RESTORE(problem, **settings)

    monkeypatch.setattr(robust, "restore", cramped)
    if fitting:
        assert [(o.name, o.batch_size) for o in run()] == [("0", 1), ("1", 1), ("2", 1)]
    else:
        with pytest.raises(InputError, match="too little free memory"):
            run()


@pytest.mark.parametrize(("version", "calls"), [("2.11.0+cu128", 1), ("2.14.1", 0)])
def test_generators_are_registered_only_where_torch_needs_it(monkeypatch, version, calls):
    monkeypatch.setattr(torch, "__version__", TorchVersion(version))
    acceleration._register(graph := Mock(), [torch.Generator()])
    assert graph.register_generator_state.call_count == calls


@pytest.mark.parametrize("method", [Robust(), RobustPlus(), Pulse(), Lbrgm()], ids=lambda m: m.name)
def test_a_trial_scales_each_phases_steps_and_counts_the_set_up_once(tiny, monkeypatch, method):
    """On a clock that only the method moves: 7 s for setting up, then 1 s a step."""
    clock, function = [0.0], plugins.load(method.entry())

    def on_the_clock(problem, **settings):
        def report(*step):
            clock[0] += 1
            problem.report(*step)

        clock[0] += 7
        return function(replace(problem, report=report), **settings)

    monkeypatch.setattr(pulse, "FIT_SAMPLES", pulse.FIT_CHUNK)
    monkeypatch.setattr(pulse, "kept_gaussian_fit", lambda prior, _: pulse.gaussian_fit(prior))
    monkeypatch.setattr(plugins, "load", lambda _: on_the_clock)
    monkeypatch.setattr(trial, "now", lambda _: clock[0])
    problem = Problem.of(TARGETS[:1], [0], tiny)
    assert trial.seconds_for(method, problem) == pytest.approx(7 + method.total_steps())
