import re
import subprocess
import sys

import pytest
import yaml
from helpers import ROOT

from stylemend.config.study import Study
from stylemend.errors import InputError
from stylemend.pipeline.align import AlignFaces
from stylemend.pipeline.plan import Plan
from stylemend.pipeline.score import ScoreTask
from stylemend.restoration.methods import Lbrgm, Robust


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
        ({"tasks": ["upsampling-M"]}, "robust has no LPIPS term.*needs resolution 256"),
        ({"tasks": ["composed"]}, "UN leaves 16 px"),
        ({"dataset": {"first": 2}}, "'dataset.first'"),
        ({"pulse": {"grid": [-1]}}, "'pulse.grid.0'"),
        ({"lbrgm": {"rat": 1}}, "'lbrgm.rat'.*Did you mean 'rate'"),
        ({"variants": {"mine": {"momentum": 1}}}, "'variants.mine.momentum'"),
        ({"metrics": ["snr"]}, "'metrics': there is no metric 'snr'. The metrics are accuracy"),
        ({"results": 20270102}, r"'results'.*read as a number. Put \./ before it"),
        ({"prior": "no.pkl"}, "'prior'"),
        ({"batch_size": 0}, "'batch_size'.*or auto"),
        ({"metrics": ["pfid"], "pfid": {"crop_size": 256}}, "'pfid.crop_size'"),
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
        Plan(Study.load(changes))


def test_values_may_come_as_text():
    as_text = {"steps": "5", "rates": ["1e-1", "2", "3"], "tasks": "NP, NA", "compile": "false"}
    as_text["dataset"] = {"filter": "true", "count": "null"}
    as_text["custom_tasks"] = {"t": {"entry": "a:b", "settings": {"size": "1e-3", "name": "x"}}}
    typed = {"steps": 5, "rates": [0.1, 2, 3], "tasks": ["NP", "NA"], "compile": False}
    typed["dataset"] = {"filter": True}
    typed["custom_tasks"] = {"t": {"entry": "a:b", "settings": {"size": 0.001, "name": "x"}}}
    assert Study.load(as_text).config == Study.load(typed).config


def test_the_paper_has_its_eighty_thousand_restorations():
    paper = Study.load(yaml.safe_load((ROOT / "configs" / "paper.yaml").read_text()))
    assert Plan(paper).images * sum(len(run.tasks) for run in paper.runs.values()) == 79_500
    assert paper.runs["lbrgm@30_0.4"].method == Lbrgm()


@pytest.mark.parametrize("name", ["steps", "seed", "dataset", "tasks", "ddrm-2"])
def test_a_variant_may_be_named_like_any_setting(name):
    study = Study.load({"methods": [name], "variants": {name: {"steps": 3}}})
    assert study.runs[name].method == Robust(3, (1, 0.4, 0.05))


@pytest.mark.parametrize(
    "changes", [{"methods": ["robust"]}, {"resolution": 256}, {"only": {"robust": []}}]
)
def test_a_16_px_target_is_allowed_where_no_comparison_is_unfair(changes):
    assert "UN" in Study.load({"tasks": ["UN"], **changes}).tasks


@pytest.mark.parametrize(
    ("only", "notes"),
    [
        (["UN"], ["`only.robust` names none of this run's `tasks`, so robust does not run."]),
        (["NP", "UN"], ["`only.robust` names UN, which `tasks` leaves out."]),
        (["composed"], []),
    ],
)
def test_an_only_that_names_an_absent_task_gets_a_sentence(only, notes):
    assert list(Study.load({"only": {"robust": only}}).notes()) == notes


def test_the_smoke_config_has_every_weight_file_method_and_metric_of_the_paper():
    def needs(name):
        study = Study.load(yaml.safe_load((ROOT / "configs" / f"{name}.yaml").read_text()))
        runs = [run for run in study.runs.values() if run.tasks]
        scoring = [ScoreTask(study, task, 1) for task in study.tasks]
        users = [AlignFaces(study), *scoring, *(run.method for run in runs)]
        return (
            {name for user in users for name in user.weights()},
            {run.row for run in runs},
            {metric for job in scoring for metric in job.metrics_of(None, "final")},
            [getattr(study.config, key) for key in ("prior", "resolution", "device")],
        )

    assert needs("smoke") == needs("paper")


def test_the_slurm_example_sends_only_gpu_rules_to_the_gpu_partition():
    text = (ROOT / "profiles" / "slurm" / "config.yaml").read_text()
    profile = yaml.safe_load(re.sub(r"# ( *[\w-]+:)", r"\1", text[text.index("default-res") :]))
    rules = re.split(r"(?m)^rule ", "".join(path.read_text() for path in ROOT.glob("rules/*.smk")))
    on_gpu = {rule.split(":")[0] for rule in rules if "gpu=wants_gpu" in rule}
    assert set(profile["set-resources"]) == on_gpu
    assert "gpu" not in profile["default-resources"]["slurm_partition"]


