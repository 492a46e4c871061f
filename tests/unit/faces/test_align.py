import cv2
import numpy as np
import pytest
import torch
from helpers import portrait
from hypothesis import given
from hypothesis import strategies as st

from stylemend.dataset.sources import sample_path
from stylemend.errors import InputError
from stylemend.faces import align
from stylemend.faces import detect as faces
from stylemend.images import read_image
from stylemend.store.listing import list_images
from stylemend.weights.register import REGISTER

UPRIGHT = np.array([[40.0, 50], [60, 50], [50, 70]])


def test_the_quad_of_an_upright_face():
    assert align.face_quad(UPRIGHT).tolist() == [[10, 12], [10, 92], [90, 92], [90, 12]]


@given(st.floats(-3, 3), st.floats(0.2, 30), st.floats(-500, 500))
def test_the_quad_follows_the_face(angle, scale, shift):
    turn = scale * np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    moved = align.face_quad(UPRIGHT @ turn + shift)
    assert np.allclose(moved, align.face_quad(UPRIGHT) @ turn + shift)


@pytest.mark.parametrize("scale", [3, 55])  # the second is large enough to be shrunk first
def test_landmarks_end_up_in_their_places(scale):
    landmarks = (UPRIGHT @ np.array([[0.96, 0.28], [-0.28, 0.96]]) + (5, -20)) * scale
    photo = np.zeros((80 * scale, 80 * scale, 3), np.uint8)
    for point, colour in zip(landmarks.round().astype(int), 255 * np.eye(3), strict=True):
        cv2.circle(photo, point.tolist(), scale, colour.tolist(), -1)
    crop = align.align(photo, align.face_quad(landmarks.round()))
    found = [np.argwhere(crop[300:850, 300:724, c] > 127).mean(0)[::-1] + 300.5 for c in range(3)]
    assert np.abs(found - (UPRIGHT - (10, 12)) * 12.8).max() < 2.5


def test_beyond_the_photo_there_is_no_black():
    quad = align.face_quad(UPRIGHT)
    assert align.share_outside(quad, 50, 200) == pytest.approx(0.5)
    assert (align.align(np.full((200, 50, 3), 99, np.uint8), quad) == 99).all()


def test_a_face_found_twice_counts_once_and_the_largest_comes_first():
    class Doubling(faces.Detector):
        def landmarks(self, photo):
            return [UPRIGHT, UPRIGHT + 2, 3 * UPRIGHT]

    assert np.array_equal(Doubling().find(None), [3 * UPRIGHT, UPRIGHT])


def test_aligned_faces_recover_their_own_frame(outside_data, weights):
    detector = faces.load_detector("dlib", weights)
    paths = list_images(outside_data / "photos" / "aligned")
    quads = [align.face_quad(detector.find(read_image(path))[0]) for path in paths]
    assert np.median([np.hypot(*(quad.mean(0) - 511.5)) for quad in quads]) < 4
    assert np.median(list(map(align.quad_side, quads))) == pytest.approx(1024, abs=12)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_facexlib_loads_its_real_formats_from_the_weights_folder(tmp_path, monkeypatch, weights):
    from facexlib.detection import RetinaFace
    from facexlib.parsing import BiSeNet

    with pytest.raises(InputError, match="detection_Resnet50_Final"):
        faces.Facexlib(tmp_path)
    state = RetinaFace("resnet50", device="cpu").state_dict()
    saved = {f"module.{name}": torch.zeros_like(value) for name, value in state.items()}
    torch.save(saved, tmp_path / REGISTER["retinaface"].file, _use_new_zipfile_serialization=False)
    torch.save(BiSeNet(19).state_dict(), tmp_path / REGISTER["face-parser"].file)
    (tmp_path / REGISTER["landmarks"].file).symlink_to(weights / REGISTER["landmarks"].file)
    detector = faces.Facexlib(tmp_path)
    assert detector.find(portrait(64)) == [] and detector.parse(portrait(64)).shape == (512, 512)

    # RetinaFace gives a box, a score, then eyes, nose and mouth corners, in a copy of 800 px. Here
    # they are several pixels off, and the landmarks must still be those that dlib finds by itself.
    photo = read_image(sample_path("astronaut.png"))
    (exact,) = detector.dlib.find(photo)
    left, right, mouth = (exact + np.array([[3, -2], [2, 3], [-3, 2]])) * 800 / 512
    row = np.array([[0, 0, 0, 0, 1, *left, *right, 0, 0, *(mouth - 9), *(mouth + 9)]], np.float32)
    monkeypatch.setattr(detector.retinaface, "detect_faces", lambda *_, **__: row)
    assert np.abs(detector.find(photo)[0] - exact).max() < 1
