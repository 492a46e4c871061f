"""Whatever happened to a study before, a run ends with the scores of a fresh one.

STYLEMEND_HISTORIES=30 runs the long version.
"""

import os
import random
import shutil

import pytest
import quick_runs
from project import Project

HISTORIES = int(os.environ.get("STYLEMEND_HISTORIES", "3"))
METHOD = """
from pathlib import Path
from level import LEVEL

def restore(problem, ckpt):
    return problem.target * float(Path(ckpt).read_text()) + LEVEL
"""
SETTINGS = {
    "seed": [0, 1],
    "resolution": [32, 64],
    "steps": [1, 2],
    "tasks": [["NP"], ["uncropping"], ["NP", "uncropping"]],
    "methods": [["robust", "mine"], ["mine"]],
    "metrics": [["psnr"], ["fidelity", "l1"]],
    "images_per_job": [2, 100],
}


class History:
    """Each method that starts with `change` is one thing that a user, or bad luck, can do."""

    def __init__(self, folder, seed):
        self.rng, self.theirs, self.dropped = random.Random(seed), {}, ""
        mine = {"mine": {"entry": "mine.py:restore", "settings": {"ckpt": "best.pt"}}}
        settings = {key: values[0] for key, values in SETTINGS.items()}
        self.project = Project(folder, 3, batch_size=1, custom_methods=mine, **settings)
        for name, content in {"mine.py": METHOD, "level.py": "LEVEL = 0", "best.pt": "1"}.items():
            (folder / name).write_text(content)

    def change(self):
        self.rng.choice([getattr(self, n) for n in dir(self) if n.startswith("change_")])()

    def change_a_setting(self):
        key = self.rng.choice(list(SETTINGS))
        others = [value for value in SETTINGS[key] if value != self.project.config[key]]
        self.project.config[key] = self.rng.choice(others)

    change_another_setting = change_a_setting

    def change_the_method(self):
        name, start = self.rng.choice([("best.pt", ""), ("level.py", "LEVEL = ")])
        (self.project.folder / name).write_text(f"{start}0.{self.rng.randrange(3)}")

    def change_a_photo(self):
        self.project.add_photo(f"{self.rng.randrange(4)}.png", self.rng.randrange(9))

    def change_by_removing_a_photo(self):
        (self.project.folder / f"photos/{self.rng.randrange(2, 4)}.png").unlink(missing_ok=True)

    def change_the_review(self):
        self.dropped = self.rng.choice(["", "1.png,drop"])
        (self.project.results / "dataset/review.csv").write_text(f"file,decision\n{self.dropped}")

    def change_places(self):
        before, name = self.project.results, f"results-{self.rng.random()}"
        copy = self.rng.choice([shutil.copy, shutil.copy2])
        shutil.copytree(before, self.project.folder / name, copy_function=copy)
        shutil.rmtree(
            self.rng.choice([before, self.project.folder / ".snakemake"]), ignore_errors=True
        )
        self.project.config["results"] = name

    def change_by_losing_files(self):
        files = sorted(
            path for path in self.project.files() if path.name not in ("review.csv", "mine.txt")
        )
        for path in self.rng.sample(files, 8):
            self.rng.choice([path.unlink, lambda path=path: path.write_bytes(b"")])()

    def change_by_adding_a_note(self):
        places = sorted({path.parent for path in self.project.files()})
        visible = [p for p in places if "/." not in f"/{p.relative_to(self.project.results)}"]
        for place in self.rng.sample(visible, 5):
            name = (place / "mine.txt").relative_to(self.project.results)
            self.theirs[name] = str(self.rng.random())
            (place / "mine.txt").write_text(self.theirs[name])

    def change_by_pruning(self):
        self.project.quick_run("prune")

    def change_by_a_killed_run(self):
        self.change_a_setting()
        quick_runs.run(
            self.project.folder, self.project.config, kill_after=self.rng.randrange(1, 90)
        )

    def check(self):
        project, scores = self.project, self.project.scores()
        assert {name: (project.results / name).read_text() for name in self.theirs} == self.theirs
        assert "due" not in project.quick_run()
        (project.folder / "review.csv").write_text(f"file,decision\n{self.dropped}")
        project.config["dataset"]["review"], project.config["results"] = "review.csv", "fresh"
        project.quick_run("metrics")
        assert scores.equals(project.scores())


@pytest.mark.parametrize("seed", range(HISTORIES))
def test_any_history_ends_with_fresh_scores_and_the_users_files(tmp_path, weights, seed):
    history = History(tmp_path, seed)
    history.project.quick_run()
    for last in (False, False, True):
        for _ in range(5):
            history.change()
        # Snakemake itself has the last word in every third history.
        (history.project.run if last and seed % 3 == 0 else history.project.quick_run)()
    history.check()
