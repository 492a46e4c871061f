import os
import re
import subprocess

import card_spy
import pytest
import slurm_node
from helpers import ROOT
from project import SNAKEMAKE, Project


@pytest.mark.skipif(bool(reason := slurm_node.why_not()), reason=reason)
def test_a_cluster_run_survives_a_cancelled_job(tmp_path, undisturbed):
    settings = {"steps": 2, "rates": [0.3, 0.075, 0.015]}
    spy = {"spy": {"entry": f"{card_spy.__file__}:restore", "settings": settings}}
    project = Project(tmp_path, 3, device="auto", batch_size=1, images_per_job=2)
    project.config |= {"methods": ["spy"], "custom_methods": spy}
    arguments = ["--profile", ROOT / "profiles" / "slurm", "--slurm-no-account"]
    arguments += ["--slurm-status-command", "squeue", "--seconds-between-status-checks", "1"]
    arguments += ["--slurm-init-seconds-before-status-checks", "1"]

    with slurm_node.running_slurm() as inside:
        with (tmp_path / "output.txt").open("w") as output:
            process = project.start(*arguments, command=[*inside, *SNAKEMAKE], output=output)
        try:
            cards = card_spy.wait_for_holders(tmp_path, process, 2)
            assert sorted(cards.values()) == ["0", "1"]
            subprocess.run([*inside, "scancel", min(cards)], check=True)
            retried = max(card_spy.wait_for_holders(tmp_path, process, 3), key=int)
            (tmp_path / "go").touch()
            assert process.wait(300) == 0, (tmp_path / "output.txt").read_text()[-6000:]
        finally:
            process.kill()
        query = [*inside, "squeue", "--states=all", "--noheader", "--format=%i %l"]
        limits = dict(map(str.split, subprocess.check_output(query, text=True).splitlines()))

    assert (limits[min(cards)], limits[retried]) == ("10:00", "20:00")
    scores, local = project.scores().replace("spy", "robust"), undisturbed.scores()
    assert scores.drop(columns="value").equals(local.drop(columns="value"))
    # Slurm gives the jobs other thread counts, which changes the order of some sums.
    assert scores.value.tolist() == pytest.approx(local.value.tolist(), abs=2e-3)


def test_a_submission_that_slurm_rejects_is_shown_in_its_words(finished):
    (folder := finished.folder / "stand-in").mkdir()
    for program in ("sbatch", "sacct", "sacctmgr", "scontrol", "sinfo", "squeue", "scancel"):
        refusal = "echo 'invalid partition specified' >&2; exit 1" if program == "sbatch" else ""
        (folder / program).write_text(f"#!/bin/sh\n{refusal}\n")
        (folder / program).chmod(0o755)
    finished.environment["PATH"] = f"{folder}:{os.environ['PATH']}"
    finished.config["steps"] = 1
    arguments = ["--profile", ROOT / "profiles" / "slurm", "--slurm-no-account", "--retries", "0"]
    arguments += [
        "--slurm-init-seconds-before-status-checks",
        "1",
        "--seconds-between-status-checks",
        "1",
    ]
    output = finished.run("restore", *arguments, fails=True)
    assert re.search(r"(?s)1 job failed.*NP/0.log.*invalid partition specified", output)
