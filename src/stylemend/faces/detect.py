"""Finding faces, with dlib or facexlib. Either way dlib gives the landmarks, as in FFHQ."""

import warnings
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from stylemend.errors import InputError
from stylemend.faces.align import face_quad, quad_side
from stylemend.weights.register import locate

# Where dlib's detector puts its box, on which its landmarks were trained: how far below the aligned
# crop's centre, and how wide, as shares of the crop's side. Medians over FFHQ's 00000 to 00019.
HOG_DROP, HOG_SIDE = 0.12, 0.61


class Detector:
    def landmarks(self, photo: np.ndarray) -> list[np.ndarray]:
        """Eyes and mouth (3, 2) of each detection, the most confident first."""
        raise NotImplementedError

    def parse(self, crop: np.ndarray) -> np.ndarray | None:
        """BiSeNet's class for each pixel of an aligned face, if this detector has a parser."""
        return None

    def find(self, photo: np.ndarray) -> list[np.ndarray]:
        """Each face once, the largest first."""
        faces: list[np.ndarray] = []
        for face in self.landmarks(photo):
            if not any(are_near(face, other, 0.5) for other in faces):
                faces.append(face)
        return sorted(faces, key=lambda face: -quad_side(face_quad(face)))


def are_near(a: np.ndarray, b: np.ndarray, eye_distances: float) -> bool:
    """Whether two sets of landmarks lie that close, and so belong to one face."""
    eye_distance = max(np.hypot(*(face[1] - face[0])) for face in (a, b))
    return bool(np.hypot(*(a - b).mean(0)) < eye_distances * eye_distance)


def _scaled(photo: np.ndarray, longest_side: int) -> tuple[np.ndarray, float]:
    """A copy to search in: large photos shrink, and small ones grow at most threefold."""
    scale = min(3, longest_side / max(photo.shape[:2]))
    size = [max(1, round(length * scale)) for length in photo.shape[1::-1]]
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    return cv2.resize(photo, size, interpolation=method), scale


class Dlib(Detector):
    """The HOG detector and 68 landmarks that FFHQ itself was made with."""

    def __init__(self, weights: Path) -> None:
        import dlib

        self.detect = dlib.get_frontal_face_detector()
        self.predict = dlib.shape_predictor(str(locate("landmarks", weights)))

    def landmarks(self, photo: np.ndarray) -> list[np.ndarray]:
        copy, scale = _scaled(photo, 1600)
        boxes, scores, _ = self.detect.run(copy)
        # Badges and folds pass for faint faces, so only the best detection may be a faint one.
        sure = [box for box, score in zip(boxes, scores, strict=True) if score > 0.25]
        return [self.landmarks_in(copy, box, scale) for box in sure or list(boxes)[:1]]

    def landmarks_in(self, copy: np.ndarray, box: Any, scale: float) -> np.ndarray:
        """In the photo's own pixels, from a copy of it at that `scale`."""
        p = self._points(copy, box)
        eyes_and_mouth = np.array([p[36:42].mean(0), p[42:48].mean(0), p[[48, 54]].mean(0)])
        return (eyes_and_mouth + 0.5) / scale - 0.5

    def refined(self, photo: np.ndarray, rough: list[np.ndarray]) -> list[np.ndarray]:
        """Landmarks for faces that another detector has found, each from a box like dlib's own."""
        import dlib

        (copy, scale), faces = _scaled(photo, 1600), []
        for face in rough:
            quad = face_quad((face + 0.5) * scale - 0.5)
            centre = quad.mean(0) + HOG_DROP * (quad[1] - quad[0])
            reach = HOG_SIDE * quad_side(quad) / 2
            box = dlib.rectangle(*map(round, (*(centre - reach), *(centre + reach))))
            faces.append(self.landmarks_in(copy, box, scale))
        return faces

    def _points(self, image: np.ndarray, box: Any) -> np.ndarray:
        """The detector's boxes are coarse, so take the median over nine nearby ones."""
        shifts = [round(share * box.width()) for share in (-0.04, 0, 0.04)]
        boxes = (
            type(box)(box.left() + x, box.top() + y, box.right() + x, box.bottom() + y)
            for x in shifts
            for y in shifts
        )
        shapes = [[(p.x, p.y) for p in self.predict(image, each).parts()] for each in boxes]
        return np.median(shapes, axis=0)


class Facexlib(Detector):
    """RetinaFace finds the faces, and BiSeNet parses them."""

    def __init__(self, weights: Path) -> None:
        try:
            from facexlib.detection import RetinaFace
            from facexlib.parsing import BiSeNet
        except ImportError as error:
            raise InputError(
                f"facexlib does not import ({error}): see the `paper` extra."
            ) from error

        from stylemend.weights.pickles import read_tensors

        # facexlib's own loaders download, and cannot read its older files with today's PyTorch.
        files = [locate(name, weights) for name in ("retinaface", "face-parser")]
        self.dlib = Dlib(weights)
        with warnings.catch_warnings(action="ignore"):  # it calls torchvision the deprecated way
            self.retinaface, self.parser = RetinaFace("resnet50", device="cpu"), BiSeNet(19)
        for network, file in zip((self.retinaface, self.parser), files, strict=True):
            network.load_state_dict(read_tensors(file))
            network.eval().requires_grad_(False)

    def landmarks(self, photo: np.ndarray) -> list[np.ndarray]:
        copy, scale = _scaled(photo, 800)
        found = self.retinaface.detect_faces(copy[..., ::-1].copy(), conf_threshold=0.97)
        rough = [
            (np.array([p[0], p[1], p[3:].mean(0)], float) + 0.5) / scale - 0.5
            for p in found[:, 5:].reshape(-1, 5, 2)
        ]
        return self.dlib.refined(photo, rough)

    def parse(self, crop: np.ndarray) -> np.ndarray:
        from torchvision.transforms.functional import normalize, to_tensor

        image = to_tensor(cv2.resize(crop, (512, 512), interpolation=cv2.INTER_AREA))
        image = normalize(image, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
        return self.parser(image[None])[0][0].argmax(0).numpy()


@cache
def load_detector(name: str, weights: Path) -> Detector:
    return {"dlib": Dlib, "facexlib": Facexlib}[name](weights)


EXPOSED = {
    "FEMALE_BREAST_EXPOSED",
    "FEMALE_GENITALIA_EXPOSED",
    "MALE_GENITALIA_EXPOSED",
    "BUTTOCKS_EXPOSED",
    "ANUS_EXPOSED",
}


@cache
def load_nudity_detector() -> Any:
    try:
        from nudenet import NudeDetector
    except ImportError as error:
        raise InputError("dataset.nudity_detector needs the `nudity` extra.") from error
    return NudeDetector()


def nudity(photo: np.ndarray) -> float:
    """NudeNet's highest confidence in an exposed body part. Its other labels are not used."""
    found = load_nudity_detector().detect(_scaled(photo, 1280)[0][..., ::-1].copy())
    return max((float(each["score"]) for each in found if each["class"] in EXPOSED), default=0.0)
