"""A change recomputes what depends on it, and nothing else."""

import os
import shutil

import pytest
import random_weights
from helpers import ROOT

RESTORED = [f"restored/robust/NP/{number}.png" for number in range(3)]
NOTHING = "Nothing to be done"


def entries_of(image):
    folders = ("dataset/faces", "dataset/images", "restored/robust/NP", "targets/NP")
    return [f"{folder}/{image}" for folder in folders]


def test_a_second_run_and_unrelated_edits_do_nothing(finished):
    assert NOTHING in finished.run()
    finished.config |= {"batch_size": 2, "device": "auto", "pulse": {"steps": 7}}
    (finished.folder / "photos" / "notes.txt").write_text("not a photo")
    assert NOTHING in finished.run()


def test_an_added_image_is_all_that_is_computed(finished):
    finished.add_photo("0 and a half.png", 9)
    assert finished.recomputed() == entries_of("0 and a half.png")
    assert finished.scores().image.nunique() == 4


def test_an_added_task_and_method_are_all_that_is_computed(finished):
    finished.config |= {"tasks": ["NP", "uncropping"], "methods": ["robust", "robust-plus"]}
    finished.config |= {"only": {"robust-plus": ["NP"]}, "robust_plus": {"steps": 3}}
    folders = {name.rpartition("/")[0] for name in finished.recomputed()}
    assert folders == {
        "targets/uncropping",
        "restored/robust/uncropping",
        "restored/robust-plus/NP",
    }


def test_a_photo_replaced_by_an_older_file_is_recomputed(finished):
    finished.add_photo("1.png", 9)
    os.utime(finished.folder / "photos" / "1.png", (0, 0))
    assert finished.recomputed() == entries_of("1.png")


def test_a_checkpoint_replaced_by_an_older_file_is_recomputed(finished):
    path = finished.folder / "prior.pkl"
    random_weights.write_checkpoint(path, {"G_ema": random_weights.stylegan2(64)})
    os.utime(path, (0, 0))
    assert finished.recomputed("restore") == RESTORED


def test_a_setting_from_the_command_line_is_recomputed(finished, undisturbed):
    assert finished.recomputed("--config", "rates=[1e-1, 0.05, 0.01]") == RESTORED
    assert not finished.scores().equals(undisturbed.scores())


def test_a_new_version_of_an_algorithm_is_recomputed(finished):
    library = shutil.copytree(ROOT / "src", finished.folder / "newer")
    methods = library / "stylemend" / "restoration" / "methods.py"
    methods.write_text(methods.read_text().replace("1, phases=3", "99, phases=3"))
    finished.environment["PYTHONPATH"] = str(library)
    assert finished.recomputed("restore") == RESTORED


def test_deleted_and_damaged_results_come_back_the_same(finished, undisturbed):
    deleted = ["restored/robust/NP/2.png/W.png", "targets/NP/0.png/mask.png", "dataset/audit.csv"]
    deleted += ["report/tables/accuracy.csv", "metrics.csv"]
    for file in deleted:
        (finished.results / file).unlink()
    (finished.results / "restored/robust/NP/1.png/final.png").write_bytes(b"damaged")
    assert finished.recomputed() == [*RESTORED[1:], "targets/NP/0.png"]
    for file in deleted:
        assert (finished.results / file).read_bytes() == (undisturbed.results / file).read_bytes()


@pytest.mark.parametrize("delete", [False, True])
def test_forcing_a_rule_reuses_its_images_unless_they_are_deleted(finished, delete):
    if delete:
        shutil.rmtree(finished.results / "restored" / "robust")
    assert finished.recomputed("restore", "--forcerun", "restore_images") == RESTORED * delete


def test_more_jobs_for_the_same_images_recompute_nothing(finished, undisturbed):
    assert finished.recomputed("metrics", "--config", "images_per_job=2") == []
    assert (finished.results / "restored/robust/NP/1.json").exists()
    assert finished.scores().equals(undisturbed.scores())
