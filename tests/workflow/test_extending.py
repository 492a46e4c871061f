"""The examples of docs/extending.md, and the other ways to use the workflow."""

import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
import yaml
from helpers import ROOT, examples, portrait
from project import Project

from stylemend.images import encode, read_image

CONFIG, METHOD, FOLDER, CHAIN, DEGRADATION, METRIC, METRICS, DEEPINV = examples("extending")
_, PRIOR = examples("python")


def test_a_method_and_a_degradation_from_files(tmp_path, weights):
    project = Project(tmp_path, images=1)
    files = {"mine.yaml": CONFIG, "my_method.py": METHOD, "my_blur.py": DEGRADATION}
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    project.quick_run("dataset")
    project.run("metrics", "--configfile", "mine.yaml")
    mine = project.scores().query("method == 'mine'")
    assert set(mine.task) == {"denoising-M", "blurring"} and mine.value.notna().all()

    (tmp_path / "my_method.py").write_text(METHOD.replace("0.05", "0.1"))
    project.config |= yaml.safe_load(CONFIG)
    changed = project.recomputed("restore", quick=True)
    assert changed == ["restored/mine/blurring/0.png", "restored/mine/denoising-M/0.png"]


def test_a_chain_and_metrics_of_ones_own_are_redone_with_their_code(tmp_path, weights):
    project = Project(tmp_path, 1, tasks=["shaken"], methods=[])
    project.config |= yaml.safe_load(CHAIN + METRICS)
    values = []
    for code in (METRIC, METRIC.replace("return", "return 2 *")):
        (tmp_path / "my_metric.py").write_text(code)
        project.quick_run("metrics")
        values.append(project.scores().set_index("metric").value)
    folder = project.results / "targets/shaken/0.png"
    error = np.abs(read_image(folder / "input.png") - portrait(64).astype(int)).max()
    assert [each["worst"] for each in values] == pytest.approx([error, 2 * error])
    assert values[0]["pyiqa:gmsd"] > 0 and np.load(folder / "kernel.npy").shape == (15, 15)


def test_a_folder_of_predictions(finished):
    (finished.folder / "theirs.yaml").write_text(FOLDER)
    (folder := finished.folder / "theirs" / "NP").mkdir(parents=True)
    for name in ("0.png", "1.png"):
        shutil.copy(finished.folder / "photos" / name, folder / f"{name}.png")
    finished.config |= yaml.safe_load(FOLDER)
    assert "2.png.png: missing" in finished.quick_run(fails=True)
    shutil.copy(finished.folder / "photos" / "2.png", folder)
    finished.run("metrics", "--configfile", "theirs.yaml")
    # These predictions are the ground truth itself.
    assert finished.scores().query("method == 'theirs'").value.tolist() == pytest.approx([0] * 6)


def test_the_priors_alone(weights):
    exec(PRIOR, names := {})
    assert names["images"].shape == (1, 3, 1024, 1024)


def test_another_workflow_can_use_ours_as_a_module(tmp_path, undisturbed):
    (example,) = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs" / "running.md").read_text())
    project = Project(tmp_path, images=3, batch_size=1)
    project.config = {"stylemend": project.config, "theirs": 1}
    (tmp_path / "Snakefile").write_text(example)
    project.run(command=[sys.executable, "-m", "snakemake"])
    assert project.scores().equals(undisturbed.scores())


def test_stylemend_run_works_from_a_built_wheel(tmp_path, undisturbed):
    pip, site = [sys.executable, "-m", "pip", "--quiet"], tmp_path / "site"
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
    subprocess.run(
        [*pip, "install", "--no-deps", "--target", site, *tmp_path.glob("*.whl")], check=True
    )
    project = Project(tmp_path / "work", images=3, batch_size=1)
    project.environment["PYTHONPATH"] = str(site)
    output = project.run("--verbose", command=[site / "bin" / "stylemend", "run"])
    assert str(site / "stylemend" / "workflow") in output
    assert project.scores().equals(undisturbed.scores())


def test_predictions_are_matched_by_name_and_every_fault_is_listed(tmp_path, weights):
    project = Project(
        tmp_path, 0, methods=["theirs"], custom_methods={"theirs": {"predictions": "p"}}
    )
    for number, name in enumerate(["a.jpg", "a.png", "b.png"]):
        project.add_photo(name, number)
    (source := tmp_path / "p" / "NP").mkdir(parents=True)

    def imported(fails=False, **files):
        for name, side in files.items():
            (source / name).write_bytes(encode(portrait(side)))
        return project.quick_run("restore", fails)

    output = imported(fails=True, **{"a.png": 64, "b.webp": 32})
    assert re.search(r"(?s)2 predictions.*a.jpg.png: missing.*b.png.*32x32", output)
    imported(**{"a.jpg.png": 64, "b.webp": 64})
    project.config["seed"] = 1
    assert "made for an earlier target" in imported(fails=True)
