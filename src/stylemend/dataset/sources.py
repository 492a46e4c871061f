"""The `collect` stage: a list of photos on disk, each with its hash and credit."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from stylemend.errors import InputError
from stylemend.images import list_images
from stylemend.store.entries import Index, file_digest

MAX_PHOTOS = 100_000
RESULTS_MARK = ".stylemend"  # a file at the top of every results folder
IMAGE_FOLDERS = ("dataset", "targets", "restored", "report")

# Public-domain portraits that ship in our dependencies: package, file, author.
SAMPLES = {
    "astronaut.png": ("skimage", "data/astronaut.png", "NASA"),
    "grace_hopper.jpg": (
        "matplotlib",
        "mpl-data/sample_data/grace_hopper.jpg",
        "James S. Davis, United States Navy",
    ),
}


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
    path: str
    sha256: str
    credit: Credit
    # From a manifest: each face's name, landmarks and pixel hash.
    faces: list[dict[str, Any]] = field(default_factory=list)


def photo_index(photos: Mapping[str, Photo], index: Index, source: str) -> Index:
    index.info |= {"source": source, "photos": {n: asdict(p) for n, p in sorted(photos.items())}}
    return index


def photos_of(index: Index) -> dict[str, Photo]:
    return {
        name: Photo(**{**photo, "credit": Credit(**photo["credit"])})
        for name, photo in index.info["photos"].items()
    }


def sample_path(name: str) -> Path:
    package, file, _ = SAMPLES[name]
    spec = find_spec(package)
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).parent / file


def collect_samples() -> Index:
    photos = {}
    for name, (_, _, author) in SAMPLES.items():
        path, credit = sample_path(name), Credit("sample", author=author, licence="Public domain")
        photos[name] = Photo(str(path), file_digest(path), credit)
    return photo_index(photos, Index(), "samples")


def list_photos(folder: Path) -> list[Path]:
    """The images in a folder, without the results of any run that writes inside it."""
    marks = folder.rglob(RESULTS_MARK)
    ours = [mark.parent / part for mark in marks for part in IMAGE_FOLDERS]
    return [path for path in list_images(folder) if not any(map(path.is_relative_to, ours))]


def collect_folder(folder: Path) -> Index:
    """A photo is named by its path within the folder, so two files never share a name."""
    paths = list_photos(folder)
    if not paths:
        raise InputError(f"There are no images in {folder}.")
    if len(paths) > MAX_PHOTOS:
        raise InputError(f"{folder} holds {len(paths)} images; the limit is {MAX_PHOTOS}.")
    photos, index = {}, Index()
    for path in paths:
        name = path.relative_to(folder).as_posix()
        try:
            photos[name] = Photo(str(path), file_digest(path), Credit("folder"))
        except OSError as error:
            index.failures[name] = f"unreadable: {error.strerror}"
    return photo_index(photos, index, "folder")
