from collections import Counter

import cv2
import numpy as np
import pandas as pd
import pytest
from helpers import jpeg
from PIL import Image
from project import Project

from stylemend.config.study import Study
from stylemend.dataset import filters
from stylemend.faces import align
from stylemend.faces import measure as measurements
from stylemend.faces.detect import load_detector
from stylemend.images import read_image, resize, to_bytes
from stylemend.store.listing import list_images

THRESHOLDS = dict(Study.load({}).config.dataset.thresholds)
SMALL, GREY, FLAT = "low resolution", "black-and-white", "white or black background"


def on_background(image, level):
    person = cv2.ellipse(np.zeros((1024, 1024), np.uint8), (512, 520), (350, 480), 0, 0, 360, 1, -1)
    person[850:, 100:924] = 1
    return np.where(person[..., None], image, np.uint8(level))


def noisy(image, sigma):
    return to_bytes((image + np.random.default_rng(0).normal(0, sigma, image.shape)) / 255)


DEFECTS = [
    ("blur", lambda x: cv2.GaussianBlur(x, (0, 0), 2)),
    ("blur", lambda x: cv2.GaussianBlur(x, (0, 0), 5)),
    ("noise", lambda x: noisy(x, 6)),
    ("noise", lambda x: noisy(x, 20)),
    ("JPEG artefacts", lambda x: jpeg(x, 15)),
    ("JPEG artefacts", lambda x: jpeg(np.roll(jpeg(x, 45), 3, axis=1), 95)),
    (SMALL, lambda x: resize(resize(x, 512), 1024, Image.Resampling.BICUBIC)),
    (SMALL, lambda x: resize(resize(x, 256), 1024)),
    (GREY, lambda x: x[..., [1, 1, 1]]),
    (GREY, lambda x: to_bytes(x.mean(2, keepdims=True) / 255 * [1.1, 0.95, 0.75])),
    (FLAT, lambda x: on_background(x, 255)),
    (FLAT, lambda x: on_background(x, 0)),
]


def test_planted_defects_are_rejected_and_clean_faces_kept(outside_data, weights):
    """The thresholds were set on the other half of these faces. `pytest -s` shows the counts."""
    counts, detector = Counter(), load_detector("dlib", weights)
    paths = list_images(outside_data / "photos" / "aligned")[1::2]
    paths = [path for path in paths if path.name != "00695.png"]  # its own background is white
    for path in paths:
        clean = read_image(path)
        quad = align.face_quad(landmarks := detector.find(clean)[0])
        for defect, damage in [("clean", np.copy), *DEFECTS]:
            image = np.ascontiguousarray(damage(clean))
            reasons = filters.reasons(
                measurements.measure(image, quad, landmarks, image, None), THRESHOLDS
            )
            counts["kept"] += defect == "clean" and not reasons
            counts["rejected"] += defect != "clean" and bool(reasons)
            counts[defect] += defect in reasons
    print(dict(counts))
    planted = len(DEFECTS) * len(paths)
    assert counts["kept"] >= 0.8 * len(paths) and counts["rejected"] >= 0.95 * planted
    assert sum(counts[defect] for defect in dict(DEFECTS)) >= 0.95 * planted


def test_each_awkward_photo_gets_its_reasons(outside_data, weights, tmp_path):
    dataset = {"source": "folder", "path": outside_data / "photos" / "wild", "filter": True}
    (project := Project(tmp_path, dataset=dataset)).quick_run("dataset")
    audit = project.results / "dataset" / "audit.csv"
    table = pd.read_csv(audit, index_col="file", keep_default_na=False)
    assert table.reasons.to_dict() == {
        "cmyk.jpg": SMALL,
        "exif6_grey_two_faces.jpg": f"{SMALL}; {GREY}",
        "grey_hat.jpg": f"{SMALL}; {GREY}",
        "hand_on_chin.jpg": "too little padding",
        "large_two_people.jpg": SMALL,
        "official_portrait.jpg": SMALL,
        "selfie_far.jpg": SMALL,
        "studio_man_1.jpg": "",
        "studio_woman.jpg": SMALL,
        "three_faces.jpg": SMALL,
        "three_faces.jpg#2": SMALL,
        "three_faces.jpg#3": SMALL,
        "tight_crop.jpg": "too little padding",
        "transparent_background.png": f"{SMALL}; {FLAT}; {GREY}",
        "white_background_derived.png": f"{SMALL}; {FLAT}; {GREY}",
    }
    assert table.index[table.kept].tolist() == ["studio_man_1.jpg"]


def lab(*colours):
    return cv2.cvtColor(np.array([colours], np.float32) / 255, cv2.COLOR_RGB2Lab)[0]


@pytest.mark.parametrize(
    ("colour", "natural"),
    [
        ((246, 222, 205), True),
        ((198, 134, 96), True),
        ((58, 38, 30), True),
        ((90, 110, 200), False),
        ((80, 170, 90), False),
        ((220, 30, 40), False),
    ],
)
def test_coloured_light_is_unnatural_and_no_skin_tone_is(colour, natural):
    assert (measurements.colour_cast(lab(colour)) <= THRESHOLDS["max_colour_cast"]) == natural


@pytest.mark.parametrize(
    ("cover", "colour", "share"),
    [(16, (200, 150, 120), 0.25), (6, (180, 140, 110), 0), (6, (10, 10, 10), 0.25)],
    ids=["cloth", "spectacles", "sunglasses"],
)
def test_obstruction(cover, colour, share):
    pixels = lab(*[(200, 150, 120)] * 3, colour)
    assert measurements.obstructed(np.array([1, 1, 10, cover]), pixels) == share


def test_every_threshold_has_a_reason_and_an_unchecked_face_fails_none():
    assert set(THRESHOLDS) == set(filters.REASONS)
    assert filters.reasons({"nudity": None}, THRESHOLDS) == []
    assert filters.reasons({"nudity": 0.9}, THRESHOLDS) == ["nudity"]
