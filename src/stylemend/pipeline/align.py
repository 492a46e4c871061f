"""The `align` stage: every face of every photo, aligned and measured, photos in parallel."""

import hashlib
import os
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from stylemend.dataset.sources import Photo, photos_of
from stylemend.errors import InputError
from stylemend.faces import align
from stylemend.faces import detect as faces
from stylemend.faces import measure as measurements
from stylemend.images import encode, read_image, resize
from stylemend.logs import Progress, log
from stylemend.store.entries import Entry, Index, Store, digest

THUMBNAIL_SIDE = 192


def align_photos(
    collected: Index, settings: Mapping[str, Any], weights: Path, folder: Path, workers: int
) -> Index:
    photos, store = photos_of(collected), Store(folder)
    index = Index(failures=dict(collected.failures))
    keys = {name: digest(settings, photo.sha256, photo.faces) for name, photo in photos.items()}
    index.entries = {name: e for name, key in keys.items() if (e := store.get(name, key))}
    pending = [(name, keys[name], photos[name]) for name in photos if name not in index.entries]
    log.info("%d of %d photos to align", len(pending), len(photos))
    if pending and settings["detector"] in ("dlib", "facexlib"):
        faces.load_detector(settings["detector"], weights)  # so that a fault shows once, and early
        faces.load_detector.cache_clear()
    if pending and settings["nudity_detector"]:
        faces.load_nudity_detector()
    progress = Progress(len(pending))
    with ProcessPoolExecutor(workers, get_context("spawn"), _use_one_core) as pool:
        results = pool.map(partial(_align_photo, settings, weights, store), pending)
        for done, ((name, _, _), result) in enumerate(zip(pending, results, strict=True)):
            if isinstance(result, str):
                index.failures[name] = result
                log.warning("%s is %s", name, result)
            else:
                index.entries[name] = result
            progress.update(done + 1, "aligning")
    return index


def _use_one_core() -> None:
    cv2.setNumThreads(1)
    os.environ["OMP_NUM_THREADS"] = "1"  # for torch, which only facexlib imports, and later


def _align_photo(
    settings: Mapping[str, Any], weights: Path, store: Store, job: tuple[str, str, Photo]
) -> Entry | str:
    """The photo's entry, or why it has none."""
    name, key, photo = job
    detector = None
    if settings["detector"] in ("dlib", "facexlib"):
        detector = faces.load_detector(settings["detector"], weights)
    try:
        image = read_image(Path(photo.path))
        wanted = _faces_to_align(name, photo, image, detector)
        nudity = faces.nudity(image) if settings["nudity_detector"] and wanted else None
        files, found = {}, []
        for number, (face_name, landmarks) in enumerate(wanted.items(), 1):
            crop, measured = _crop_and_measure(image, landmarks, detector)
            files[f"{number}.png"] = encode(crop)
            files[f"{number}.jpg"] = encode(resize(crop, THUMBNAIL_SIDE), "JPEG", quality=90)
            face = {
                "name": face_name,
                "number": number,
                "landmarks": landmarks,
                "pixels": hashlib.sha256(crop.tobytes()).hexdigest(),
                "measurements": measured | {"nudity": nudity},
            }
            found.append(face | measurements.describe(crop))
    except InputError as error:
        return f"unreadable: {error}"
    return store.put(name, key, files, faces=found)


def _faces_to_align(
    name: str, photo: Photo, image: np.ndarray, detector: faces.Detector | None
) -> dict[str, Any]:
    """Landmarks by face name. The largest face has the photo's name, the next `name#2`."""
    if photo.faces:
        return {face["name"]: face["landmarks"] for face in photo.faces}
    if detector is None:
        return {name: None}
    return {
        name if number == 1 else f"{name}#{number}": landmarks.round(2).tolist()
        for number, landmarks in enumerate(detector.find(image), 1)
    }


def _crop_and_measure(
    image: np.ndarray, landmarks: Any, detector: faces.Detector | None
) -> tuple[np.ndarray, measurements.Measurements]:
    height, width = image.shape[:2]
    if landmarks is None:
        if height != width:
            raise InputError(f"an aligned image must be square, and this is {width}x{height} px")
        crop, points = image, align.TYPICAL_LANDMARKS * width
        quad = align.whole_quad(width)
    else:
        points = np.array(landmarks)
        in_photo = ((points > -width) & (points < 2 * max(height, width))).all()
        if not in_photo or not align.quad_side(quad := align.face_quad(points)) > 4:
            raise InputError("its landmarks outline no face in the photo")
        crop = align.align(image, quad)
    classes = detector.parse(crop) if detector else None
    return crop, measurements.measure(image, quad, points, crop, classes)
