import numpy as np
import pytest
from helpers import portrait

from stylemend.decoding import read_photo
from stylemend.faces import search
from stylemend.faces.detect import load_detector
from stylemend.faces.search import every_face


@pytest.fixture(scope="module")
def dlib(weights):
    return load_detector("dlib", weights)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_print_scanned_any_way_up_has_its_face_found(dlib, turns):
    photo = portrait(200)[:, :170]
    (upright,), (turned,) = (every_face(np.rot90(photo, n).copy(), dlib) for n in (0, turns))
    places = np.rot90(np.dstack(np.meshgrid(range(170), range(200))), turns)
    x, y = turned.mean(0).astype(int)
    assert np.abs(places[y, x] - upright.mean(0)).max() < 3
    assert np.angle(complex(*turned[3] - turned[0]) * 1j**turns) == pytest.approx(0, abs=0.2)


def test_faces_of_20_px_are_found_once_each_beside_a_large_one(dlib, monkeypatch):
    monkeypatch.setattr(search, "TILE", 900)
    photo, lefts = np.full((500, 1700, 3), 120, np.uint8), range(20, 1100, 83)
    for number, left in enumerate(lefts):
        photo[30 * number :, left:][:60, :60] = portrait(60)  # in which the face is 20 px wide
    photo[:, 1200:] = portrait(500)
    found = [quad[:, 0].mean() for quad in every_face(photo, dlib)]
    assert found[:-1] == pytest.approx([left + 41 for left in lefts], abs=4) and found[-1] > 1200


def test_a_real_group_photo(dlib, outside_data):
    quads = every_face(read_photo(outside_data / "photos/damaged/prints/group_29.png"), dlib)
    assert len(quads) in (28, 29) and max(quad[:, 1].mean() for quad in quads) < 300
