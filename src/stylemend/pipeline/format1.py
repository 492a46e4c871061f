"""Results of release 0.1.0: the keys that it gave its entries, and the files that it wrote."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from stylemend import plugins
from stylemend.config.study import Run, Study
from stylemend.degradations.tasks import Task
from stylemend.files import digest, file_digest, read_json
from stylemend.restoration.methods import Custom, Robust
from stylemend.store.entries import RECORD, Entry, Former
from stylemend.store.folders import write_record


def faces(
    detector: str, nudity: bool, weights: Mapping[str, str], photo: str, given: Any
) -> Former:
    settings = {"detector": detector, "nudity_detector": nudity, "weights": weights, "version": 1}
    return Former(digest(settings, photo, given))


def truth(resolution: int, pixels: str) -> Former:
    return Former(digest({"resolution": resolution, "version": 1}, pixels))


def target(
    study: Study, task: Task, name: str, truth: Mapping[str, str], files: Iterable[Path] = ()
) -> Former:
    custom = study.config.custom_tasks.get(task.name)
    version = file_digest(plugins.source_file(custom.entry)) if custom and custom.entry else 1
    settings = {"task": task.name, "stages": task.plain(), "seed": study.config.seed}
    return Former(digest(settings | {"version": version}, name, truth), _last_edit(files))


def restoration(
    study: Study,
    run: Run,
    made: Mapping[str, Any],
    task: Task,
    name: str,
    source: Entry,
    files: Iterable[Path],
) -> Former | None:
    """`made` has the method's `settings` and `weights` as they are recorded now."""
    if "repeat" in made or "revision" in made:
        return None
    config, settings = study.config, made["settings"]
    version: int | str = 1
    if isinstance(run.method, Custom):
        version = file_digest(plugins.source_file(run.method.function))
    elif isinstance(run.method, Robust):
        settings = {key: settings[key] for key in ("steps", "rates", *config.changes_in(run.row))}
    how = {key: made[key] for key in ("entry", "seed", "precision", "weights")}
    how |= {"settings": settings, "version": version}
    target_key = target(study, task, name, source.info["truth"]).key
    return Former(digest(how, config.resolution, target_key, source.hashes), _last_edit(files))


def prediction(sha256: str, resolution: int) -> Former:
    return Former(digest(sha256, resolution))


def _last_edit(files: Iterable[Path]) -> float:
    return max((file.stat().st_mtime for file in files), default=0)


def record_pages(results: Path) -> None:
    """Give the files for people a record, unless they were edited after their job ended."""
    report = [results / "report/index.html"]
    with suppress(FileNotFoundError, ValueError):
        report += [results / file for file in read_json(results / ".report.json", 1)["watch"]]
    lists = [results / "dataset" / file for file in ("audit.csv", "manifest.json", "credits.html")]
    sheet = [results / "dataset/review/index.html", *results.glob("dataset/review/[0-9]*.html")]
    summary = [results / "metrics.csv", results / "provenance.json"]
    for folder, written_last, files in (
        ("dataset/review", "dataset/selection.json", lists + sheet),
        ("scores/summary", "provenance.json", summary),
        ("report", ".report.json", report),
    ):
        place, last = results / folder, results / written_last
        if last.exists() and not (place / RECORD).exists():
            ended = last.stat().st_mtime + 2
            ours = [file for file in files if file.exists() and file.stat().st_mtime <= ended]
            hashes = {os.path.relpath(file, place): file_digest(file) for file in ours}
            write_record(Entry(place, "", hashes, {}), dated_like=last)
