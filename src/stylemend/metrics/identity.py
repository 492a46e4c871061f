"""Whether it is still the same person: the distance between dlib's embeddings of two faces."""

from typing import Any

import dlib
import numpy as np

from stylemend.images import resize
from stylemend.metrics.case import Case, Judges, Unscorable
from stylemend.weights.register import locate

SIDE = 256  # an aligned face then has about the 150 px that the network takes


def identity(case: Case, prediction: np.ndarray) -> float:
    """dlib takes two faces under 0.6 for the same person."""
    return float(np.linalg.norm(_embed(prediction, case) - case.shared(_of_truth)))


def _embed(image: np.ndarray, case: Case) -> np.ndarray:
    """Cut at the ground truth's landmarks, so that a poor result is scored and not skipped."""
    if (landmarks := case.shared(_landmarks)) is None:
        raise Unscorable("dlib finds no face in the ground truth")
    network = case.judges.shared(_networks)[2]
    return np.array(network.compute_face_descriptor(resize(image, SIDE), landmarks))


def _of_truth(case: Case) -> np.ndarray:
    return _embed(case.truth, case)


def _landmarks(case: Case) -> Any:
    (detect, predict, _), truth = case.judges.shared(_networks), resize(case.truth, SIDE)
    boxes = detect(truth)
    return predict(truth, max(boxes, key=dlib.rectangle.area)) if boxes else None


def _networks(judges: Judges) -> tuple[Any, Any, Any]:
    return (
        dlib.get_frontal_face_detector(),
        dlib.shape_predictor(str(locate("landmarks", judges.weights))),
        dlib.face_recognition_model_v1(str(locate("face-recognition", judges.weights))),
    )
