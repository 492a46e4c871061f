import re
import subprocess
import sys

import pytest
import yaml
from helpers import ROOT

from stylemend.config import loading as config
from stylemend.errors import InputError
from stylemend.pipeline import plan


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"resolutoin": 256}, "'resolutoin': there is no such setting. Did you mean 'resolution'?"),
        (
            {"dataset": {"thresholds": {"max_nose": 1}}},
            "'dataset.thresholds.max_nose'.*'max_noise'",
        ),
        ({"steps": "many"}, "'steps'.*'many'"),
        ({"steps": 0}, "'steps'"),
        ({"rates": [0.1, 0.1]}, "'rates'"),
        ({"rates": ["nan", 1, 1]}, "'rates.0'"),
        ({"resolution": 200}, "'resolution'.*power of two"),
        ({"resolution": 2048}, "'resolution'.*at most 1024"),
        ({"tasks": ["upsampling-L"]}, "'tasks': upsampling-L.*needs resolution 256"),
        ({"tasks": ["denoising-m"]}, "'tasks'.*Did you mean 'denoising-M'"),
        ({"methods": ["robust_plus"]}, "'methods'.*Did you mean 'robust-plus'"),
        ({"only": {"pulse": ["nothing"]}}, "'only.pulse'"),
        ({"prior": "no.pkl"}, "'prior'"),
        ({"batch_size": 0}, "'batch_size'.*or auto"),
        ({"pfid": {"crop_size": 256}}, "'pfid.crop_size'"),
        ({"dataset": {"source": "folder"}}, "'dataset.path'.*needed"),
        ({"dataset": {"source": "folder", "path": "nowhere"}}, "no folder at nowhere"),
        ({"dataset": {"path": "."}}, "Set dataset.source to folder"),
        ({"variants": {"pulse": {}}}, "'variants.pulse': that name is taken"),
        ({"custom_methods": {"../x": {"predictions": "p"}}}, "'custom_methods.../x"),
        ({"custom_methods": {"x": {}}}, "either `entry` or `predictions`"),
    ],
)
def test_a_mistake_is_refused_by_its_key(changes, message):
    with pytest.raises(InputError, match=message):
        config.load(changes)


def test_values_may_come_as_text():
    as_text = {"steps": "5", "rates": ["1e-1", "2", "3"], "tasks": "NP, UN", "compile": "false"}
    as_text["dataset"] = {"filter": "true", "count": "null"}
    as_text["custom_tasks"] = {"t": {"entry": "a:b", "settings": {"size": "1e-3", "name": "x"}}}
    typed = {"steps": 5, "rates": [0.1, 2, 3], "tasks": ["NP", "UN"], "compile": False}
    typed["dataset"] = {"filter": True}
    typed["custom_tasks"] = {"t": {"entry": "a:b", "settings": {"size": 0.001, "name": "x"}}}
    assert config.load(as_text) == config.load(typed)


def test_the_paper_has_its_seventy_thousand_restorations():
    paper = config.load(yaml.safe_load((ROOT / "configs" / "paper.yaml").read_text()))
    assert config.load(paper) == paper
    assert (
        plan.image_count(paper) * sum(len(run.tasks) for run in plan.runs(paper).values()) == 75_800
    )


@pytest.mark.parametrize(
    ("imported", "absent"),
    [
        ("stylemend.pipeline.plan, stylemend.devices, stylemend.cli", "torch cv2 pandas"),
        ("stylemend.pipeline.restore", "snakemake pyiqa facexlib pydantic lpips"),
    ],
)
def test_light_modules_stay_light(imported, absent):
    code = f"import sys, {imported}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not set(absent.split()) & set(loaded)


def test_the_conda_environment_has_the_same_pins():
    pins = (ROOT / "envs" / "pins.txt").read_text().split()
    pip = yaml.safe_load((ROOT / "envs" / "stylemend.yaml").read_text())["dependencies"][-1]["pip"]
    assert pip and set(pip) <= set(pins)


def test_opencv_needs_no_libgl():
    import cv2

    assert re.search(r"GUI:\s+NONE", cv2.getBuildInformation())


def test_a_run_may_not_overwrite_what_is_not_its_own(tmp_path):
    (tmp_path / "dataset").mkdir()
    (manifest := tmp_path / "dataset" / "manifest.json").touch()
    with pytest.raises(InputError, match="would overwrite it"):
        config.load(
            {"results": str(tmp_path), "dataset": {"source": "manifest", "path": str(manifest)}}
        )
    (tmp_path / "report").mkdir()
    with pytest.raises(InputError, match="report is not stylemend's"):
        config.load({"results": str(tmp_path)})
