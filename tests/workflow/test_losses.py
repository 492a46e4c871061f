"""Nothing of the user's is replaced or deleted, and no result of ours until it is pruned."""

import os

import pandas as pd
import pytest
from project import Project

from stylemend.config.study import Study
from stylemend.errors import InputError
from stylemend.pipeline.plan import Plan
from stylemend.store.listing import list_photos


def write(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("mine")


def test_the_users_files_survive_among_ours(tmp_path, weights):
    project = Project(tmp_path, results=".")
    before = ["report/thesis.tex", "dataset/faces/anna.txt", "report/tables/accuracy.csv"]
    after = ["report/notes.txt", "report/figures/mine.svg", "dataset/review/decisions.csv"]
    after += ["restored/robust/NP/0.png/notes.txt", "dataset/audit.csv", "report/index.html"]
    write(tmp_path, before)
    project.quick_run()
    write(tmp_path, after)
    (tmp_path / "photos" / "0.png").unlink()
    project.run("--config", "steps=1")
    assert (
        "dataset/audit.csv is not as stylemend wrote it"
        in (tmp_path / "logs/select.log").read_text()
    )
    project.quick_run("prune")
    for name in before + after:
        path = tmp_path / name
        is_our_name = path.stem in ("accuracy", "audit", "index")
        assert (
            path.with_stem(f"{path.stem}.kept-1") if is_our_name else path
        ).read_text() == "mine"
    assert len(pd.read_csv(tmp_path / "dataset/audit.csv")) == 1


def test_a_first_run_refuses_a_strangers_file_at_any_path_that_snakemake_would_clear(
    undisturbed, tmp_path
):
    ours = [path.relative_to(undisturbed.results) for path in undisturbed.files()]
    entries = {path.parent for path in ours if path.name == "record.json" and len(path.parts) > 2}
    spared = {
        "tables",
        "figures",
        "images",
        "review.csv",
        "NP.jsonl",
    }  # by the store, or by never writing
    cleared = [
        path
        for path in ours
        if path.parent not in entries
        and not spared & set(path.parts)
        and not any(part.startswith(".") for part in path.parts)
        and path.parts[:2] != ("logs", "weights")
    ]
    assert len(cleared) > 30
    for number, path in enumerate(cleared):
        write(tmp_path / str(number), [path])
        with pytest.raises(InputError, match="is not stylemend's"):
            Plan(Study.load({"results": tmp_path / str(number)}))


def test_prune_deletes_what_is_superseded_or_has_left_and_nothing_else(finished):
    finished.config["steps"] = 1
    finished.quick_run("restore")
    finished.config |= {"tasks": ["uncropping"], "methods": []}  # NP may be another config's
    (finished.folder / "photos" / "0.png").unlink()
    assert "on its own" in finished.run("prune", "report", fails=True)
    assert "Deleted 7 results" in finished.run("prune")
    assert not [*finished.results.rglob("0.png"), *finished.results.glob("superseded")]
    finished.config |= {"tasks": ["NP"], "methods": ["robust"]}
    assert finished.recomputed(quick=True) == []

    before = finished.stamps()
    del finished.config["dataset"]  # as when the user leaves out the --config of the last run
    assert "Deleted 0 results" in finished.run("prune") and finished.stamps() == before


def test_a_slip_in_the_review_stops_the_run_and_leaves_what_it_takes_to_mend_it(finished):
    (finished.results / "dataset" / "review.csv").write_text("file,decision\n1.pgn,drop")
    assert "names 1.pgn, which is not in audit.csv. Did you mean 1.png?" in finished.run(fails=True)
    for name in ("audit.csv", "manifest.json", "review/index.html"):
        assert "1.png" in (finished.results / "dataset" / name).read_text()


def test_a_reviewed_photo_may_leave(finished):
    (finished.results / "dataset" / "review.csv").write_text("file,decision\n1.png,drop")
    finished.quick_run("dataset")
    (finished.folder / "photos" / "1.png").unlink()
    for stage in ("dataset", "prune"):
        finished.quick_run(stage)
    finished.add_photo("3.png", 3)
    finished.quick_run()
    assert "not in this set: 1.png" in (finished.results / "report" / "index.html").read_text()
    del finished.config["dataset"]
    assert "2 of 2 candidates kept" in finished.quick_run("dataset")


@pytest.mark.parametrize("path", ["dataset", "."])
def test_our_own_pictures_are_never_taken_for_photos(tmp_path, weights, path):
    project = Project(tmp_path, images=3, results=".")
    (tmp_path / "photos").rename(tmp_path / "dataset")
    project.config["dataset"]["path"] = path
    for project.config["resolution"] in (64, 32):
        project.quick_run()
    assert len(list_photos(tmp_path)) == project.scores().image.nunique() == 3


def test_names_that_are_not_utf_8_reach_the_report_and_a_manifest(tmp_path, weights):
    name, project = os.fsdecode(b"caf\xe9"), Project(tmp_path, images=1)
    project.add_photo(f"{name}.png", 1)
    project.config["prior"] = (tmp_path / "prior.pkl").rename(tmp_path / f"{name}.pkl").name
    project.quick_run()
    assert r"caf\udce9.png" in (project.results / "report" / "index.html").read_text()
    assert set(project.scores().image) == {"0.png", r"caf\udce9.png"}
    dataset = {"source": "manifest", "path": "results/dataset/manifest.json", "photos": "photos"}
    project.config |= {"results": "again", "dataset": dataset}
    assert "2 of 2 candidates kept" in project.quick_run("dataset")


def test_snakemakes_backups_stay_inside_its_own_folder():
    assert Study.load({"results": "../../results"}).config.results.is_absolute()
