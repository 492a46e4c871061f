"""Every face of one photo, aligned and measured."""

import hashlib
from typing import Any

import numpy as np

from stylemend.errors import InputError
from stylemend.faces import align, measure
from stylemend.faces.detect import Detector


def landmarks_by_name(name: str, image: np.ndarray, detector: Detector | None) -> dict[str, Any]:
    """The largest face has the photo's name, the next `name#2`. No detector means it is aligned."""
    if detector is None:
        return {name: None}
    return {
        name if number == 1 else f"{name}#{number}": landmarks.round(2).tolist()
        for number, landmarks in enumerate(detector.find(image), 1)
    }


def crop_face(
    image: np.ndarray, landmarks: Any, detector: Detector | None
) -> tuple[np.ndarray, dict[str, Any]]:
    """The aligned face, and what is known of it."""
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
    return crop, {
        "landmarks": landmarks,
        "pixels": hashlib.sha256(crop.tobytes()).hexdigest(),
        "measurements": measure.measure(image, quad, points, crop, classes),
        **measure.describe(crop),
    }
