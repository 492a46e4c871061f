"""Hashing, and writing files so that a kill or a full disk never leaves half of one."""

import hashlib
import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

from stylemend.errors import InputError


def digest(*parts: Any) -> str:
    """A hash of JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def seed_from(*parts: Any) -> int:
    """A seed that depends on what is computed, and not on the order of jobs."""
    return int(digest(*parts)[:15], 16)


@contextmanager
def atomic(path: Path, locked: bool = False) -> Iterator[Path]:
    """Yield a scratch file that becomes `path` only if the block succeeds.

    A caller that has `locked` the path reuses one name, so that kills do not pile files up.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{digest(path.name)[:16] if locked else secrets.token_hex(8)}.part")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(content)


def read_json(path: Path, newest_format: int) -> dict[str, Any]:
    """A file of ours. Each says which `format` it has."""
    content = json.loads(path.read_bytes())
    if (found := content["format"]) > newest_format:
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
