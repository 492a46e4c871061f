import numpy as np
import pandas as pd
import pytest

from stylemend.config.study import Run, Study
from stylemend.dataset.selection import Chosen, Selection
from stylemend.report import caveats
from stylemend.report.main_table import MainTable
from stylemend.report.table_files import as_latex
from stylemend.report.tables import Scores, build_tables, summarise
from stylemend.restoration.methods import Method


def tables_of(metric="accuracy", **methods):
    common = {"task": "denoising-M", "phase": "final", "metric": metric}
    rows = [
        {**common, "method": method, "image": str(i), "value": value}
        for method, values in methods.items()
        for i, value in enumerate(values)
    ]
    runs = [Run(name, Method(), ("denoising-M",)) for name in methods if name != "input"]
    return {table.name: table for table in build_tables(Scores(rows), runs)}


def test_the_interval_is_about_two_standard_errors():
    values = pd.Series(np.random.default_rng(0).normal(5, 2, 400))
    cell, error = summarise(values), values.std() / 20
    assert (cell.mean - cell.low, cell.high - cell.mean) == pytest.approx(
        [1.96 * error] * 2, rel=0.1
    )


@pytest.mark.parametrize(("metric", "ranks"), [("accuracy", [None, 2, 1]), ("psnr", [1, 2, None])])
def test_best_and_second_best_leave_out_a_partial_mean(metric, ranks):
    table = tables_of(metric, input=[3, 3], robust=[2, 2], pulse=[1, 1], mine=[0, None])[metric]
    cells = table.rows["denoising-M"][metric]
    assert [cell.rank for cell in cells] == [*ranks, None] and cells[3].missing == 1


def test_differences_are_paired_by_image():
    tables = tables_of(robust=[1, 5, 9], pulse=[1.5, 5.5, 9.5])
    (cell,) = tables["differences"].rows["denoising-M"]["accuracy"]
    assert (cell.low, cell.mean, cell.high) == (0.5, 0.5, 0.5)
    published = [cell.published for cell in tables["accuracy"].rows["denoising-M"]["accuracy"]]
    assert published == ["0.446", "0.5000"]


def test_names_stay_text_in_latex():
    text = as_latex(tables_of(my_method=[1])["accuracy"], r"Prior \input{x}%.pkl").decode()
    assert r"my\_method" in text and r"\textbackslash{}input\{x\}\%.pkl" in text


@pytest.mark.parametrize(
    ("name", "declared", "warned"),
    [("me.jpg", False, 0), ("00133.png", False, 1), ("cat.jpg", True, 1)],
)
def test_training_images_are_pointed_out(name, declared, warned):
    selection = Selection({name: Chosen(name, "1.png", "", 1024)}, {}, [], "", "")
    study = Study.load({"methods": ["robust"], "dataset": {"in_training_data": declared}})
    assert len(caveats.warnings(study, selection, {})) == warned


@pytest.mark.parametrize(
    ("robust", "words", "mixed"),
    [
        (["float32"], "computed in float32.", None),
        (
            ["bfloat16"],
            "computed in bfloat16 and float32.",
            "bfloat16 for robust; float32 for ddrm",
        ),
        (["bfloat16", "float32"], "bfloat16 and float32.", "float32 for robust, ddrm"),
    ],
)
def test_the_precision_really_used_is_stated_and_a_mix_is_flagged(robust, words, mixed):
    study = Study.load({"methods": ["robust", "ddrm"]})
    ways = {"robust": robust, "ddrm": ["bfloat16"]}  # as format 1 recorded it, wrongly
    runs = {run: [{"hardware": {"precision": p}} for p in each] for run, each in ways.items()}
    used, selection = caveats.precisions(study, {"runs": runs}), Selection({}, {}, [], "", "")
    assert caveats.context(study, selection, used).endswith(words)
    flags = [w for w in caveats.warnings(study, selection, used) if "mixed" in w]
    assert [mixed in flag for flag in flags] == ([True] if mixed else [])
    assert any("float32" in d for d in caveats.differences(study, used)) == bool(mixed)


def test_the_main_table_keeps_published_values_apart_and_means_only_whole_rows():
    study = Study.load(
        {"tasks": ["denoising-M", "NP"], "methods": ["robust", "pulse"], "metrics": []}
    )
    values = {("robust", "denoising-M"): 0.3, ("robust", "NP"): 0.5, ("pulse", "NP"): 0.1}
    values |= {("input", task): 0.9 for task in study.tasks}
    rows = [
        {
            "method": method,
            "task": task,
            "phase": "final",
            "image": "a",
            "metric": "accuracy",
            "value": value,
        }
        for (method, task), value in values.items()
    ]
    text = MainTable.of(study, Scores(rows), 1).as_latex("One\nline").decode()
    assert r"robust & \textbf{0.300} & \underline{0.500} & \textbf{0.400} \\" in text
    assert r"pulse & n/a & \textbf{0.100} & n/a \\" in text
    assert (
        "robust (published) & 0.446 & " in text
        and "% One line\n" in text
        and "noise + strokes" in text
    )


def test_the_main_table_marks_a_mean_that_lacks_images():
    study = Study.load({"tasks": ["NP"], "methods": ["robust"], "metrics": []})
    common = {"task": "NP", "phase": "final", "metric": "accuracy"}
    values = {("input", "a"): 0.3, ("input", "b"): 0.3, ("robust", "a"): 0.1, ("robust", "b"): None}
    rows = [{**common, "method": m, "image": i, "value": v} for (m, i), v in values.items()]
    text = MainTable.of(study, Scores(rows), 2).as_latex("").decode()
    assert "robust & 0.100† " in text and "† Some images have no score" in text


def test_the_report_says_that_mend_is_trained():
    study = Study.load({"methods": ["mend"]})
    assert "trained" in caveats.warnings(study, Selection({}, {}, [], "", ""), {})[-1]
