"""A miniature benchmark in a folder of its own, driven through real Snakemake."""

import os
import shutil
import subprocess
import sys
from copy import deepcopy
from pathlib import Path

import pandas as pd
import quick_runs
import yaml
from helpers import ROOT, TINY, portrait

from stylemend.images import encode

MINIATURE = {
    "prior": "prior.pkl",
    "resolution": 64,
    "device": "cpu",
    "tasks": ["NP"],
    "methods": ["robust"],
    "steps": 2,
    "rates": [0.3, 0.075, 0.015],  # longer steps would magnify rounding between thread counts
    "metrics": ["accuracy", "fidelity"],
    "dataset": {"source": "folder", "path": "photos", "aligned": True},
}
SNAKEMAKE = [sys.executable, "-m", "snakemake", "--snakefile", str(ROOT / "Snakefile")]


class Project:
    without_cores = False

    def __init__(self, folder, images=2, **config):
        self.folder = Path(folder)
        self.config, self.environment = deepcopy(MINIATURE) | config, {}
        if not (self.folder / "photos").exists():
            (self.folder / "photos").mkdir(parents=True)
            shutil.copy(TINY, self.folder / "prior.pkl")
            for number in range(images):
                self.add_photo(f"{number}.png", number)

    @property
    def results(self):
        return self.folder / self.config.get("results", "results")

    def add_photo(self, name, number):
        (self.folder / "photos" / name).write_bytes(encode(portrait(64, 5 * number)))

    def copy(self, folder):
        shutil.copytree(self.folder, folder, dirs_exist_ok=True)
        return Project(folder, **deepcopy(self.config))

    def start(self, *arguments, command=SNAKEMAKE, output=subprocess.PIPE):
        (self.folder / "config.yaml").write_text(
            self.config if isinstance(self.config, str) else yaml.safe_dump(self.config)
        )
        cores = [] if "--profile" in arguments or self.without_cores else ["--cores", "8"]
        return subprocess.Popen(
            [*map(str, command), *map(str, arguments), *cores],
            cwd=self.folder,
            env={**os.environ, "FLICKR_API_KEY": "", **self.environment},
            stdout=output,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            start_new_session=True,
        )

    def run(self, *arguments, fails=False, **options):
        process = self.start(*arguments, **options)
        output = process.communicate(timeout=900)[0]
        assert (process.returncode != 0) == fails, output[-6000:]
        return output

    def quick_run(self, stage="report", fails=False, **options):
        code, self.output = quick_runs.run(self.folder, self.config, stage, **options)
        assert (code != 0) == fails, self.output[-6000:]
        return self.output

    def stamps(self):
        """When each image's entry was made."""
        places = ("dataset/[pfi]*/*", "targets/*/*", "restored/*/*/*")
        records = (r for place in places for r in self.results.glob(f"{place}/record.json"))
        return {str(r.parent.relative_to(self.results)): r.stat().st_mtime_ns for r in records}

    def recomputed(self, *arguments, quick=False, **options):
        """Run, and list the entries that were made or made again."""
        aside = self.results.glob("superseded/**/record.json")
        before = {*self.stamps().items()}
        before |= {
            (str(r.parents[1].relative_to(self.results / "superseded")), r.stat().st_mtime_ns)
            for r in aside
        }
        self.output = (self.quick_run if quick else self.run)(*arguments, **options)
        return sorted(name for name, stamp in self.stamps().items() if (name, stamp) not in before)

    def scores(self):
        return pd.read_csv(self.results / "metrics.csv")

    def files(self):
        """Every file of the results, with its content and date."""
        paths = filter(Path.is_file, self.results.rglob("*"))
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}
