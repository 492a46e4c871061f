import errno
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import TINY, jpeg, portrait
from photo_helpers import ASTRONAUT, CROP, FACE, QUICK, noisy
from PIL import Image

import stylemend
from stylemend import devices
from stylemend.errors import InputError
from stylemend.images import encode, read_image

pytestmark = pytest.mark.usefixtures("weights")


def test_the_command_on_a_folder_with_bad_files_and_awkward_names(tmp_path):
    (photos := tmp_path / "photos").mkdir()
    good = ["<b>=1+1 é.JPG", "a.b.jpeg", "a.png", "a.tiff", "写真.webp"]
    for name in good:
        FACE.save(photos / name)
    huge = Image.new("1", (15_000, 15_000))
    huge.save(photos / "huge.png")
    bad = {
        "cut.jpg": encode(jpeg(portrait(), 90), "JPEG")[:900],
        "empty.png": b"",
        "text.jpg": b"hi",
    }
    for name, content in bad.items():
        (photos / name).write_bytes(content)
    originals, out = {path: path.read_bytes() for path in photos.iterdir()}, photos / "restored"
    command = [
        Path(sys.executable).with_name("stylemend"),
        "restore",
        photos,
        "-o",
        out,
        "--aligned",
    ]
    command += ["--prior", TINY, "--resolution", "64", "--steps", "3", "--noise", "10"]

    first = subprocess.run(command, capture_output=True, text=True)
    assert first.returncode == 1 and "Traceback" not in first.stderr
    for cause in (
        "cut.jpg: the image cannot",
        "empty.png: the file is empty",
        "text.jpg: not an image",
    ):
        assert cause in first.stderr
    assert "5 restored, 0 unchanged, 4 failed." in first.stderr
    assert "huge.png: the image is larger than the limit" in first.stderr
    names = [
        "<b>=1+1 é.JPG.png",
        "a.b.jpeg.png",
        "a.png",
        "a.tiff",
        "before-after.html",
        "写真.webp",
    ]
    assert sorted(path.name for path in out.iterdir() if path.is_file()) == names
    page = (out / "before-after.html").read_text()
    assert "<b>" not in page and "&lt;b&gt;" in page and "plausible guess" in page

    second = subprocess.run(command, capture_output=True, text=True).stderr
    assert second.count("already done") == 5 and "5 of them came from an earlier run" in second
    assert all(path.read_bytes() == content for path, content in originals.items())


def test_nothing_of_the_users_is_overwritten(restore, tmp_path):
    with pytest.raises(InputError, match="holds the originals"):
        stylemend.restore_photos(tmp_path / "a.png", tmp_path, **CROP)
    restore(FACE, **CROP)
    restore(FACE, **CROP, seed=1)  # our own result may be replaced, until someone edits it
    FACE.save(tmp_path / "out" / "a.png")
    with pytest.raises(InputError, match="is not our result"):
        restore(FACE, **CROP, seed=2)
    assert np.array_equal(read_image(tmp_path / "out" / "a.png"), FACE)


def test_namesakes_from_two_folders_both_survive(tmp_path):
    paths = [tmp_path / folder / "a.png" for folder in ("x", "y")]
    for path in paths:
        path.parent.mkdir()
        FACE.save(path)
    outcomes = stylemend.restore_photos(paths, tmp_path / "out", **CROP)
    assert [outcome.output for outcome in outcomes] == [
        tmp_path / "out" / f / "a.png" for f in "xy"
    ]


def test_another_photo_under_the_same_path_gets_a_result_of_its_own(restore, tmp_path):
    results = [restore(portrait(64, number), "IMG.1.JPG", **CROP) for number in (0, 9, 5)]
    names = ["IMG.1.JPG.png", "IMG.1 (2).JPG.png", "IMG.1 (3).JPG.png"]
    for name, result in zip(names, results, strict=True):
        assert np.array_equal(read_image(tmp_path / "out" / name), result)
    (tmp_path / "out" / names[1]).unlink()
    restore(portrait(64, 5), "IMG.1.JPG", **CROP)
    assert {path.name for path in tmp_path.glob("out/*.png")} == {names[0], names[2]}


