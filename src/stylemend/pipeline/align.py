"""The `align` stage: every face of every photo, aligned and measured, photos in parallel."""

import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from stylemend.errors import InputError
from stylemend.images import encode, resize
from stylemend.logs import log, tracked
from stylemend.pipeline import format1
from stylemend.pipeline.collect import CollectPhotos
from stylemend.pipeline.job import Job
from stylemend.pipeline.weights import hashes_of
from stylemend.store.entries import Index, Made, Recipe

FACES = "dataset/faces"
THUMBNAIL_SIDE = 192
# Each with its weights.
DETECTORS = {"dlib": ["landmarks"], "facexlib": ["retinaface", "face-parser", "landmarks"]}


@dataclass
class AlignFaces(Job[Index]):
    rule, stage, index = "align_faces", "align", "dataset/faces.json"

    @property
    def detector(self) -> str:
        dataset = self.config.dataset
        if dataset.source == "manifest":
            return "manifest"
        return "none" if dataset.aligned else dataset.detector

    def weights(self) -> list[str]:
        return DETECTORS.get(self.detector, [])

    def settings(self) -> dict[str, Any]:
        return {"detector": self.detector, "nudity_detector": self.config.dataset.nudity_detector}

    def upgrade_note(self) -> str:
        if self.detector != "facexlib":
            return super().upgrade_note()
        return (
            "Faces that facexlib finds are now aligned by dlib's landmarks, so this set will be "
            "aligned and restored again. To keep it as it is, stop now and see CHANGELOG.md."
        )

    def work(self) -> Index:
        self.photos = self.read(CollectPhotos(self.study)).photos
        weights, nudity = hashes_of(self, self.weights()), self.config.dataset.nudity_detector
        wanted = {
            name: Recipe(
                self.settings() | {"weights": weights, "photo": photo.sha256, "given": photo.faces},
                self.code,
                format1.faces(self.detector, nudity, weights, photo.sha256, photo.faces),
            )
            for name, photo in self.photos.items()
        }
        return self.store(FACES).obtain(wanted, self._align)

    def _align(self, names: list[str]) -> Iterator[tuple[str, Made | str]]:
        log.info("%d of %d photos to align", len(names), len(self.photos))
        source, nudity = CollectPhotos(self.study), self.config.dataset.nudity_detector
        paths = [source.path_of(name, self.photos[name]) for name in names]
        given = [{f["name"]: f["landmarks"] for f in self.photos[name].faces} for name in names]
        align = partial(_align_photo, self.detector, nudity, self.weights_folder)
        pool = ProcessPoolExecutor(self.threads, get_context("spawn"), _use_one_core)
        self.held.callback(pool.shutdown, cancel_futures=True)
        results = tracked(pool.map(align, names, paths, given), len(names), "aligning")
        for name, result in zip(names, results, strict=True):
            if isinstance(result, str):
                log.warning("%s is %s", name, result)
            yield name, result


def _use_one_core() -> None:
    import cv2

    cv2.setNumThreads(1)
    # For torch and libvips, which are imported later.
    os.environ["OMP_NUM_THREADS"] = os.environ["VIPS_CONCURRENCY"] = "1"


def _align_photo(
    kind: str, check_nudity: bool, weights: Path, name: str, path: Path, given: dict[str, Any]
) -> Made | str:
    """The photo's faces, or why it has none. A detector that does not load fails the job."""
    from stylemend.decoding import read_photo
    from stylemend.faces import crops, detect

    detector = detect.load_detector(kind, weights) if kind in DETECTORS else None
    if check_nudity:
        detect.load_nudity_detector()
    try:
        image = read_photo(path)
        wanted = given or crops.landmarks_by_name(name, image, detector)
        nudity = detect.nudity(image) if check_nudity and wanted else None
        files, faces = {}, []
        for number, (face_name, landmarks) in enumerate(wanted.items(), 1):
            crop, face = crops.crop_face(image, landmarks, detector)
            face["measurements"]["nudity"] = nudity
            faces.append({"name": face_name, "number": number, **face})
            files[f"{number}.png"] = encode(crop)
            files[f"{number}.jpg"] = encode(resize(crop, THUMBNAIL_SIDE), "JPEG", quality=90)
    except InputError as error:
        return f"unreadable: {error}"
    return Made(files, {"faces": faces})
