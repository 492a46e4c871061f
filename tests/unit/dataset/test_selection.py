import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stylemend.dataset import manifest, review
from stylemend.dataset.selection import Candidate, select, spread_out
from stylemend.dataset.web import Client
from stylemend.errors import InputError
from stylemend.store.folders import Store

DECISIONS = {"a b.jpg": True, "=é.png": False}


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "review.csv").write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        return review.read_decisions(tmp_path / "review.csv")

    return read


@pytest.mark.parametrize(
    "content",
    [
        "file,decision\na b.jpg,keep\n=é.png,drop",
        "\ufeffFile;DECISION\r\n;\r\n\r\na b.jpg;Keep\r\n'=é.png;DROP\r\n",
        'My review\n\nnote\tdecision\tfile\n"x, y"\t keep \ta b.jpg\n\tdrop\t=é.png\n\t\tc.png\n',
        '"file", "decision",\r"a b.jpg", "keep",\r"=é.png", "drop"\ra b.jpg,keep\r',
    ],
)
def test_the_review_reads_as_people_save_it(read, content):
    assert read(content) == DECISIONS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("file,decision\na.jpg,maybe", "line 2: 'maybe' should be keep or drop"),
        ("file,decision\na.jpg,keep\na.jpg,drop", "line 3: a.jpg is both"),
        ("file,decision\na.jpg;drop", "line 2: it is not separated like the header"),
        ("a.jpg,keep", "needs a header row"),
        ("file,decision\né.jpg,keep".encode("utf-16"), "Save it as 'CSV UTF-8'"),
    ],
)
def test_an_unclear_review_is_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_review_names_ignore_case_unless_it_matters():
    assert review.match({"A.JPG": True}, ["a.jpg"]) == review.Matched({"a.jpg": True})
    assert (
        "Did you mean A.jpg or a.jpg" in review.match({"A.JPG": True}, ["a.jpg", "A.jpg"]).problem
    )


@pytest.mark.parametrize("typed", ["trip/ana.jpg", "anna.jpg", "anna", "trip/anna.jpg#2"])
def test_a_slip_in_a_name_is_a_problem_unless_that_face_was_once_there(typed):
    names = ["trip/anna.jpg", "b.png"]
    assert "Did you mean trip/anna.jpg?" in review.match({typed: False}, names).problem
    assert review.match({typed: False}, names, [typed]) == review.Matched(absent=[typed])


def test_a_name_that_is_not_utf_8_is_typed_as_the_audit_shows_it():
    assert review.match({r"caf\udce9.jpg": False}, ["caf\udce9.jpg"]).decisions == {
        "caf\udce9.jpg": False
    }


@given(st.integers(0, 99))
def test_selection_takes_one_from_each_cluster(seed):
    rng = np.random.default_rng(seed)
    clusters = rng.permutation(np.repeat(range(4), [20, 5, 2, 1]))
    points = 10 * np.eye(4)[clusters] + rng.random((28, 4))
    assert sorted(clusters[list(spread_out(points, 4, []))]) == [0, 1, 2, 3]


def test_decisions_win_over_filters_and_count_towards_the_set():
    def face(name, size, number):
        described = {"look": [number], "print": np.eye(5)[number].tolist(), "query": ""}
        return Candidate(name, {"measurements": {"face_size": size}, **described})

    faces = [
        face("small", 1, 0),
        face("b", 9, 1),
        face("c", 9, 2),
        face("twin", 8, 2),
        face("e", 9, 3),
    ]
    select(faces, {"min_face_size": 5, "max_similarity": 0.85}, 2, {"small": True, "e": False})
    assert {each.name: (each.kept, each.reasons) for each in faces} == {
        "small": (True, ["low resolution", "kept in review"]),
        "b": (False, ["not selected"]),
        "c": (True, []),
        "twin": (False, ["duplicate"]),
        "e": (False, ["dropped in review"]),
    }


FACE = dict.fromkeys(["title", "author", "licence", "link", "query"], "")
FACE |= {"name": "a", "photo": "a.png", "source": "folder", "landmarks": None}
FACE |= dict.fromkeys(["sha256", "pixels"], "0" * 64)


@pytest.mark.parametrize(
    "change",
    [{"photo": "../a.png"}, {"source": "file:///a"}, {"link": "javascript:1"}, {"landmarks": [1]}],
)
def test_a_manifest_cannot_name_what_it_should_not(tmp_path, change):
    (tmp_path / "m.json").write_text(json.dumps({"format": 1, "faces": [FACE | change]}))
    with pytest.raises(InputError, match="not a valid manifest"):
        manifest.read_manifest(tmp_path / "m.json")


def test_a_vanished_photo_is_reported(tmp_path):
    (tmp_path / "m.json").write_bytes(manifest.encode_manifest([FACE]))
    collected = manifest.collect_manifest(
        manifest.read_manifest(tmp_path / "m.json"), tmp_path, Client(0), Store(tmp_path)
    )
    assert collected.failures["a.png"].startswith("vanished")
