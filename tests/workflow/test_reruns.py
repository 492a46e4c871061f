"""A change recomputes what depends on it, and nothing else."""

import json
import os
import shutil

import pytest
import random_weights
from helpers import ROOT
from project import SNAKEMAKE

RESTORED = [f"restored/robust/NP/{number}.png" for number in range(3)]
NOTHING = "Nothing to be done"


def entries_of(image):
    folders = ("dataset/faces", "dataset/images", "restored/robust/NP", "targets/NP")
    return [f"{folder}/{image}" for folder in folders]


def test_a_second_run_and_unrelated_edits_do_nothing(finished):
    assert NOTHING in finished.run()
    finished.config |= {"batch_size": 2, "device": "auto", "pulse": {"steps": 7}}
    (finished.folder / "photos" / "notes.txt").write_text("not a photo")
    assert NOTHING in finished.run()


def test_an_added_image_is_all_that_is_computed(finished):
    finished.add_photo("0 and a half.png", 9)
    assert finished.recomputed(quick=True) == entries_of("0 and a half.png")
    assert finished.scores().image.nunique() == 4
    lines = (finished.results / "scores" / "NP.jsonl").read_text().split("\n")[1:]
    assert len(lines) == len(finished.scores())  # so no score was computed twice


def test_an_added_task_and_method_are_all_that_is_computed(finished):
    finished.config |= {"tasks": ["NP", "uncropping"], "methods": ["robust", "robust-plus"]}
    finished.config |= {"only": {"robust-plus": ["NP"]}, "robust_plus": {"steps": 3}}
    folders = {name.rpartition("/")[0] for name in finished.recomputed(quick=True)}
    assert folders == {
        "targets/uncropping",
        "restored/robust/uncropping",
        "restored/robust-plus/NP",
    }


def test_a_target_depends_on_its_image_task_and_seed_alone(finished):
    def masks():
        return [
            path.read_bytes() for path in sorted(finished.results.glob("targets/NP/*/mask.png"))
        ]

    first = masks()
    (finished.folder / "photos" / "0.png").unlink()
    finished.config["results"] = "alone"
    finished.quick_run("degrade")
    assert masks() == first[1:] and len(set(first)) == 3
    finished.config["seed"] = 1
    finished.quick_run("degrade")
    assert not set(masks()) & set(first)


def test_a_photo_replaced_by_an_older_file_is_recomputed(finished):
    finished.add_photo("1.png", 9)
    os.utime(finished.folder / "photos" / "1.png", (0, 0))
    assert finished.recomputed(quick=True) == entries_of("1.png")


def test_a_checkpoint_replaced_by_an_older_file_is_recomputed(finished):
    path = finished.folder / "prior.pkl"
    random_weights.write_checkpoint(path, {"G_ema": random_weights.stylegan2(64)})
    os.utime(path, (0, 0))
    assert finished.recomputed("restore", quick=True) == RESTORED


def test_a_setting_is_recomputed_after_a_move_and_taken_back_when_it_returns(finished, undisturbed):
    shutil.rmtree(finished.folder / ".snakemake")
    finished.results.rename(finished.folder / "moved")
    finished.config["results"] = "moved"
    assert NOTHING in finished.run()
    assert finished.recomputed("--config", "rates=[1e-1, 0.05, 0.01]") == RESTORED
    assert "restore_images for robust, and what then differs: rates changed" in finished.output
    assert "3 results are superseded" in finished.output
    assert not finished.scores().equals(undisturbed.scores())
    assert finished.recomputed(quick=True) == [] and finished.scores().equals(undisturbed.scores())


@pytest.mark.parametrize("change", ["nothing", "seed", "resolution", "steps", "photo", "review"])
def test_a_copy_with_new_dates_follows_every_change(finished, change):
    shutil.copytree(finished.results, finished.folder / "copy", copy_function=shutil.copy)
    finished.config["results"] = "copy"
    finished.config |= (
        {change: value} if (value := {"seed": 7, "resolution": 32, "steps": 1}.get(change)) else {}
    )
    if change == "photo":
        finished.add_photo("3.png", 3)
    if change == "review":
        (finished.results / "dataset" / "review.csv").write_text("file,decision\n1.png,drop")
    made = finished.recomputed(quick=True)
    assert len(made) == {"seed": 6, "resolution": 9, "steps": 3, "photo": 4}.get(change, 0)
    assert finished.scores().image.nunique() == {"photo": 4, "review": 2}.get(change, 3)


def test_an_edit_to_our_code_counts_unless_it_is_a_comment_or_is_accepted(finished):
    library = shutil.copytree(ROOT / "src", finished.folder / "edited")
    finished.environment |= {"PYTHONPATH": str(library), "PYTHONDONTWRITEBYTECODE": "1"}
    loss, other = (library / "stylemend" / "restoration" / f for f in ("loss.py", "pulse.py"))
    loss.write_text("# A thought.\n" + loss.read_text().replace("The paper's", "Their"))
    other.write_text(other.read_text() + "UNUSED = 1\n")
    assert NOTHING in finished.run("restore")

    loss.write_text(loss.read_text().replace("L1_WEIGHT = 0.1", "L1_WEIGHT = 9"))
    finished.add_photo("3.png", 3)
    accepting = ("--rerun-triggers", "mtime", "params", "input")
    assert finished.recomputed("restore", *accepting) == entries_of("3.png")
    assert finished.recomputed("restore") == RESTORED
    loss.write_text(loss.read_text().replace("L1_WEIGHT = 9", "L1_WEIGHT = 8"))
    assert "the code of stylemend.restoration.loss changed" in finished.run("--dry-run")


