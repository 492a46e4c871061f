"""One photograph: find its faces, say what is wrong with each, and restore those that need it."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image

from stylemend.errors import InputError
from stylemend.faces.align import face_quad, whole_quad
from stylemend.faces.detect import Detector, load_detector
from stylemend.images import MAX_PIXELS
from stylemend.logs import log
from stylemend.photos import damage
from stylemend.photos.face import restore_face
from stylemend.photos.files import Photograph
from stylemend.photos.options import RESOLUTIONS, Options
from stylemend.priors import fetch_prior, load_prior
from stylemend.restoration.acceleration import choose_dtype
from stylemend.restoration.models import Models
from stylemend.weights import register

MIN_ALIGNED_SIDE = 16
MAX_FACE_SIDE = 6000  # in the output


@dataclass
class Restored:
    after: np.ndarray
    quads: list[np.ndarray]
    notes: list[str] = field(default_factory=list)  # one for each face


class Networks:
    """Those that a batch of photos shares, each fetched and loaded on first use."""

    def __init__(self, options: Options, device: torch.device) -> None:
        self.options, self.device = options, device
        self.folder, self.on_gpu = register.weights_folder(options.weights), device.type == "cuda"
        has_ffhq = (self.folder / register.REGISTER["ffhq"].file).exists()
        self.prior = str(
            options.prior or ("ffhq" if self.on_gpu and has_ffhq else "mobilestylegan")
        )
        self._models = lru_cache(2)(self._load)

    @cached_property
    def detector(self) -> Detector:
        register.fetch("landmarks", self.folder)
        return load_detector("dlib", self.folder)

    def for_face(self, side: float) -> Models:
        """At a working resolution near the face's that the device can afford."""
        affordable = [each for each in RESOLUTIONS if 256 <= each <= (1024 if self.on_gpu else 512)]
        near = next((each for each in affordable if each >= 0.85 * side), affordable[-1])
        return self._models(self.options.resolution or min(near, self._largest))

    @cached_property
    def _largest(self) -> int:
        return register.PRIORS.get(self.prior) or load_prior(self.prior).resolution

    def _load(self, resolution: int) -> Models:
        register.fetch("vgg16", self.folder)
        fetch_prior(self.prior, resolution, self.folder)
        dtype = choose_dtype("auto", self.device)
        return Models(self.prior, resolution, self.folder, self.device, dtype)


def restore_photograph(photo: Photograph, options: Options, networks: Networks) -> Restored:
    height, width = photo.pixels.shape[:2]
    if height * width * options.scale**2 > MAX_PIXELS:
        raise InputError(f"at that scale it would pass {MAX_PIXELS // 10**6} megapixels")
    if options.aligned:
        quads = [_ready_crop(width, height)]
    else:
        quads = _find_faces(photo.pixels, networks.detector)
    damages = [damage.estimate(photo, quad, options) for quad in quads]
    size = width * options.scale, height * options.scale
    canvas = np.array(Image.fromarray(photo.pixels).resize(size, Image.Resampling.LANCZOS))
    result = Restored(canvas, [quad * options.scale for quad in quads])
    for number, (quad, found) in enumerate(zip(quads, damages, strict=True), 1):
        if not (found.is_visible or options.scale > 1 or (options.colour and found.monochrome)):
            result.notes.append(f"{found}. Left as it is.")
            log.info("  face %d of %d: %s", number, len(quads), result.notes[-1])
            continue
        if found.size * options.scale > MAX_FACE_SIDE:
            raise InputError(f"a face would be larger than the limit of {MAX_FACE_SIDE} px")
        models = networks.for_face(found.size * options.scale)
        result.notes.append(
            f"{found}. Prior: {Path(networks.prior).name} at {models.resolution} px."
        )
        log.info("  face %d of %d: %s", number, len(quads), result.notes[-1])
        restore_face(result.after, photo, quad, found, models, options)
    return result


def _ready_crop(width: int, height: int) -> np.ndarray:
    if width != height or width < MIN_ALIGNED_SIDE:
        raise InputError(
            f"an aligned face is a square of {MIN_ALIGNED_SIDE} px or more, not {width}x{height}"
        )
    return whole_quad(width)


def _find_faces(pixels: np.ndarray, detector: Detector) -> list[np.ndarray]:
    # Heavy noise and JPEG blocks can hide a face that a blur brings back.
    faces = detector.find(pixels) or detector.find(cv2.GaussianBlur(pixels, (0, 0), 1.5))
    if not faces:
        raise InputError(
            "no face was found. A face in profile, or narrower than about 25 px or a twentieth of "
            "the photo, is missed: crop the photo closer, or give a square crop with --aligned"
        )
    return [face_quad(landmarks) + 0.5 for landmarks in faces]  # from pixel centres to edges
