import re
from itertools import accumulate

import card_spy
import pytest
from project import Project

from stylemend.devices import real_cores


@pytest.mark.skipif(real_cores() < 2, reason="two jobs at once need two cores")
def test_two_jobs_hold_two_of_the_visible_cards(tmp_path, weights):
    spy = {"spy": {"entry": f"{card_spy.__file__}:restore", "settings": {"steps": 1}}}
    project = Project(
        tmp_path, device="auto", methods=["spy"], custom_methods=spy, images_per_job=1
    )
    project.environment["CUDA_VISIBLE_DEVICES"] = "GPU-made-up-a,GPU-made-up-b"
    with (tmp_path / "output.txt").open("w") as output:
        process = project.start("restore", "--resources", "gpu=2", output=output)
    cards = card_spy.wait_for_holders(tmp_path, process, 2)
    (tmp_path / "go").touch()
    assert process.wait() == 0
    assert sorted(cards.values()) == ["GPU-made-up-a", "GPU-made-up-b"]


def test_without_a_gpu_auto_says_so_once_and_cuda_fails_at_once(tmp_path, weights):
    project = Project(tmp_path, device="cuda")
    project.environment["CUDA_VISIBLE_DEVICES"] = ""
    assert "no GPU is visible" in project.run(fails=True) and not project.stamps()
    project.config |= {"device": "auto", "tasks": ["denoising"]}
    output = project.run("degrade", "--resources", "gpu=2")
    assert output.count("No GPU found") == 1
    events = re.findall(r"^(localrule|Finished jobid)", output, re.MULTILINE)
    running = accumulate(1 if event == "localrule" else -1 for event in events)
    assert max(running) == min(5, real_cores())
