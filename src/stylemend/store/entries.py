"""Results on disk, one folder per image, so that a job resumes where it stopped.

Snakemake deletes a failed job's outputs, so a job declares only an *index*, written last. The
images live in *entries* that Snakemake does not know about. An entry counts only if its record,
also written last, has the wanted key and the hashes of the files beside it.
"""

import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from stylemend.errors import InputError

FORMAT = 1
RECORD = "record.json"


def digest(*parts: Any) -> str:
    """A hash of JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def seed_from(*parts: Any) -> int:
    """A seed that depends on what is computed, and not on the order of jobs."""
    return int(digest(*parts)[:15], 16)


def signature(path: Path) -> list[int] | None:
    """Size and modification time: a cheap sign that a file was replaced, even by an older one."""
    if not path.exists():
        return None
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


@contextmanager
def atomic(path: Path, locked: bool = False) -> Iterator[Path]:
    """Yield a scratch file that becomes `path` only if the block succeeds.

    A caller that has `locked` the path reuses one name, so that kills do not pile files up.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name if locked else secrets.token_hex(8)}.part")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(content)


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    write_bytes(path, json.dumps({"format": FORMAT, **content}, indent=1).encode())


def read_json(path: Path) -> dict[str, Any]:
    content = json.loads(path.read_bytes())
    if (found := content.pop("format")) > FORMAT:
        raise InputError(f"{path} has format {found}, from a newer stylemend. Please upgrade.")
    return content


def folder_name(name: str) -> str:
    """The name, changed as little as it takes to be one safe, distinct folder."""
    safe = "".join(c if c.isprintable() and c not in '%/\\:*?"<>|' else _escape(c) for c in name)
    if safe.startswith("."):
        safe = "%2E" + safe[1:]
    return safe if len(safe.encode()) <= 200 else f"{safe[:40]}%{digest(name)[:16]}"


def _escape(character: str) -> str:
    return quote(character, safe="", errors="surrogatepass")


@dataclass(frozen=True)
class Entry:
    """One image's files at one stage."""

    folder: Path
    key: str
    hashes: dict[str, str]
    info: dict[str, Any]


@dataclass(frozen=True)
class Store:
    folder: Path

    def peek(self, name: str) -> Entry | None:
        """The entry as its record describes it, whatever it was made from."""
        folder = self.folder / folder_name(name)
        try:
            return Entry(folder, **read_json(folder / RECORD))
        except (FileNotFoundError, json.JSONDecodeError):
            return None

    def get(self, name: str, key: str) -> Entry | None:
        """The entry, if it is whole and was made from the inputs that `key` stands for."""
        if (entry := self.peek(name)) is None or entry.key != key:
            return None
        files = {entry.folder / file: wanted for file, wanted in entry.hashes.items()}
        whole = all(file.exists() and file_digest(file) == wanted for file, wanted in files.items())
        return entry if whole else None

    def put(self, name: str, key: str, files: Mapping[str, bytes], /, **info: Any) -> Entry:
        folder = self.folder / folder_name(name)
        if folder.exists():
            shutil.rmtree(folder)
        folder.mkdir(parents=True)
        for file, content in files.items():
            write_bytes(folder / file, content)
        hashes = {file: hashlib.sha256(content).hexdigest() for file, content in files.items()}
        write_json(folder / RECORD, {"key": key, "hashes": hashes, "info": info})
        return Entry(folder, key, hashes, info)


@dataclass
class Index:
    """What a job made: its entries, and the cause for each image that has none."""

    entries: dict[str, Entry] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    info: dict[str, Any] = field(default_factory=dict)

    def write(self, path: Path, watch: Iterable[Path] = ()) -> None:
        """`watch` lists other files whose change or loss outdates this index."""
        entries = {
            name: {**vars(entry), "folder": os.path.relpath(entry.folder, path.parent)}
            for name, entry in sorted(self.entries.items())
        }
        watched = {os.path.relpath(file, path.parent): signature(file) for file in watch}
        write_json(path, {**vars(self), "entries": entries, "watch": watched})

    def shard(self, number: int, shards: int) -> "Index":
        """Every `shards`-th image. Entries go by name, so it is harmless if the shares change."""
        return Index(dict(list(self.entries.items())[number::shards]), self.failures, self.info)

    @classmethod
    def read(cls, *paths: Path | str) -> "Index":
        """Read an index, or the union of several shards."""
        index = cls()
        for path in map(Path, paths):
            content = read_json(path)
            for name, entry in content["entries"].items():
                index.entries[name] = Entry(**{**entry, "folder": _beside(path, entry["folder"])})
            index.failures.update(content["failures"])
            index.info.update(content["info"])
        index.entries = dict(sorted(index.entries.items()))
        return index


def _beside(index: Path, relative: str) -> Path:
    return Path(os.path.normpath(index.parent / relative))


def is_intact(path: Path) -> bool:
    """Whether everything that an index lists is still there, and unchanged since it was written."""
    try:
        content, written = read_json(path), path.stat().st_mtime_ns
        watched = content["watch"].items()
        return all(signature(_beside(path, file)) == was for file, was in watched) and all(
            _beside(path, f"{entry['folder']}/{file}").stat().st_mtime_ns <= written
            for entry in content["entries"].values()
            for file in (RECORD, *entry["hashes"])
        )
    except (FileNotFoundError, json.JSONDecodeError):
        return False
