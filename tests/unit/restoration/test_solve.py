import numpy as np
import pytest
import torch
from helpers import TASKS, portrait

from stylemend.degradations.composition import Composition
from stylemend.degradations.target import Target
from stylemend.errors import InputError
from stylemend.restoration import robust
from stylemend.restoration.methods import Robust
from stylemend.restoration.problem import quietly
from stylemend.restoration.solve import Request, solve_in_batches

TARGETS = [Target.make(portrait(64, n), Composition.of(TASKS["NP"]), n) for n in range(3)]
RESTORE = robust.restore


@pytest.fixture
def run(tiny):
    def run():
        requests = [Request(str(n), target, n) for n, target in enumerate(TARGETS)]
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
