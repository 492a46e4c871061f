"""A test set as a small file: enough to rebuild the same pixels, with no pixels in it."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field, FiniteFloat, TypeAdapter, ValidationError

from stylemend.dataset.sources import SAMPLES, Collection, Credit, Hasher, Photo, sample_path
from stylemend.dataset.web import Client, download
from stylemend.errors import InputError
from stylemend.files import file_digest, read_json
from stylemend.logs import log
from stylemend.store.folders import Store

FORMAT = 1


def _not_empty(name: str) -> str:
    if not name:
        raise ValueError("it is empty")
    return name


Name = Annotated[str, AfterValidator(_not_empty)]  # pydantic's own check refuses non-UTF-8 names
Point = tuple[FiniteFloat, FiniteFloat]
Hash = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class Face(BaseModel):
    name: Name
    photo: Name
    source: Annotated[str, Field(pattern=r"^(sample$|folder$|https?://)")]
    title: str
    author: str
    licence: str
    link: Annotated[str, Field(pattern=r"^($|https?://)")]
    query: str
    sha256: Hash  # of the photo's file
    landmarks: tuple[Point, Point, Point] | None  # None for a photo that came aligned
    pixels: Hash  # of the aligned face


def encode_manifest(faces: Iterable[Mapping[str, Any]]) -> bytes:
    listed = [{key: face[key] for key in Face.model_fields} for face in faces]
    return json.dumps({"format": FORMAT, "faces": listed}, indent=1).encode()


def read_manifest(path: Path) -> list[dict[str, Any]]:
    try:
        faces = TypeAdapter(list[Face]).validate_python(read_json(path, FORMAT)["faces"])
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, ["faces", *first["loc"]]))
        raise InputError(f"{path} is not a valid manifest: {where}: {first['msg']}.") from None
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is not a stylemend manifest ({error!r}).") from None
    if len({face.name for face in faces}) < len(faces):
        raise InputError(f"{path} is not a valid manifest: two faces have the same name.")
    for face in faces:
        escapes = Path(face.photo).is_absolute() or ".." in Path(face.photo).parts
        if escapes or (face.source == "sample" and face.photo not in SAMPLES):
            raise InputError(f"{path} is not a valid manifest: it names the photo {face.photo}.")
    return [dict(face) for face in faces]


def local_file(name: str, source: str, folder: Path) -> Path | None:
    """Where a photo is read from, unless it has to be downloaded."""
    if source == "sample":
        return sample_path(name)
    return folder / name if source == "folder" or (folder / name).is_file() else None


def collect_manifest(
    listed: list[dict[str, Any]],
    local_photos: Path,
    client: Client,
    store: Store,
    hash_of: Hasher = file_digest,
) -> Collection:
    """Find or download each face's photo, and check that it is still the same file."""
    by_photo: dict[str, list[dict[str, Any]]] = {}
    for face in listed:
        by_photo.setdefault(face["photo"], []).append(face)
    credits = {
        name: Credit(**{key: faces[0][key] for key in asdict(Credit(""))})
        for name, faces in by_photo.items()
    }
    paths = {name: local_file(name, c.source, local_photos) for name, c in credits.items()}
    urls = {name: [credits[name].source] for name, path in paths.items() if path is None}
    downloads = download(client, store, urls, insist=True)
    collection = Collection(failures={n: f"vanished: {c}" for n, c in downloads.gone.items()})
    collection.failures |= {n: f"unavailable: {cause}" for n, cause in downloads.failed.items()}
    collection.may_grow = bool(downloads.failed)
    for name, credit in credits.items():
        if name in collection.failures:
            continue
        try:
            path = paths[name]
            found = hash_of(path) if path else downloads.entries[name].hashes["photo"]
        except FileNotFoundError:
            collection.failures[name] = (
                f"vanished: it is not in {local_photos} (see dataset.photos)"
            )
        except OSError as error:
            collection.failures[name] = f"unreadable: {error.strerror}"
        else:
            if found == by_photo[name][0]["sha256"]:
                collection.photos[name] = Photo(found, credit, by_photo[name])
            else:
                collection.failures[name] = "changed: its hash is not the manifest's"
    for name, cause in collection.failures.items():
        log.warning("%s %s", name, cause)
    return collection
