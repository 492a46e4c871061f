"""Places that pretrained files come from. Each writes one file, or raises `OSError`."""

import bz2
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import requests

from stylemend.files import digest
from stylemend.logs import log

HUB = "https://huggingface.co"
ATTEMPTS = 5  # in a row that bring no new byte
TIMEOUT = (15, 120)


class Source:
    def download(self, destination: Path) -> None:
        raise NotImplementedError

    def check(self) -> None:
        """Raise `OSError` if it is plain that `download` would fail."""


class Busy(OSError):
    """Worth another try."""


@dataclass(frozen=True)
class Url(Source):
    url: str
    first_bytes: int | None = None  # of a safetensors file whose later tensors are not needed

    @property
    def address(self) -> str:
        """Hugging Face's files come from the mirror in $HF_ENDPOINT, if there is one."""
        return self.url.replace(HUB, (os.environ.get("HF_ENDPOINT") or HUB).rstrip("/"))

    def __str__(self) -> str:
        return self.address + (" (unpacked)" if self.url.endswith(".bz2") else "")

    def check(self) -> None:
        with suppress(Busy):
            self._ask({}).close()

    def download(self, destination: Path) -> None:
        """What has arrived is kept through failures and kills, and only the rest is asked for."""
        partial = destination.with_name(f".{digest(self.url)[:16]}.download")
        failures, most = 0, _size(partial)
        while True:
            try:
                self._fetch_rest(partial)
                break
            except (requests.RequestException, Busy) as error:
                failures = 1 if _size(partial) > most else failures + 1
                if failures == ATTEMPTS:
                    raise
                most = max(most, _size(partial))
                log.info("%s; trying again.", error)
                time.sleep(2 ** (failures - 1))
        try:
            if self.url.endswith(".bz2"):
                destination.write_bytes(bz2.decompress(partial.read_bytes()))
            elif self.first_bytes:
                destination.write_bytes(_whole_tensors(partial.read_bytes()[: self.first_bytes]))
            else:
                partial.replace(destination)
        except (ValueError, KeyError, TypeError) as error:
            raise OSError(str(error)) from None
        finally:
            for file in (partial, partial.with_suffix(".version")):
                file.unlink(missing_ok=True)

    def _fetch_rest(self, partial: Path) -> None:
        version, headers = partial.with_suffix(".version"), {}
        if _size(partial) and _size(version):  # a file that has changed since comes whole
            # One byte early, so that there is something to send even if the file is complete.
            headers = {"Range": f"bytes={_size(partial) - 1}-", "If-Range": version.read_text()}
        with self._ask(headers) as reply, partial.open("ab") as file:
            file.truncate(_size(partial) - 1 if reply.status_code == 206 else 0)
            version.write_text(reply.headers.get("ETag") or reply.headers.get("Last-Modified", ""))
            for chunk in reply.iter_content(1 << 16):
                file.write(chunk)
                if self.first_bytes and file.tell() >= self.first_bytes:
                    break

    def _ask(self, headers: dict[str, str]) -> requests.Response:
        headers = headers | {"Accept-Encoding": "identity"}  # or ranges would count other bytes
        reply = requests.get(self.address, headers=headers, stream=True, timeout=TIMEOUT)
        if reply.status_code in (408, 429) or reply.status_code >= 500:
            raise Busy(f"HTTP {reply.status_code}")
        if not reply.ok:
            raise OSError(f"HTTP {reply.status_code}")
        if reply.headers.get("Content-Type", "").startswith("text/html"):
            raise OSError("the server sent a web page instead of the file")
        return reply


def _whole_tensors(start: bytes) -> bytes:
    """The start of a safetensors file, with a header that lists only the tensors in it."""
    end = 8 + int.from_bytes(start[:8], "little")
    header = {
        name: tensor
        for name, tensor in json.loads(start[8:end]).items()
        if name != "__metadata__" and end + tensor["data_offsets"][1] <= len(start)
    }
    return (
        start[:8] + json.dumps(header, separators=(",", ":")).encode().ljust(end - 8) + start[end:]
    )


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


@dataclass(frozen=True)
class Wheel(Source):
    """A wheel from the user's package index. It is read as an archive and never installed."""

    requirement: str

    def __str__(self) -> str:
        return f"`pip download --no-deps {self.requirement}`"

    def download(self, destination: Path) -> None:
        with TemporaryDirectory() as folder:
            pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
            _run([*pip, self.requirement], folder)
            shutil.copyfile(next(Path(folder).glob("*.whl")), destination)


@dataclass(frozen=True)
class DebianPackage(Source):
    """One file of a package from the system's APT sources. Needs no root and installs nothing."""

    package: str
    member: str

    def __str__(self) -> str:
        return f"Debian's package {self.package} (/{self.member})"

    def download(self, destination: Path) -> None:
        if (installed := Path("/", self.member)).exists():
            shutil.copyfile(installed, destination)
            return
        with TemporaryDirectory() as folder:
            Path(folder, "lists", "partial").mkdir(parents=True)
            apt = ["apt-get", f"-oDir::State::Lists={folder}/lists", f"-oDir::Cache={folder}"]
            # One broken third-party source fails the update, yet leaves the lists we need.
            subprocess.run([*apt, "update"], capture_output=True, check=False)
            _run([*apt, "download", self.package], folder)
            _run(["dpkg-deb", "--extract", str(next(Path(folder).glob("*.deb"))), "files"], folder)
            shutil.copyfile(Path(folder, "files", self.member), destination)


def _run(command: list[str], folder: str) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise OSError(done.stderr.strip().rpartition("\n")[2])
