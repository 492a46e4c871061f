"""`stylemend restore`. Most tests take the tiny random prior: they are about files, not faces."""

import errno
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import TINY, jpeg, portrait, swapped_profile
from PIL import Image, ImageOps

import stylemend
from stylemend import devices
from stylemend.dataset.sources import sample_path
from stylemend.degradations.transforms import block_dct
from stylemend.errors import InputError
from stylemend.faces.align import whole_quad
from stylemend.images import encode, read_image, resize, to_bytes
from stylemend.metrics.case import Judges
from stylemend.metrics.perceptual import distance, embed
from stylemend.metrics.pixels import decibels as psnr
from stylemend.photos import damage
from stylemend.photos.face import Window
from stylemend.photos.files import mask_for, read_photograph
from stylemend.photos.options import Options
from stylemend.photos.stages import Placement

QUICK = {"prior": str(TINY), "resolution": 64, "steps": 3, "device": "cpu"}
CROP = {**QUICK, "aligned": True, "noise": 10}
ASTRONAUT = read_image(sample_path("astronaut.png"))
FACE = Image.fromarray(portrait())

pytestmark = pytest.mark.usefixtures("weights")


@pytest.fixture
def restore(tmp_path):
    """Saves an image and restores it. Gives the result, or raises its error."""

    def restore(image, name="a.png", save=None, **options):
        image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
        image.save(tmp_path / name, **(save or {}))
        (outcome,) = stylemend.restore_photos(tmp_path / name, tmp_path / "out", **options)
        if outcome.error:
            raise InputError(outcome.error)
        return np.array(Image.open(outcome.output))

    return restore


def noisy(image, sigma):
    return to_bytes((image + np.random.default_rng(0).normal(0, sigma, image.shape)) / 255)


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return {"exif": tags}


def test_a_real_face_improves_and_the_rest_is_untouched(restore, weights):
    damaged = noisy(ASTRONAUT, 20)
    result = restore(damaged, steps=20, resolution=128, device="cpu")
    face, judges = np.s_[60:190, 160:290], Judges(weights, torch.device("cpu"))
    before, after = (
        distance(x[face], embed(ASTRONAUT[face], judges), judges) for x in (damaged, result)
    )
    assert after < 0.75 * before
    assert np.array_equal(result[260:], damaged[260:]) and np.array_equal(
        result[:, 360:], damaged[:, 360:]
    )


def test_an_undamaged_photo_comes_back_unchanged(restore):
    assert psnr(restore(ASTRONAUT, **QUICK), ASTRONAUT) > 45


def test_each_of_several_faces_is_restored(restore):
    pair = noisy(np.hstack([ASTRONAUT[:256, 100:356], ASTRONAUT[:256, 356:100:-1]]), 12)
    changed = (restore(pair, **QUICK) != pair).any(2)
    assert changed[100:140, 110:140].mean() > 0.9 and changed[100:140, 372:402].mean() > 0.9


@pytest.mark.parametrize(
    "image", [ASTRONAUT[300:, :200], resize(ASTRONAUT, 48)], ids=["none", "tiny"]
)
def test_no_face_and_a_tiny_face_are_said_plainly(restore, image):
    with pytest.raises(InputError, match=r"no face was found.*narrower than about 25 px"):
        restore(image, **QUICK)


def test_scale_enlarges_and_alpha_survives(restore):
    alpha = np.tile(np.arange(0, 256, 4, dtype=np.uint8), (64, 1))
    image = np.dstack([portrait(), alpha])
    assert np.array_equal(restore(image, **CROP)[..., 3], alpha)
    assert restore(image, "b.webp", scale=3, **CROP).shape == (192, 192, 4)


def test_a_colour_profile_survives_and_gives_the_same_face(restore):
    damaged = noisy(ASTRONAUT[:300], 12)
    plain = restore(damaged, **QUICK)
    swapped = restore(damaged[..., ::-1], "b.png", {"icc_profile": swapped_profile()}, **QUICK)
    assert psnr(swapped[..., ::-1], plain) > 45
    assert np.array_equal(swapped[260:], damaged[260:, :, ::-1])


def test_colour_can_be_asked_for(restore):
    result = restore(FACE.convert("L"), colour=True, aligned=True, prior=str(TINY), steps=3)
    assert np.ptp(result, axis=2).mean() > 2


@pytest.mark.parametrize(
    ("result", "mask"),
    [
        ("a.jpg.png", "A_mask.png"),
        ("x/1.png", "x/1.png"),
        ("y/1.png", None),
        ("b.jpg.png", "b.jpg.png"),
    ],
)
def test_masks_in_a_folder_are_matched_by_name(tmp_path, result, mask):
    (tmp_path / "x").mkdir()
    for name in ("A_mask.png", "x/1.png", "b.png", "b.jpg.png"):
        (tmp_path / name).touch()
    assert mask_for(result, tmp_path) == (mask and tmp_path / mask)


