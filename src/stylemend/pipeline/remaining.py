"""How much of a study is still to be restored, as far as can be told before any job has run."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from stylemend.config.study import Run
from stylemend.files import read_json
from stylemend.pipeline.align import FACES
from stylemend.pipeline.collect import CollectPhotos
from stylemend.pipeline.job import plain
from stylemend.pipeline.plan import Plan
from stylemend.pipeline.restore import RestoreImages
from stylemend.pipeline.select import SelectFaces
from stylemend.pipeline.truth import MakeTruth
from stylemend.restoration.methods import Predictions
from stylemend.store.entries import FORMAT, Entry

BYTES_PER_PIXEL = 1.7  # of a face as a PNG
BYTES_PER_FLICKR_PHOTO = 6e6  # a guess: its original, and its faces at 1024 px


@dataclass(frozen=True)
class Work:
    run: Run
    task: str
    images: int
    bytes: float


def set_size(plan: Plan) -> int:
    """The plan's guess, until the faces have been selected."""
    selecting = SelectFaces(plan.study)
    if selecting.why_due() is None and CollectPhotos(plan.study).why_due() is None:
        return len(selecting.result().faces)
    return plan.images


def remaining(plan: Plan) -> list[Work]:
    study, images, work = plan.study, set_size(plan), []
    picture, same_size = BYTES_PER_PIXEL * plan.config.resolution**2, _has_this_resolution(plan)
    for run in study.runs.values():
        for task in () if isinstance(run.method, Predictions) else run.tasks:
            job = RestoreImages(study, run.name, task, 0, plan.shards)
            if (left := images - (_done(job) if same_size else 0)) > 0:
                work.append(Work(run, task, left, left * run.method.pictures * picture))
    return work


def new_photos(plan: Plan) -> int:
    return max(0, plan.photos - len(list(plan.config.results.glob(f"{FACES}/*"))))


def dataset_bytes(plan: Plan) -> float:
    """Of the photos, faces and targets that are not there yet."""
    study, folder = plan.study, plan.config.results
    per_photo = BYTES_PER_FLICKR_PHOTO if plan.config.dataset.source == "flickr" else 2e6
    new_tasks = sum(not (folder / "targets" / task).exists() for task in study.tasks)
    targets = new_tasks * set_size(plan) * BYTES_PER_PIXEL * plan.config.resolution**2
    return new_photos(plan) * per_photo + targets


def _has_this_resolution(plan: Plan) -> bool:
    with suppress(FileNotFoundError, ValueError, KeyError):
        index = read_json(MakeTruth(plan.study).index_file, FORMAT)
        return (
            index["settings" if index["format"] > 1 else "info"]["resolution"]
            == plan.config.resolution
        )
    return False


def _done(job: RestoreImages) -> int:
    """Entries whose records name the job's settings, prior and code."""
    wanted = {k: v for k, v in plain(job.settings()).items() if k not in ("files", "shards")}
    priors = (None, Path(job.config.prior).name)
    return sum(
        entry.info.get("prior") in priors
        and entry.code == job.code
        and all(entry.info["settings"].get(key) == value for key, value in wanted.items())
        for entry in filter(None, map(Entry.read, job.index_file.parent.glob("*/")))
    )
