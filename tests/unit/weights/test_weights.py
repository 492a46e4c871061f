import bz2
import hashlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import ROOT, serve

from stylemend.errors import InputError
from stylemend.weights import register as weights
from stylemend.weights.downloads import Url

CONTENT = bytes(range(256)) * 100
REPLIES = {
    "/good": (200, {}, CONTENT),
    "/good.bz2": (200, {}, bz2.compress(CONTENT)),
    "/wrong": (200, {}, CONTENT[::-1]),
    "/cut": (200, {"Content-Length": len(CONTENT)}, CONTENT[:100]),
    "/page": (200, {"Content-Type": "text/html"}, b"<html>Sign in</html>"),
    "/absent": (404, {}, b""),
}


@pytest.fixture
def offer(monkeypatch):
    """Registers `test` with sources on a loopback server, and gives the list of requests."""
    asked = []
    with serve(lambda path: asked.append(path) or REPLIES[path]) as url:

        def register(*paths, sha256=hashlib.sha256(CONTENT).hexdigest()):  # noqa: B008
            entry = weights.Weights("w.bin", tuple(Url(url + path) for path in paths), "", sha256)
            monkeypatch.setitem(weights.REGISTER, "test", entry)
            return asked

        yield register


@pytest.mark.parametrize("paths", [["/good"], ["/good.bz2"], ["/absent", "/wrong", "/good"]])
def test_the_first_good_source_is_used(offer, tmp_path, paths):
    offer(*paths)
    assert weights.fetch("test", tmp_path).read_bytes() == CONTENT


@pytest.mark.parametrize("path", ["/wrong", "/cut", "/page", "/absent"])
def test_a_bad_download_leaves_nothing_and_says_what_to_do(offer, tmp_path, path):
    offer(path) if path == "/wrong" else offer(path, sha256="")
    with pytest.raises(InputError, match=f"get w.bin from http.*{path} and save it as {tmp_path}"):
        weights.fetch("test", tmp_path)
    assert not [file for file in tmp_path.iterdir() if file.suffix != ".lock"]


def test_after_a_killed_download_two_runs_download_once(offer, tmp_path):
    asked = offer("/good")
    (tmp_path / "w.bin.lock").touch()
    (tmp_path / ".w.bin.part").write_bytes(CONTENT[:5])
    with ThreadPoolExecutor() as pool:
        paths = list(pool.map(weights.fetch, ["test"] * 2, [tmp_path] * 2))
    assert [path.read_bytes() for path in paths] == [CONTENT] * 2 and asked == ["/good"]
    assert not list(tmp_path.glob("*.part"))


def test_a_file_put_there_by_hand_is_verified_and_never_deleted(offer, tmp_path):
    asked = offer("/good")
    with pytest.raises(InputError, match=r"missing.*w\.bin from http.*save it as"):
        weights.locate("test", tmp_path)
    (tmp_path / "w.bin").write_bytes(b"something else")
    with pytest.raises(InputError, match="damaged or another file"):
        weights.fetch("test", tmp_path)
    assert (tmp_path / "w.bin").read_bytes() == b"something else" and not asked


def test_the_docs_list_every_file():
    page = (ROOT / "docs" / "weights.md").read_text()
    assert all(entry.file in page for entry in weights.REGISTER.values())