def test_close_values_of_a_grid_are_different_runs():
    study = Study.load({"methods": ["pulse"], "pulse": {"grid": [0.1234567, 0.1234568, 2]}})
    assert list(study.runs) == ["pulse@0.1234567", "pulse@0.1234568", "pulse@2"]


@pytest.mark.parametrize(
    ("imported", "absent"),
    [
        ("stylemend.pipeline.report, stylemend.pipeline.plan, stylemend.cli", "torch cv2 pandas"),
        ("stylemend.restoration.solve", "snakemake pyiqa facexlib pydantic lpips"),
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


@pytest.mark.parametrize(("key", "file"), [("path", "manifest.json"), ("review", "audit.csv")])
def test_a_run_may_not_overwrite_its_own_input(tmp_path, key, file):
    (tmp_path / "dataset").mkdir()
    (path := tmp_path / "dataset" / file).touch()
    dataset = {"source": "manifest", "path": __file__, key: path}
    with pytest.raises(InputError, match="would overwrite it"):
        Plan(Study.load({"results": tmp_path, "dataset": dataset}))


@pytest.mark.parametrize(
    ("changes", "first_rate", "plus"),
    [
        ({"steps": 40, "robust_plus": {"steps": 90}}, 0.3, {"steps": 90}),  # as in release 0.1.0
        ({"steps": 9, "robust_plus": {"steps": 9}}, 1, {"steps": 9, "hurry": True}),
        (
            {"steps": 9, "rates": "2,2,2", "robust_plus": {"steps": 9, "hurry": False}},
            2,
            {"steps": 9},
        ),
    ],
)
def test_only_a_short_run_takes_longer_steps_unasked(changes, first_rate, plus):
    runs = Study.load(changes | {"methods": ["robust", "robust-plus"]}).runs
    assert runs["robust"].method.rates[0] == first_rate
    assert runs["robust-plus"].method.keywords() == plus


def test_a_users_task_keeps_its_name_and_what_is_left_out_is_said():
    own = {"blur": {"stages": [{"operator": "jpeg", "quality": "9"}]}}
    study = Study.load({"tasks": ["standard", "blur"], "methods": ["ddrm"], "custom_tasks": own})
    assert study.tasks["blur"].plain() == [{"operator": "jpeg", "quality": 9}]
    assert list(study.notes()) == [
        "ddrm is left out of the tasks that it cannot do: motion, blur.",
        "Your own task blur replaces ours, so `standard` leaves it out.",
    ]


@pytest.mark.parametrize(
    ("stages", "words"),
    [
        ([{"operator": "blur"}], "stages.0.operator.*gaussian-blur"),
        ([{"operator": "jpeg", "qualty": 9}], "Did you mean 'quality'"),
        ([{"operator": "jpeg", "quality": 0}], "stages.0.quality"),
        ([{"operator": "box", "size": 9}, {"operator": "strokes", "count": 1}], "only one mask"),
        ([{"operator": "box", "size": 120, "margin": 9}], "do not fit"),
        ([{"operator": "resize", "factor": 3}], "does not divide"),
        (
            [{"operator": "resize", "factor": 2}, {"operator": "box", "size": 9}],
            "before any shrinking",
        ),
        ([], "give one of"),
    ],
)
def test_a_faulty_chain_is_refused(stages, words):
    with pytest.raises(InputError, match=words):
        Study.load({"tasks": ["own"], "custom_tasks": {"own": {"stages": stages}}})


def test_each_point_of_a_grid_has_a_safe_name_of_its_own():
    grid = {"file": ["a/b.pt", "a_b.pt"], "rate": ["1e-3", True]}
    own = {"mine": {"entry": "a:b", "settings": {"rate": 5, "kept": 1}, "grid": grid}}
    runs = Study.load({"methods": ["mine"], "custom_methods": own}).runs
    assert len(runs) == 4 and not any("/" in name for name in runs)
    assert next(iter(runs.values())).method.keywords() == {
        "rate": 0.001,
        "kept": 1,
        "file": "a/b.pt",
    }


@pytest.mark.parametrize(("resolution", "redone"), [(256, ["UN", "own"]), (1024, ["own"])])
def test_robust_plus_redoes_only_the_first_releases_tasks_that_have_changed(resolution, redone):
    config = {"tasks": ["NP", "UP", "UN", "own"], "custom_tasks": {"own": {"entry": "a:b"}}}
    study = Study.load(config | {"methods": ["robust", "robust-plus"], "resolution": resolution})
    for run in study.runs.values():
        revised = [
            n for n, task in study.tasks.items() if run.method.revision_on(task, resolution) > 1
        ]
        assert revised == (redone if run.row == "robust-plus" else [])
