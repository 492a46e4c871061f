import json
import re
from urllib.parse import unquote

import numpy as np
import pandas as pd
import scipy.io
import yaml
from helpers import ROOT
from project import Project

from stylemend.weights.register import REGISTER, locate

PAPER = ROOT / "configs" / "paper.yaml"
FIGURES = "dataset levels methods phases sweeps ablations ddrm errors composed crops split losses"


def jobs(output, rule):
    return int(re.search(rf"^{rule} +(\d+)$", output, re.MULTILINE)[1])


def test_the_dry_runs_need_no_key_and_no_weights(tmp_path):
    project = Project(tmp_path)
    project.config = {"weights": "empty"}
    output = project.run("--dry-run", "--configfile", PAPER)
    assert len(output.splitlines()) <= 40
    assert jobs(output, "restore_images") == 3 * 37 + (8 + 12) * 31 + 16 + 4 * 12
    output = project.run("--dry-run", "--configfile", PAPER, ROOT / "configs" / "ablations.yaml")
    assert jobs(output, "restore_images") == 5 * 12
    afhq = ["--configfile", ROOT / "configs" / "afhq.yaml", "--config", "dataset={path: photos}"]
    assert "name=landmarks" not in (output := project.run("--dry-run", "--verbose", *afhq))
    assert "name=vgg16" in output
    assert not (tmp_path / "empty").exists()


def test_a_miniature_of_the_paper_builds_every_table_and_figure(
    tmp_path, weights, diffusion_network
):
    paper, folder = yaml.safe_load(PAPER.read_text()), tmp_path / "weights"
    folder.mkdir()
    for name in ("vgg16", "inception-torchvision"):
        (folder / locate(name, weights).name).symlink_to(locate(name, weights))
    made_up = {"mu_prisparam": np.zeros(36), "cov_prisparam": np.eye(36)}
    scipy.io.savemat(folder / REGISTER["niqe"].file, made_up)
    project = Project(
        tmp_path,
        **{key: paper[key] for key in ("methods", "only", "metrics")},
        weights="weights",
        self_check=True,
        tasks=["upsampling-XS", "NP", "uncropping"],
        robust_plus={"steps": 3},
        mend={"steps": 3},
        pulse={"steps": 4, "grid": [0, 1.5]},
        lbrgm={"steps": 2, "candidates": 2},
        ddrm={"steps": 3, "network": str(diffusion_network)},
        pfid={"crops": 2, "crop_size": 32},
    )
    project.quick_run()
    output = project.run()
    assert "Passed, methods: robust, robust-plus, mend, pulse, lbrgm, ddrm, robust-lpips" in output
    assert (
        "Passed, weights: ddrm-network, inception-torchvision, mend-drafter, mend-network, niqe, "
        "prior, vgg16." in output
    )
    assert re.findall("NOT passed.*", output) == ["NOT passed, metrics: niqe."]  # it needs 192 px
    psnr, cosine = map(float, re.search(r"agrees to (\S+) dB.*cosine of (\S+),", output).groups())
    assert 30 < psnr < 80 and 0.9 < cosine <= 1
    report, scores = project.results / "report", project.scores()
    for number in range(1, 11):
        assert len(pd.read_csv(report / "tables" / f"table{number}.csv")) > 0
        assert r"\bottomrule" in (report / "tables" / f"table{number}.tex").read_text()
    assert {path.stem for path in (report / "figures").iterdir()} == {"main", *FIGURES.split()}

    page = (report / "index.html").read_text()
    for link in re.findall(r'(?:src|href)="([^"#]+)"', page):
        assert (report / unquote(link)).exists()
    for words in ("most accurate on this test set", "not comparable", "published 0.414", "n/a"):
        assert words in page
    assert "NIQE needs 192 px" in page and scores.query("metric != 'niqe'").value.notna().all()

    accuracy = scores.query("metric == 'accuracy' and phase == 'final'")
    means = accuracy.groupby(["task", "method"]).value.mean()
    assert means["NP", "pulse"] == min(means["NP", "pulse@0"], means["NP", "pulse@1.5"])
    assert set(scores.query("method == 'pulse@0'").metric) == {"accuracy"}
    assert set(scores.query("method == 'ddrm'").task) == {"upsampling-XS", "uncropping"}
    l1 = scores.query("task == 'uncropping' and method == 'robust'").groupby("metric").value.sum()
    assert np.isclose(l1["l1-accuracy"], l1["l1-fidelity"] + l1["l1-authenticity"])

    (way,) = json.loads((project.results / "provenance.json").read_text())["runs"]["robust"]
    assert way["settings"]["weights"]["vgg16"] == REGISTER["vgg16"].sha256
    assert way["hardware"]["device"].startswith("CPU") and way["software"]["torch"]
    project.run("--report", "snakemake-report.zip")
    assert (tmp_path / "snakemake-report.zip").stat().st_size > 100_000
