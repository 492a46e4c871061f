"""The `prune` stage: delete what was superseded, and the pictures of photos that left the set."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from stylemend.config.study import Study
from stylemend.files import folder_name
from stylemend.logs import log
from stylemend.pipeline.align import FACES
from stylemend.pipeline.collect import DOWNLOADS, CollectPhotos
from stylemend.pipeline.job import plain
from stylemend.pipeline.results import ASIDE
from stylemend.pipeline.select import SelectFaces
from stylemend.pipeline.truth import IMAGES
from stylemend.store.entries import RECORD, Entry
from stylemend.store.folders import delete


def prunable(study: Study) -> Iterator[Path]:
    """Entries' folders. Methods and tasks that this config leaves out may be another config's."""
    results = study.config.results
    yield from (record.parent for record in (results / ASIDE).rglob(RECORD))
    try:
        collected, selection = CollectPhotos(study).result(), SelectFaces(study).result()
    except FileNotFoundError, ValueError, KeyError:
        return
    if not selection.problem:
        yield from _others(results, [DOWNLOADS, FACES], [*collected.photos, *collected.failures])
        faces = [*selection.faces, *selection.unusable]
        yield from _others(results, [IMAGES, "targets/*", "restored/*/*"], faces)


def _others(results: Path, stores: list[str], names: Iterable[str]) -> Iterator[Path]:
    wanted = set(map(folder_name, names))
    for store in stores:
        folders = (path for path in results.glob(f"{store}/*") if path.name not in wanted)
        yield from (folder for folder in folders if (folder / RECORD).exists())


def has_the_last_runs_dataset(study: Study) -> bool:
    """If not, the user has most likely left a setting out, and the set must stay as it is."""
    job = SelectFaces(study)
    return job.last_index().get("settings", {}).get("dataset") == plain(job.settings())["dataset"]


def prune(study: Study) -> None:
    entries = list(filter(None, map(Entry.read, list(prunable(study)))))
    freed = sum(f.path.stat().st_size for e in entries for f in e.files() if f.path.exists())
    for entry in entries:
        delete(entry)
        with suppress(OSError):
            for folder in entry.folder.parents:
                if folder.is_relative_to(study.config.results / ASIDE):
                    folder.rmdir()
    log.info("Deleted %d results, %.1f MB.", len(entries), freed / 1e6)
