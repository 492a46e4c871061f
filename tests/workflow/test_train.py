import shutil

import pytest
from project import Project

from stylemend.mender.file import description

TRAIN = {"samples": 2, "widths": [8, 8], "lessons": 3, "batch": 1}
NETWORK = "results/training/network/mend.safetensors"


@pytest.fixture(scope="module")
def trained(tmp_path_factory, weights):
    project = Project(tmp_path_factory.mktemp("trained"), train=dict(TRAIN))
    project.output = project.run("train")
    return project


@pytest.fixture
def project(trained, tmp_path):
    return trained.copy(tmp_path)


def test_training_needs_no_photo_and_says_how_to_use_its_network(trained):
    assert trained.output.splitlines()[-1].endswith(f"set mend.network to {NETWORK}")
    assert not (trained.results / "dataset").exists()
    (record,) = description(trained.folder / NETWORK)["history"]
    assert record["prior"] == "prior.pkl" and record.items() >= TRAIN.items()


def test_mend_takes_the_network_and_is_redone_when_that_changes(project):
    project.config |= {"methods": ["mend"], "mend": {"steps": 3, "network": NETWORK}}
    project.quick_run("restore")
    project.config["train"]["rate"] = 0.1
    project.quick_run("train")
    redone = project.recomputed("restore", quick=True)
    assert redone == ["restored/mend/NP/0.png", "restored/mend/NP/1.png"]


def test_a_network_is_kept_until_its_recipe_changes_and_then_set_aside(project):
    first = (project.folder / NETWORK).read_bytes()
    project.config |= {"resolution": 32, "tasks": ["denoising-M"]}
    assert "Training on" not in project.quick_run("train")
    project.config["seed"] = 1
    assert "Training on" in project.quick_run("train")
    assert (project.folder / NETWORK).read_bytes() != first
    project.config["seed"] = 0
    assert "Training on" not in project.quick_run("train")
    assert (project.folder / NETWORK).read_bytes() == first


def test_a_network_is_trained_again_in_another_precision(project):
    project.config["precision"] = "bfloat16"
    assert "Training on" in project.quick_run("train")
    assert description(project.folder / NETWORK)["history"][0]["precision"] == "bfloat16"


def test_a_network_can_go_on_learning(project):
    project.config["train"]["start_from"] = NETWORK
    assert "Copy it to another name" in project.quick_run("train", fails=True)
    shutil.copy(project.folder / NETWORK, project.folder / "first.safetensors")
    project.config["train"] |= {"start_from": "first.safetensors", "lessons": 1}
    project.quick_run("train")
    assert [each["lessons"] for each in description(project.folder / NETWORK)["history"]] == [3, 1]
    project.config["train"]["start_from"] = "shipped"
    assert "'train.widths': the network to start from has" in project.quick_run("train", fails=True)


def test_a_missing_network_is_named(project):
    project.config |= {"methods": ["mend"], "mend": {"network": "nets/absent.safetensors"}}
    assert "'mend.network': nets has no absent" in project.quick_run("restore", fails=True)


def test_a_drafter_can_be_taught_and_mend_is_redone_with_it(project):
    project.config["train"]["network"] = "drafter"
    assert f"set mend.drafter to {NETWORK}" in project.run("train")
    project.config |= {"methods": ["mend"], "tasks": ["upsampling-XS"], "mend": {"steps": 3}}
    project.quick_run("restore")
    before = (file := project.results / "restored/mend/upsampling-XS/0.png/final.png").read_bytes()
    project.config["mend"]["drafter"] = NETWORK
    project.quick_run("restore")
    assert file.read_bytes() != before


def test_a_gauge_can_be_taught_and_is_not_taken_for_mends_network(project):
    project.config["train"]["network"] = "gauge"
    project.quick_run("train")
    assert description(project.folder / NETWORK)["kind"] == "Gauge"
    project.config |= {"methods": ["mend"], "mend": {"steps": 0, "network": NETWORK}}
    assert "is not a network for `mend`" in project.quick_run("restore", fails=True)
