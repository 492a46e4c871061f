"""All tasks' scores in `metrics.csv`, and what they came from in `provenance.json`."""

import json
from collections import Counter
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from stylemend import __version__
from stylemend.files import digest
from stylemend.logs import log
from stylemend.pipeline.job import Job, plain
from stylemend.pipeline.restore import read_runs
from stylemend.pipeline.score import ScoreTask, TaskScores
from stylemend.pipeline.truth import MakeTruth
from stylemend.store.entries import Index, Made
from stylemend.text.spreadsheets import to_csv

PROVENANCE_FORMAT = 1
COLUMNS = ["method", "task", "phase", "image", "metric", "value"]
HOW = ("settings", "software", "hardware")
LIBRARIES = ("numpy", "pillow", "snakemake", "torch")


@dataclass
class GatherMetrics(Job[Index]):
    shards: int
    rule, stage, index = "gather_metrics", "metrics", "scores/summary/index.json"

    def settings(self) -> dict[str, Any]:
        shown = ("prior", "resolution", "seed", "metrics", "pfid", "variants")
        return {key: getattr(self.config, key) for key in shown} | {
            "tasks": list(self.study.tasks),
            "methods": self.study.rows,
            "in_training_data": self.study.in_training_data,
        }

    def work(self) -> Index:
        scored = {t: self.read(ScoreTask(self.study, t, self.shards)) for t in self.study.tasks}
        scores = [score for each in scored.values() for score in each.scores]
        for reason, count in Counter(score.why for score in scores if score.why).items():
            log.warning("%d scores are missing: %s", count, reason)
        # A score that could not be computed keeps its line, with an empty value.
        files = {"../../metrics.csv": to_csv(COLUMNS, map(vars, scores))}
        files["../../provenance.json"] = json.dumps(self._provenance(scored), indent=1).encode()
        return self.publish("scores/summary", Made(files))

    def _provenance(self, scored: dict[str, TaskScores]) -> dict[str, Any]:
        """Each image's `record.json` has the same for that image alone."""
        runs: dict[str, dict[str, Any]] = {}
        for task in self.study.tasks:
            for run, index in read_runs(self, task, self.shards).items():
                for entry in index.entries.values():
                    way = {key: entry.info[key] for key in HOW if key in entry.info}
                    way["code"] = entry.code
                    ways = runs.setdefault(run, {})
                    ways.setdefault(digest(way), way | {"images": 0})["images"] += 1
        truth = self.read(MakeTruth(self.study)).entries
        return {
            "format": PROVENANCE_FORMAT,
            **plain(self.settings()),
            "software": {"stylemend": __version__, **{name: version(name) for name in LIBRARIES}},
            "ground_truth": {name: entry.hashes["truth.png"] for name, entry in truth.items()},
            "metric_weights": {k: v for each in scored.values() for k, v in each.weights.items()},
            "chosen": {task: each.chosen for task, each in scored.items()},
            "runs": {run: list(ways.values()) for run, ways in runs.items()},
        }
