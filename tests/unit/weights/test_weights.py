import bz2
import hashlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import safetensors.numpy
from helpers import ROOT, serve

from stylemend.errors import InputError
from stylemend.files import digest, file_digest
from stylemend.priors.early_exit import load_head
from stylemend.weights import downloads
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
    monkeypatch.setattr(downloads.time, "sleep", lambda _: None)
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
    kept = (".lock", ".download", ".version") if path == "/cut" else (".lock",)  # to resume from
    offer(path) if path == "/wrong" else offer(path, sha256="")
    with pytest.raises(InputError, match=f"get w.bin from http.*{path} and save it as {tmp_path}"):
        weights.fetch("test", tmp_path)
    assert not [file for file in tmp_path.iterdir() if file.suffix not in kept]


def test_after_a_killed_download_two_runs_download_once(offer, tmp_path):
    asked = offer("/good")
    (tmp_path / "w.bin.lock").touch()
    (tmp_path / f".{digest('w.bin')[:16]}.part").write_bytes(CONTENT[:5])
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


def test_only_the_part_in_use_is_downloaded_and_the_whole_serves_too(tmp_path, monkeypatch):
    tensors = {"a.used": np.arange(9.0), "b.unused": np.ones(1_000_000)}
    content = safetensors.numpy.save(tensors, {"format": "pt"})
    with serve(lambda path: (200, {}, content[:200_000])) as url:  # the rest is never missed
        part = weights.Weights("part", (Url(url, first_bytes=len(content) - 8_000_000),), "")
        monkeypatch.setitem(weights.REGISTER, "test", weights.Weights("whole", (), "", "", part))
        found = safetensors.numpy.load_file(weights.fetch("test", tmp_path))
    assert list(found) == ["a.used"] and found["a.used"].tolist() == list(range(9))
    (tmp_path / "part").unlink()
    (tmp_path / "whole").write_bytes(content)
    assert weights.fetch("test", tmp_path) == weights.locate("test", tmp_path) == tmp_path / "whole"


def test_vggs_part_is_recorded_as_the_whole_file():
    found = file_digest(weights.fetch("vgg16", weights.weights_folder()))
    assert weights.whole_hash(found) == weights.REGISTER["vgg16"].sha256


def test_the_docs_list_every_file():
    page = (ROOT / "docs" / "weights.md").read_text()
    assert all(entry.file in page for entry in weights.REGISTER.values())


LARGE = CONTENT * 40


@pytest.mark.parametrize("server", ["resumes", "starts again", "has a new file"])
def test_a_download_retries_and_resumes_even_in_a_later_run(tmp_path, monkeypatch, server):
    monkeypatch.setattr(downloads.time, "sleep", lambda _: None)
    troubles, sent = ["cut", *[503] * downloads.ATTEMPTS, "cut", 429], []

    def answer(path, headers):
        trouble, is_new = troubles.pop(0) if troubles else None, server == "has a new file" and sent
        if isinstance(trouble, int):
            return trouble, {}, b""
        content, version = (LARGE[::-1], "2") if is_new else (LARGE, "1")
        resumes = server != "starts again" and headers["If-Range"] == version
        rest = content[int(headers["Range"][6:-1]) :] if resumes else content
        sent.append(rest[:400_000] if trouble else rest)
        return 206 if resumes else 200, {"ETag": version, "Content-Length": len(rest)}, sent[-1]

    with serve(answer, with_headers=True) as url:
        with pytest.raises(OSError, match="HTTP 503"):
            Url(url).download(tmp_path / "w")
        Url(url).download(tmp_path / "w")
    assert (tmp_path / "w").read_bytes() == (LARGE[::-1] if server == "has a new file" else LARGE)
    assert (sum(map(len, sent)) < 1.1 * len(LARGE)) == (server == "resumes")
    assert [path.name for path in tmp_path.iterdir()] == ["w"]


def test_hugging_faces_files_come_from_the_mirror_in_hf_endpoint(tmp_path, monkeypatch):
    with serve(lambda path: (200, {}, path.encode())) as url:
        monkeypatch.setenv("HF_ENDPOINT", f"{url}/")
        path = weights.fetch("ddpm-config", tmp_path)
    assert path.read_text() == "/google/ddpm-celebahq-256/resolve/main/config.json"


def test_a_file_out_of_reach_is_known_before_any_download(offer, tmp_path):
    offer("/absent", "/good")
    weights.check_reach("test", tmp_path)
    offer("/absent", "/page")
    with pytest.raises(InputError, match=r"(?s)save it as.*HTTP 404.*web page"):
        weights.check_reach("test", tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("content", [b"", b"damaged" * 9, b"\2\0\0\0\0\0\0\0{}"])
def test_a_damaged_early_exit_head_is_named(tmp_path, content):
    weights.exit_file(tmp_path, 128).write_bytes(content)
    with pytest.raises(InputError, match=r"exit-128-v1\.safetensors is damaged.*Delete it"):
        load_head(tmp_path, 128)