def test_a_full_disk_leaves_the_earlier_result(restore, tmp_path, monkeypatch):
    earlier, write = restore(FACE, **CROP), Path.write_bytes

    def full(path, content):
        if content.startswith(b"\x89PNG"):
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, content)

    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(InputError, match="No space"):
        restore(FACE, **CROP, seed=1)
    assert np.array_equal(restore(FACE, **CROP), earlier)


def test_a_page_of_the_users_is_left_alone(restore, tmp_path):
    (out := tmp_path / "out").mkdir()
    (out / "before-after.html").write_text("mine")
    restore(FACE, **CROP)
    restore(FACE, "b.png", **CROP)
    assert (out / "before-after.html").read_text() == "mine"
    assert (
        "b.png" in (out / "before-after (2).html").read_text()
        and len(list(out.glob("*.html"))) == 2
    )


def test_nothing_hidden_outlives_a_deleted_result(restore, tmp_path):
    restore(FACE, "secret.png", **CROP)
    (tmp_path / "out" / "secret.png").unlink()
    restore(FACE, **CROP)
    for path in (tmp_path / "out").rglob("*"):
        content = path.read_bytes() if path.is_file() else b""
        assert (
            "secret" not in path.name
            and b"secret" not in content
            and bytes(tmp_path) not in content
        )


def test_a_damaged_record_costs_nothing(restore, tmp_path):
    first = restore(FACE, **CROP)
    (tmp_path / "out/.before-after/a.png/record.json").write_bytes(b"")
    restore(FACE, "b.png", **CROP)
    assert (
        np.array_equal(restore(FACE, **CROP), first) and len(list(tmp_path.glob("out/*.png"))) == 2
    )


def test_earlier_results_are_not_taken_for_photos(tmp_path):
    FACE.save(tmp_path / os.fsdecode(b"caf\xe9.png"))
    for name in ("restored", "restored-2"):
        (outcome,) = stylemend.restore_photos(tmp_path, tmp_path / name, **CROP)
        assert outcome.output.exists()


def test_the_callers_process_is_left_as_it_was(restore, monkeypatch):
    def settings():
        cudnn = torch.backends.cudnn
        return cudnn.deterministic, cudnn.allow_tf32, torch.get_num_threads(), dict(os.environ)

    monkeypatch.setattr(devices.ctypes, "CDLL", None)  # through which the allocator is tuned
    before = settings()
    restore(FACE, **CROP)
    with devices.repeatable(torch.device("cuda")):
        assert settings()[:2] == (True, False)
    assert settings() == before


def test_a_picture_of_an_unread_kind_is_named(tmp_path, caplog):
    FACE.save(tmp_path / "a.jpg")
    FACE.save(tmp_path / "a.NEF", "TIFF")  # as in a real one, this would be the thumbnail
    (outcome,) = stylemend.restore_photos(tmp_path, tmp_path / "out", **CROP)
    assert outcome.output and "a.NEF is passed over" in caplog.text
    (outcome,) = stylemend.restore_photos(tmp_path / "a.NEF", tmp_path / "out", **CROP)
    assert "Export it as a TIFF" in outcome.error


def test_a_dry_run_shows_faces_damage_and_time_and_restores_nothing(tmp_path, caplog):
    caplog.set_level("INFO")
    head = noisy(ASTRONAUT[:256, 100:356], 20)
    Image.fromarray(np.hstack([head, head[:, ::-1]])).save(photo := tmp_path / "<b>.png")
    (outcome,) = stylemend.restore_photos(photo, tmp_path / "out", dry_run=True, **QUICK)
    assert outcome.changed and outcome.output is None
    assert ["grainy" in face for face in outcome.faces] == [True, True]
    assert re.search(r"(?s)face 2: .*1 to restore, .*would take about [1-9]", caplog.text)
    (page,) = (path for path in (tmp_path / "out").iterdir() if path.is_file())
    assert page.read_text().count("<li>") == 2 and "<b>" not in page.read_text()
    stylemend.restore_photos(tmp_path / "absent.png", tmp_path / "out")
    assert not page.exists()


def test_a_prior_that_does_not_exist_is_refused_at_once(tmp_path):
    Image.fromarray(ASTRONAUT).save(photo := tmp_path / "a.png")
    with pytest.raises(InputError, match=r"nope\.pkl"):
        stylemend.restore_photos(photo, tmp_path / "out", prior="nope.pkl", dry_run=True)
    assert not (tmp_path / "out").exists()
