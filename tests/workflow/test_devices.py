import re
from itertools import accumulate

import card_spy
import pytest
from fake_gpus import A100, V100, stand_in
from project import Project

from stylemend.devices import real_cores


@pytest.mark.skipif(real_cores() < 2, reason="two jobs at once need two cores")
def test_two_jobs_hold_two_working_cards_and_a_bad_one_is_left_out(tmp_path, weights):
    spy = {"spy": {"entry": f"{card_spy.__file__}:restore", "settings": {"steps": 1}}}
    project = Project(
        tmp_path, device="auto", methods=["spy"], custom_methods=spy, images_per_job=1
    )
    project.environment |= stand_in(tmp_path, [A100, V100, A100]) | {
        "CUDA_VISIBLE_DEVICES": "0,1,2"
    }
    with (tmp_path / "output.txt").open("w") as output:
        process = project.start("restore", "--resources", "gpu=2", output=output)
    cards = card_spy.wait_for_holders(tmp_path, process, 2)
    (tmp_path / "go").touch()
    assert process.wait() == 0
    assert sorted(cards.values()) == ["GPU-0-made-up", "GPU-2-made-up"]
    output = (tmp_path / "output.txt").read_text()
    assert output.count("GPU 1 (Tesla V100") == 1 and "It is left out" in output


def test_cuda_without_a_working_gpu_fails_at_once_unless_no_job_needs_one(tmp_path, weights):
    project = Project(tmp_path, device="cuda")
    project.environment["CUDA_VISIBLE_DEVICES"] = ""
    assert "no GPU is visible" in project.run(fails=True) and not project.stamps()
    project.environment = stand_in(tmp_path, [V100]) | {"CUDA_VISIBLE_DEVICES": "0"}
    assert "Install PyTorch's cu126 build" in project.run(fails=True) and not project.stamps()
    project.run("collect")


@pytest.mark.parametrize(("limit", "at_once"), [([], 3), (["--resources", "gpu=2"], 2)])
def test_an_estimate_shares_the_work_among_the_gpus(finished, limit, at_once):
    finished.environment |= stand_in(finished.folder, [A100] * 3) | {
        "CUDA_VISIBLE_DEVICES": "0,1,2"
    }
    finished.config["device"] = "auto"
    assert f"running {at_once} at a time" in finished.run("estimate", *limit)


def test_without_a_gpu_auto_says_so_once_and_uses_only_the_real_cores(finished):
    finished.environment["CUDA_VISIBLE_DEVICES"] = ""
    finished.config |= {"device": "auto", "images_per_job": 1}
    output = finished.run("restore", "--resources", "gpu=2", "--verbose")
    assert output.count("No GPU found") == 1
    events = re.findall(r"^(localrule restore_|Finished jobid.*restore_)", output, re.MULTILINE)
    running = accumulate(1 if event.startswith("localrule") else -1 for event in events)
    assert max(running) == min(2, real_cores())
