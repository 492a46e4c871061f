"""All tasks' scores in `metrics.csv`, and what they came from in `provenance.json`."""

from collections import Counter
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from stylemend import __version__
from stylemend.logs import log
from stylemend.report.pictures import read_runs
from stylemend.store.entries import Index, digest, write_json
from stylemend.text.spreadsheets import write_csv

COLUMNS = ["method", "task", "phase", "image", "metric", "value"]
HOW = ("settings", "software", "hardware")
LIBRARIES = ("numpy", "pillow", "snakemake", "torch")


def read_rows(scores: Iterable[Index]) -> list[dict[str, Any]]:
    return [{**row, "task": each.info["task"]} for each in scores for row in each.info["rows"]]


def write_metrics(path: Path, scores: list[Index]) -> None:
    """A score that could not be computed keeps its row, with an empty value."""
    rows = read_rows(scores)
    write_csv(path, COLUMNS, rows)
    for reason, count in Counter(row["why"] for row in rows if "why" in row).items():
        log.warning("%d scores are missing: %s", count, reason)


def write_provenance(
    path: Path, settings: Mapping[str, Any], truth: Index, scores: list[Index], restored: list[str]
) -> None:
    """Each image's `record.json` has the same for that image alone."""
    runs: dict[str, dict[str, Any]] = {}
    for task in settings["tasks"]:
        for run, index in read_runs(restored, task).items():
            for entry in index.entries.values():
                way: dict[str, Any] = {key: entry.info[key] for key in HOW if key in entry.info}
                ways = runs.setdefault(run, {})
                ways.setdefault(digest(way), way | {"images": 0})["images"] += 1
    content = {
        **settings,
        "software": {"stylemend": __version__, **{name: version(name) for name in LIBRARIES}},
        "ground_truth": {name: entry.hashes["truth.png"] for name, entry in truth.entries.items()},
        "metric_weights": {k: v for each in scores for k, v in each.info["weights"].items()},
        "chosen": {each.info["task"]: each.info["chosen"] for each in scores},
        "runs": {run: list(ways.values()) for run, ways in runs.items()},
    }
    write_json(path, content)
