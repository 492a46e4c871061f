"""What a researcher does before a long run: read the help, estimate, and take the London set."""

import json
import re
import sys
from pathlib import Path

import yaml
from helpers import ROOT, serve
from project import Project

from stylemend.config.study import Study
from stylemend.files import file_digest
from stylemend.pipeline.plan import Plan
from stylemend.pipeline.remaining import remaining

COMMAND = [Path(sys.executable).with_name("stylemend"), "run"]
LONDON = json.loads((ROOT / "configs" / "london.json").read_text())
HOME = "https://raw.githubusercontent.com/debruine/webmorphR.stim/fa8b78fda2d659bb74ce62fcd99c4407551d2a77/inst/neutral_front"


def test_the_help_fits_a_screen_and_slips_get_a_sentence(tmp_path):
    project = Project(tmp_path)
    lines = project.run("--help", command=COMMAND).splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 80 and "estimate" in "".join(lines)
    output = project.run("--config", "dataset.flickr.hits=5", command=COMMAND, fails=True)
    assert (
        output.endswith("Write --config 'dataset={flickr: {hits: 5}}'\n")
        and output.count("\n") == 1
    )


def test_a_config_of_only_comments_changes_nothing(tmp_path):
    project = Project(tmp_path)
    project.config = "# steps: 3\n\n"
    (tmp_path / "other.yaml").write_text("\ufeff# nothing yet\r\n")
    output = project.run("--dry-run", "--configfile", "other.yaml", command=COMMAND)
    assert re.search(r"restore_images +10\n", output)


def test_estimate_counts_only_what_is_still_to_go(finished):
    finished.config |= {"methods": ["robust", "robust-plus"], "tasks": ["NP", "uncropping"]}
    before = finished.stamps()
    rows = re.findall(r"(?m)^(\S.*?) +(\d*) +([\d.]+) (s|min) +[\d.]+$", finished.run("estimate"))
    images = {name: count for name, count, *_ in rows}
    assert images == {
        "robust": "3",
        "robust-plus": "6",
        "scoring": "",
        "the rest": "",
        "in all": "9",
    }
    assert all(float(time) > 0 for *_, time, _ in rows) and finished.stamps() == before


def test_the_london_manifest_lists_the_real_photos_with_their_credit(outside_data):
    photos = sorted((outside_data / "photos" / "london").glob("*.jpg"))
    assert len(photos) == 102
    for face, photo in zip(LONDON["faces"], photos, strict=True):
        assert (face["source"], face["sha256"]) == (f"{HOME}/{photo.name}", file_digest(photo))
        assert "DeBruine" in face["author"] and face["licence"] == "CC BY 4.0"


def test_london_is_built_from_a_folder_or_by_download(outside_data, tmp_path, weights):
    folder, project = outside_data / "photos" / "london", Project(tmp_path)
    project.config = yaml.safe_load((ROOT / "configs" / "london.yaml").read_text())
    project.config["dataset"] |= {"photos": str(folder), "first": 2}
    assert "not the manifest's" not in project.quick_run("dataset")
    built = (project.results / "dataset" / "manifest.json").read_text()
    assert json.loads(built)["faces"] == LONDON["faces"][:2]

    with serve(lambda path: (200, {}, (folder / path[1:]).read_bytes())) as url:
        (tmp_path / "set.json").write_text(json.dumps(LONDON).replace(HOME, url))
        project.config["dataset"] |= {"photos": None, "path": "set.json"}
        project.config["results"] = "downloaded"
        project.quick_run("dataset")
    assert (project.results / "dataset/manifest.json").read_text() == built.replace(HOME, url)


def test_what_is_still_to_go_follows_photos_and_settings(finished, monkeypatch):
    def to_go():
        return sum(work.images for work in remaining(Plan(Study.load(finished.config))))

    monkeypatch.chdir(finished.folder)
    finished.config["steps"] = 1
    assert to_go() == 3
    finished.quick_run("restore")
    finished.config["steps"] = 2  # whose results were set aside
    assert to_go() == 0
    finished.add_photo("1.png", 9)
    finished.add_photo("3.png", 3)
    assert to_go() == 2
    finished.config["seed"] = 1
    assert to_go() == 4


def test_a_passing_failure_does_not_shrink_a_manifests_set(undisturbed, tmp_path):
    dataset = {"source": "manifest", "path": "set.json", "photos": "empty", "flickr": {"pause": 0}}
    project, down = Project(tmp_path, dataset=dataset), {"/1.png"}
    (tmp_path / "empty").mkdir()
    manifest = json.loads((undisturbed.results / "dataset/manifest.json").read_text())

    def answer(path):
        return 503 if path in down else 200, {}, (undisturbed.folder / f"photos{path}").read_bytes()

    with serve(answer) as url:
        for face in manifest["faces"]:
            face["source"] = f"{url}/{face['photo']}"
        (tmp_path / "set.json").write_text(json.dumps(manifest))
        assert "did not download, such as 1.png" in project.quick_run("dataset", fails=True)
        assert "2 of 3 candidates kept" in project.quick_run("dataset")
        down.clear()
        assert "3 of 3 candidates kept" in project.quick_run("dataset")
