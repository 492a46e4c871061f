import re
import subprocess
import sys
import threading

import pytest
from fake_gpus import A100, V100, stand_in
from helpers import ROOT

from stylemend import cards, devices
from stylemend.errors import InputError


@pytest.mark.parametrize(
    ("listed", "found"),
    [("", []), ("-1", []), ("3, 1", ["3", "1"]), ("0,-1,2", ["0"]), ("MIG-a/1/2", ["MIG-a/1/2"])],
)
def test_visible_cards(monkeypatch, listed, found):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", listed)
    assert cards.visible() == found


def test_a_third_job_waits_for_one_of_two_cards(monkeypatch, tmp_path):
    monkeypatch.setenv("STYLEMEND_LOCKS", str(tmp_path))
    held = []

    def third():
        with devices.hold_card(["a", "b"]) as card:
            held.append(card)

    with devices.hold_card(["a", "b"]) as first:
        with devices.hold_card(["a", "b"]) as second:
            (waiting := threading.Thread(target=third)).start()
            waiting.join(0.3)
            assert (first, second, held) == ("a", "b", [])
        waiting.join()
    assert held == ["b"]


def test_cuda_without_a_card_fails(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(InputError, match="no GPU is visible"), devices.claim("cuda"):
        pass


@pytest.fixture
def machine(tmp_path, monkeypatch):
    def machine(*rows):
        for name, value in stand_in(tmp_path, rows).items():
            monkeypatch.setenv(name, value)

    monkeypatch.setenv("STYLEMEND_LOCKS", str(tmp_path))
    return machine


@pytest.mark.parametrize("in_slurm", [False, True])
@pytest.mark.parametrize("other_name", ["0", "GPU-0", "GPU-0-made-up"])
def test_a_card_is_held_whatever_it_is_called(machine, monkeypatch, other_name, in_slurm):
    machine(A100)
    if in_slurm:
        monkeypatch.setenv("SLURM_JOB_ID", "7")
    monkeypatch.setattr(devices.time, "sleep", lambda _: sys.exit("had to wait"))
    with devices.hold_card(["0"]), pytest.raises(SystemExit), devices.hold_card([other_name]):
        pass


@pytest.mark.parametrize(
    ("card", "words", "build"),
    [
        (V100, r"\(Tesla V100, driver 580.65\): the usual build has no code.*cu126", "cu126"),
        (("GTX 1080", "535.1", "6.1"), "no code for this card.*cu126", "cu126"),
        (("A100", "535.1", "8.0"), "driver 535.1.*needs driver 580.*cu126", "cu126"),
        (("RTX 5090", "570.1", "12.0"), "Update it to 580", ""),
        (("Tesla K80", "470.1", "3.7"), "so old a card", ""),
        (("A100", "470.1", "[N/A]"), "Update it to 580", ""),
        (("Broken", "590.1", "9.0"), "Broken.*RuntimeError: no kernel image", ""),
    ],
)
def test_a_card_that_cannot_work_is_named_with_its_remedy(machine, card, words, build):
    machine(card)
    working, (fault,) = cards.check(["0"])
    assert not working and re.search(words, fault) and cards.build_needed() == build


def test_the_checks_kernel_is_right():
    *kernel, _ = cards.KERNEL.replace("cuda", "cpu").strip().splitlines()
    exec("\n".join(kernel), names := {})
    assert names["image"].numel() == 16


@pytest.mark.parametrize(("card", "older"), [(A100, False), (V100, True)])
def test_setup_installs_the_build_that_the_cards_need(machine, tmp_path, card, older):
    machine(card)
    # It stands in for Python, and shows what pip would be asked, with its constraints.
    (python := tmp_path / "python").write_text(
        f"""#!/bin/sh
        [ "$2" = pip ] || exec {sys.executable} -S "$@"
        echo opencv-python-headless==1 "$@"; [ "$4" != --constraint ] || cat "$5"
        """
    )
    python.chmod(0o755)
    asked = subprocess.check_output(["bash", "envs/install.sh", python], cwd=ROOT, text=True)
    marks = [re.search(r"(?m)^torch==.*\+cu126$", asked), "whl/cu126" in asked, "cu13" not in asked]
    assert list(map(bool, marks)) == [older] * 3 and "numpy==" in asked
