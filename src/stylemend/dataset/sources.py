"""Where photos come from, and the list that any source gives: each with its hash and credit."""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from stylemend.errors import InputError
from stylemend.files import file_digest
from stylemend.store.listing import list_photos

MAX_PHOTOS = 100_000

# Public-domain portraits that ship in our dependencies: package, file, author.
SAMPLES = {
    "astronaut.png": ("skimage", "data/astronaut.png", "NASA"),
    "grace_hopper.jpg": (
        "matplotlib",
        "mpl-data/sample_data/grace_hopper.jpg",
        "James S. Davis, United States Navy",
    ),
}

Hasher = Callable[[Path], str]


@dataclass(frozen=True)
class Credit:
    source: str  # sample, folder, or the address that the photo was downloaded from
    title: str = ""
    author: str = ""
    licence: str = ""
    link: str = ""
    query: str = ""


@dataclass(frozen=True)
class Photo:
    sha256: str
    credit: Credit
    # From a manifest: each face's name, landmarks and pixel hash.
    faces: list[dict[str, Any]] = field(default_factory=list)


@dataclass
class Collection:
    photos: dict[str, Photo] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    may_grow: bool = False  # a manifest lists photos that did not download this time


def sample_path(name: str) -> Path:
    package, file, _ = SAMPLES[name]
    spec = find_spec(package)
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).parent / file


def collect_samples() -> Collection:
    credits = {
        name: Credit("sample", author=author, licence="Public domain")
        for name, (_, _, author) in SAMPLES.items()
    }
    return Collection({n: Photo(file_digest(sample_path(n)), c) for n, c in credits.items()})


def photo_names(folder: Path) -> list[str]:
    """A photo is named by its path within the folder, so two files never share a name."""
    paths = list_photos(folder)
    if not paths:
        raise InputError(f"There are no images in {folder}, apart from any that stylemend made.")
    if len(paths) > MAX_PHOTOS:
        raise InputError(f"{folder} holds {len(paths)} images; the limit is {MAX_PHOTOS}.")
    return [path.relative_to(folder).as_posix() for path in paths]


def collect_folder(folder: Path, names: list[str], hash_of: Hasher = file_digest) -> Collection:
    collection = Collection()
    for name in names:
        try:
            collection.photos[name] = Photo(hash_of(folder / name), Credit("folder"))
        except OSError as error:
            collection.failures[name] = f"unreadable: {error.strerror}"
    return collection
