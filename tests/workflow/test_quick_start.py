import re

import yaml
from helpers import ROOT
from project import Project


def test_the_shipped_quick_start_with_fewer_steps(tmp_path, weights):
    project = Project(tmp_path)
    project.config = {"steps": 1, "mend": {"steps": 3}}
    project.without_cores = True
    lines = project.run("--resources", "gpu=2").splitlines()
    assert len(lines) <= 40 and lines[-1] == "The report is results/report/index.html"
    assert any(re.search(r"\d+% done.*about .* left", line) for line in lines)
    assert "localrule restore_images" in next(tmp_path.glob(".snakemake/log/*")).read_text()
    shipped, scores = yaml.safe_load((ROOT / "config.yaml").read_text()), project.scores()
    assert set(scores.task) == set(shipped["tasks"]) and scores.value.notna().all()
    accuracy = scores.query("metric == 'accuracy' and phase == 'final'")
    assert accuracy.groupby("method").size().to_dict() == dict.fromkeys(
        ["input", *shipped["methods"]], 10
    )
    means = accuracy.groupby("method").value.mean()
    assert means["mend"] < 0.75 * means["input"]
    assert re.fullmatch(rf"mend( +0\.\d+){{5}} +{means['mend']:.3f}", lines[-2])
    assert "astronaut.png" in (project.results / "report" / "index.html").read_text()