def test_other_kinds_of_file_give_the_same_face(restore):
    assert np.array_equal(restore(FACE.convert("CMYK"), "a.tiff", **CROP), restore(FACE, **CROP))
    deep = Image.fromarray(np.asarray(FACE.convert("L")) * np.uint16(257))
    assert np.array_equal(
        restore(deep, "16.png", **CROP), restore(FACE.convert("L"), "8.png", **CROP)
    )


@pytest.mark.parametrize("tint", [(1, 1, 1), (1, 0.88, 0.7)], ids=["grey", "sepia"])
def test_a_monochrome_portrait_keeps_its_tone(restore, tint):
    toned = to_bytes(np.asarray(FACE.convert("L"))[..., None] / 255 * tint)
    result = restore(toned, scale=2, **CROP).astype(float)
    assert np.abs(result - result[..., :1] * tint).max() <= (3 if tint[2] < 1 else 0)


def test_masked_values_have_no_influence_and_the_mask_turns_with_the_photo(restore, tmp_path):
    image, mask = portrait(256)[:, :240], np.zeros((256, 240), np.uint8)
    mask[100:104, 30:200] = 255
    Image.fromarray(mask).save(tmp_path / "upright.png")
    Image.fromarray(np.rot90(mask)).save(tmp_path / "stored.png")
    white, red = (
        np.where(mask[..., None], np.uint8(colour), image) for colour in (255, (255, 0, 0))
    )
    expected = restore(white, mask=tmp_path / "upright.png", **QUICK)
    assert psnr(expected, image) > psnr(white, image) + 3
    for name in ("upright.png", "stored.png"):
        turned = restore(np.rot90(red), f"for-{name}", exif(6), mask=tmp_path / name, **QUICK)
        assert np.array_equal(turned, expected)


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (255 - 255 * np.eye(64), "White means damaged"),
        (np.zeros((64, 64)), "nothing"),
        (np.eye(9), "9x9"),
    ],
)
def test_a_wrong_mask_is_refused(restore, tmp_path, mask, message):
    Image.fromarray(mask.astype(np.uint8)).save(tmp_path / "mask.png")
    with pytest.raises(InputError, match=message):
        restore(FACE, mask=tmp_path / "mask.png", **CROP)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_jpeg_grid_and_tables_follow_the_orientation(tmp_path, orientation):
    stored = ImageOps.autocontrast(Image.fromarray(portrait(128)[:101, :117]).convert("L"))
    stored.point(lambda level: 60 + level // 2).save(
        tmp_path / "a.jpg", quality=30, **exif(orientation)
    )
    photo = read_photograph(tmp_path / "a.jpg", None)
    window = Window.around(whole_quad(40) + 25, photo.grid, 16)
    steps = block_dct(255 * window.cut(photo.pixels, "cpu") - 128) / torch.tensor(
        photo.jpeg.luma_table
    )
    # Rounding to 8 bits moves a block's mean by up to 4 units, and its step here is 27.
    assert (steps - steps.round()).abs().max() < 4 / 27


@pytest.mark.parametrize(
    ("change", "save", "words"),
    [
        (np.copy, {"quality": 20, "subsampling": "4:4:4"}, "JPEG of about quality 20 at 4:4:4"),
        (np.copy, {"quality": 60, "subsampling": "4:2:2"}, "JPEG of about quality 60 at 4:2:2"),
        (
            lambda x: noisy(x, 15),
            {"quality": 100},
            r"noise of 1[45]\.\d grey levels, no visible JPEG",
        ),
        (lambda x: resize(resize(x, 64), 256), {"quality": 100}, r"true resolution of (64|85) px"),
    ],
)
def test_the_damage_is_worked_out_and_can_be_overridden(tmp_path, change, save, words):
    Image.fromarray(change(ASTRONAUT[:256, 100:356])).save(tmp_path / "a.jpg", **save)
    photo, quad = read_photograph(tmp_path / "a.jpg", None), whole_quad(256)
    assert re.search(words, str(damage.estimate(photo, quad, Options())))
    given = Options(face_resolution=32, noise=7, jpeg_quality=5, chroma="420")
    expected = "32 px, noise of 7.0 grey levels, JPEG of about quality 5 at 4:2:0"
    assert expected in str(damage.estimate(photo, quad, given))


def test_a_placements_gradient_is_its_transpose():
    quad = 0.5 + (whole_quad(1) - 0.5) @ np.array([[0.6, 0.2], [-0.2, 0.6]])
    placement = Placement(quad, 80, torch.device("cpu"))
    x = torch.from_numpy(portrait(64) / 255).float().permute(2, 0, 1)[None].requires_grad_()
    weight = torch.linspace(0, 1, 80) * placement.feathered
    total = (placement.expected(x, {}) * weight).sum()
    assert (torch.autograd.grad(total, x)[0] * x).sum().item() == pytest.approx(
        total.item(), rel=0.02
    )


def test_the_same_seed_gives_the_same_bytes(restore):
    first, second, other = (restore(FACE, f"{n}.png", seed=n // 2, **CROP) for n in range(3))
    assert np.array_equal(first, second) and not np.array_equal(first, other)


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

    assert subprocess.run(command, capture_output=True, text=True).stderr.count("already done") == 5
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
