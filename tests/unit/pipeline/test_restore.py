import json

import numpy as np
import pytest
import torch
from helpers import TASKS, portrait

from stylemend.errors import InputError
from stylemend.images import encode, read_image
from stylemend.pipeline.degrade import degrade_like, make_targets
from stylemend.pipeline.predictions import import_predictions
from stylemend.pipeline.restore import Job
from stylemend.restoration import robust
from stylemend.store.entries import Index, Store

NAMES = ["a.jpg", "a.png", "b.png"]
SETTINGS = {"entry": "stylemend.restoration.robust:restore", "settings": {"steps": 1}}
SETTINGS |= {"seed": 0, "weights": {}}


def targets_for(folder, names=NAMES, task="NP", seed=0):
    store = Store(folder / "truth")
    entries = {
        n: store.put(n, n, {"truth.png": encode(portrait(64, NAMES.index(n)))}) for n in names
    }
    settings = {"task": task, "stages": TASKS[task], "seed": seed}
    return make_targets(Index(entries, info={"resolution": 64}), settings, folder / "targets")


@pytest.fixture
def targets(tmp_path):
    return targets_for(tmp_path)


@pytest.fixture
def run(targets, tiny, tmp_path):
    return lambda: Job(targets, SETTINGS, tiny, tmp_path / "restored", batch_size=2).run()


def test_a_target_depends_on_its_image_task_and_seed_alone(targets, tmp_path):
    def hashes(folder, **changes):
        return targets_for(tmp_path / folder, ["b.png"], **changes).entries["b.png"].hashes

    assert hashes("alone") == targets.entries["b.png"].hashes
    assert hashes("seed", seed=1)["mask.png"] != targets.entries["b.png"].hashes["mask.png"]
    assert len({entry.hashes["mask.png"] for entry in targets.entries.values()}) == 3


def test_the_truth_degrades_to_its_own_target(targets):
    target = targets.entries["b.png"]
    again = degrade_like(target, portrait(64, 2))
    assert np.array_equal(again, read_image(target.folder / "target.png"))


def test_each_phase_its_losses_and_its_time_are_saved(run):
    entry = run().entries["b.png"]
    assert set(entry.hashes) == {"W.png", "W+.png", "final.png", "losses.json"}
    losses = json.loads((entry.folder / "losses.json").read_text())
    assert list(losses) == list(entry.info["seconds"]) == ["W", "W+", "W++"]


def test_only_a_damaged_entry_is_made_again(run):
    entries = run().entries
    (entries["b.png"].folder / "final.png").write_bytes(b"half a file")
    again = run().entries
    assert again["a.png"] == entries["a.png"]  # with the same timings, so it was not run again
    assert again["b.png"].hashes == entries["b.png"].hashes != {}
    assert read_image(again["b.png"].folder / "final.png").shape == (64, 64, 3)


def test_an_unreadable_or_diverging_image_does_not_cost_the_others(run, targets, monkeypatch):
    (targets.entries["b.png"].folder / "target.png").write_bytes(b"")
    restore = robust.restore

    def poisoned(problem, steps):
        problem.target[0, 0, 0, 0] = torch.nan
        return restore(problem, steps)

    monkeypatch.setattr(robust, "restore", poisoned)
    index = run()
    assert list(index.entries) == ["a.png"]
    assert index.failures == {"a.jpg": "diverged in phase W", "b.png": "target: the file is empty"}


def test_running_out_of_memory_shrinks_the_batch(run, monkeypatch):
    restore = robust.restore

    def cramped(problem, steps):
        if len(problem.target) > 1:
            raise torch.OutOfMemoryError
        return restore(problem, steps)

    monkeypatch.setattr(robust, "restore", cramped)
    assert [e.info["hardware"]["batch_size"] for e in run().entries.values()] == [1, 1, 1]


def test_predictions_are_matched_by_name_and_every_fault_is_listed(targets, tmp_path):
    source = tmp_path / "theirs"
    source.mkdir()

    def imported(**files):
        for name, side in files.items():
            (source / name).write_bytes(encode(portrait(side)))
        return import_predictions(targets, NAMES, source, tmp_path / "out")

    with pytest.raises(InputError, match=r"(?s)2 predictions.*a.jpg.png: missing.*b.png.*32x32"):
        imported(**{"a.png": 64, "b.webp": 32})
    assert list(imported(**{"a.jpg.png": 64, "b.webp": 64}).entries) == NAMES
    reseeded = targets_for(tmp_path, seed=1)
    with pytest.raises(InputError, match="made for an earlier target"):
        import_predictions(reseeded, NAMES, source, tmp_path / "out")
