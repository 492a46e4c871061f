"""How much of a study is still to be restored, as far as can be told before any job has run."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from stylemend.config.study import Run, Study
from stylemend.pipeline.align import FACES
from stylemend.pipeline.collect import CollectPhotos
from stylemend.pipeline.degrade import MakeTargets
from stylemend.pipeline.job import Job, plain, unchanged
from stylemend.pipeline.plan import Plan
from stylemend.pipeline.restore import RestoreImages
from stylemend.pipeline.select import SelectFaces
from stylemend.pipeline.truth import MakeTruth
from stylemend.pipeline.weights import FetchPrior, FetchWeights
from stylemend.restoration.methods import Predictions
from stylemend.store.entries import RECORD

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
    picture, faces = BYTES_PER_PIXEL * plan.config.resolution**2, _unchanged_faces(study)
    has_changed = cache(lambda kind, *fields: _has_changed(kind(study, *fields)))
    for run in study.runs.values():
        weights = [(FetchPrior if n == "prior" else FetchWeights, n) for n in run.method.weights()]
        for task in () if isinstance(run.method, Predictions) else run.tasks:
            job = RestoreImages(study, run.name, task, 0, plan.shards)
            if faces is None:  # the last run left no list to go by, so trust what is there
                done = len(list(job.index_file.parent.glob(f"*/{RECORD}")))
            elif any(has_changed(*key) for key in ((MakeTruth,), (MakeTargets, task), *weights)):
                done = 0
            else:
                recipes, store = job.recipes(), job.pictures()
                done = sum(store.holds(name, recipes[name]) for name in faces & set(recipes))
            if images > done:
                left = images - done
                work.append(Work(run, task, left, left * run.method.pictures * picture))
    return work


def new_photos(plan: Plan) -> int:
    return max(0, plan.photos - len(list(plan.config.results.glob(f"{FACES}/*"))))


def new_tasks(plan: Plan) -> int:
    return sum(not (plan.config.results / "targets" / task).exists() for task in plan.study.tasks)


def dataset_bytes(plan: Plan) -> float:
    """Of the photos, faces and targets that are not there yet."""
    per_photo = BYTES_PER_FLICKR_PHOTO if plan.config.dataset.source == "flickr" else 2e6
    targets = new_tasks(plan) * set_size(plan) * BYTES_PER_PIXEL * plan.config.resolution**2
    return new_photos(plan) * per_photo + targets


def _has_changed(job: Job[Any]) -> bool:
    if isinstance(job, FetchWeights):
        return job.why_due() is not None
    return job.last_index().get("settings") != plain(job.settings())


def _unchanged_faces(study: Study) -> set[str] | None:
    """Those of the last run's set whose photos are still the same."""
    collecting, selecting = CollectPhotos(study), SelectFaces(study)
    if not (last := collecting.last_index()) or not selecting.last_index():
        return None
    if any(
        last["settings"][key] != plain(collecting.settings())[key] for key in ("source", "path")
    ):
        return set()
    changed = {
        Path(file) for file, was in last["sources"].items() if not unchanged(Path(file), was)
    }
    photos = collecting.result().photos
    same = {
        name for name, photo in photos.items() if collecting.path_of(name, photo) not in changed
    }
    return {name for name, face in selecting.result().faces.items() if face.photo in same}