PLUGIN = """
import time
from pathlib import Path
from parts.offset import OFFSET

def restore(problem, ckpt, more):
    Path(more["log"]).write_text(str(time.time()))
    files = [Path(__file__).with_name(more["beside"]), ckpt]
    files += [more["folder"] + "/a", "data/unnamed.txt"]
    return problem.target * 0 + OFFSET + sum(float(Path(file).read_text()) for file in files)
"""


def test_a_method_follows_its_checkpoints_modules_and_listed_files(finished):
    settings = {"ckpt": "best.pt", "more": {"folder": "net", "root": ".", "long": "x" * 999}}
    settings["more"] |= {"beside": "b.pt", "log": "net/log"}
    mine = {
        "entry": "own/mine.py:restore",
        "settings": settings,
        "files": ["data"],
        "outputs": ["net/log"],
    }
    finished.config |= {"methods": ["mine"], "custom_methods": {"mine": mine}}
    files = dict.fromkeys(["best.pt", "own/b.pt", "net/a", "data/unnamed.txt"], "0.1") | {
        "own/parts/offset.py": "OFFSET = 0.1"
    }
    for name, content in (files | {"own/mine.py": PLUGIN}).items():
        (finished.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (finished.folder / name).write_text(content)
    finished.quick_run("restore")
    for name, content in files.items():
        before = (path := finished.folder / name).stat()
        path.write_text(content.replace("0.1", "0.2"))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))  # the same size and date
        assert len(finished.recomputed("restore", quick=True)) == 3, name
        path.write_text(path.read_text())
        assert "due" not in finished.quick_run("restore")
    del mine["outputs"]
    assert "list that path under `outputs`" in finished.quick_run("restore")


def test_a_photo_comes_in_once_it_may_be_read(finished):
    finished.add_photo("3.png", 3)
    (finished.folder / "photos" / "3.png").chmod(0)
    # Root reads anything, unless it gives up that power.
    modest = (
        ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    )
    finished.run("collect", command=[*modest, *SNAKEMAKE])
    assert "unreadable: Permission denied" in (finished.results / "dataset/photos.json").read_text()
    assert NOTHING in finished.run("collect", command=[*modest, *SNAKEMAKE])
    (finished.folder / "photos" / "3.png").chmod(0o644)
    assert finished.recomputed(quick=True) == entries_of("3.png")


def test_deleted_and_damaged_results_come_back_the_same_and_a_dry_run_touches_nothing(
    finished, undisturbed
):
    deleted = ["restored/robust/NP/2.png/W.png", "targets/NP/0.png/mask.png", "dataset/audit.csv"]
    deleted += ["report/tables/accuracy.csv", "metrics.csv"]
    for file in deleted:
        (finished.results / file).unlink()
    (finished.results / "restored/robust/NP/1.png/final.png").write_bytes(b"damaged")
    before = finished.files()
    assert "restore_images" in finished.run("--dry-run", "--config", "steps=1")
    assert finished.files() == before
    assert finished.recomputed() == [*RESTORED[1:], "targets/NP/0.png"]
    for file in deleted:
        assert (finished.results / file).read_bytes() == (undisturbed.results / file).read_bytes()


def test_forcing_a_rule_or_a_stage_recomputes_its_images_and_no_others(finished):
    scores = (finished.results / "scores" / "NP.jsonl").read_bytes()
    forced = ("--forcerun", "restore_images", "collect_photos")
    assert finished.recomputed("metrics", *forced) == RESTORED
    assert (finished.results / "scores" / "NP.jsonl").read_bytes() == scores
    targets = [f"targets/NP/{number}.png" for number in range(3)]
    assert finished.recomputed("restore", "--forcerun", "degrade") == targets
    assert not (finished.results / "superseded").exists()


def test_more_jobs_for_the_same_images_recompute_nothing(finished, undisturbed):
    finished.config["images_per_job"] = 2
    assert finished.recomputed("metrics", quick=True) == []
    assert (finished.results / "restored/robust/NP/1.json").exists()
    assert finished.scores().equals(undisturbed.scores())


def test_a_grid_shares_its_search_for_a_start_while_all_else_is_equal(finished):
    def record(run):
        return finished.results / f"restored/lbrgm@{run}/NP/0.png/record.json"

    def start_of(run, grid, candidates=3):
        finished.config["lbrgm"] = {"steps": 1, "candidates": candidates, "grid": grid}
        finished.quick_run("restore")
        return json.loads(record(run).read_text())["info"]["memo"]["start"]

    finished.config["methods"] = ["lbrgm"]
    best = start_of("0_0", [[0, 0]])
    other = 2 if best < 2 else 1  # which no search would choose
    record("0_0").write_text(
        record("0_0").read_text().replace(f'"start": {best}', f'"start": {other}')
    )
    assert start_of("1_1", [[0, 0], [1, 1]]) == other
    assert start_of("2_2", [[2, 2], [0, 0]], candidates=1) == 0
