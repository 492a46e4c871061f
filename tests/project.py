"""A miniature benchmark in a folder of its own, driven through real Snakemake."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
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
    "metrics": ["accuracy", "fidelity"],
    "dataset": {"source": "folder", "path": "photos", "aligned": True},
}
SNAKEMAKE = [sys.executable, "-m", "snakemake", "--snakefile", str(ROOT / "Snakefile")]


class Project:
    def __init__(self, folder, images=2, **config):
        self.folder, self.results = Path(folder), Path(folder) / "results"
        self.config, self.environment = MINIATURE | config, {}
        if not (self.folder / "photos").exists():
            (self.folder / "photos").mkdir(parents=True)
            shutil.copy(TINY, self.folder / "prior.pkl")
            for number in range(images):
                self.add_photo(f"{number}.png", number)

    def add_photo(self, name, number):
        (self.folder / "photos" / name).write_bytes(encode(portrait(64, 5 * number)))

    def copy(self, folder):
        shutil.copytree(self.folder, folder, dirs_exist_ok=True)
        return Project(folder, **self.config)

    def start(self, *arguments, command=SNAKEMAKE, output=subprocess.PIPE):
        (self.folder / "config.yaml").write_text(yaml.safe_dump(self.config))
        cores = [] if "--profile" in arguments else ["--cores", "8"]
        return subprocess.Popen(
            [*map(str, command), *map(str, arguments), *cores],
            cwd=self.folder,
            env={**os.environ, "FLICKR_API_KEY": "", **self.environment},
            stdout=output,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def run(self, *arguments, fails=False, **options):
        process = self.start(*arguments, **options)
        output = process.communicate(timeout=900)[0]
        assert (process.returncode != 0) == fails, output[-6000:]
        return output

    def stamps(self):
        records = self.results.rglob("record.json")
        return {str(r.parent.relative_to(self.results)): r.stat().st_mtime_ns for r in records}

    def recomputed(self, *arguments):
        """Run, and list the entries that were made or made again."""
        before = self.stamps()
        self.run(*arguments)
        return sorted(name for name, stamp in self.stamps().items() if before.get(name) != stamp)

    def scores(self):
        return pd.read_csv(self.results / "metrics.csv")
