"""A test set as a small file: enough to rebuild the same pixels, with no pixels in it."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, FiniteFloat, TypeAdapter, ValidationError

from stylemend.dataset.sources import SAMPLES, Credit, Photo, photo_index, sample_path
from stylemend.dataset.web import Client, download
from stylemend.errors import InputError
from stylemend.logs import Progress, log
from stylemend.store.entries import Index, Store, file_digest, read_json, write_json

Point = tuple[FiniteFloat, FiniteFloat]
Hash = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class Face(BaseModel):
    name: Annotated[str, Field(min_length=1)]
    photo: Annotated[str, Field(min_length=1)]
    source: Annotated[str, Field(pattern=r"^(sample$|folder$|https?://)")]
    title: str
    author: str
    licence: str
    link: Annotated[str, Field(pattern=r"^($|https?://)")]
    query: str
    sha256: Hash  # of the photo's file
    landmarks: tuple[Point, Point, Point] | None  # None for a photo that came aligned
    pixels: Hash  # of the aligned face


def write_manifest(path: Path, faces: Iterable[Mapping[str, Any]]) -> None:
    write_json(path, {"faces": [{key: face[key] for key in Face.model_fields} for face in faces]})


def read_manifest(path: Path) -> list[dict[str, Any]]:
    try:
        faces = TypeAdapter(list[Face]).validate_python(read_json(path)["faces"])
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
    return [face.model_dump(mode="json") for face in faces]


def collect_manifest(manifest: Path, local_photos: Path, pause: float, folder: Path) -> Index:
    """Find or download each photo, and check that it is still the same file."""
    by_photo: dict[str, list[dict[str, Any]]] = {}
    for face in read_manifest(manifest):
        by_photo.setdefault(face["photo"], []).append(face)
    photos, index, client = {}, Index(), Client(pause)
    store, progress = Store(folder / "photos"), Progress(len(by_photo))
    for done, (name, faces) in enumerate(by_photo.items()):
        progress.update(done, "collecting")
        credit = Credit(**{key: faces[0][key] for key in asdict(Credit(""))})
        if credit.source in ("sample", "folder"):
            path = sample_path(name) if credit.source == "sample" else local_photos / name
        elif isinstance(entry := download(client, store, name, credit.source), str):
            index.failures[name] = f"vanished: {entry}"
            continue
        else:
            index.entries[name], path = entry, entry.folder / "photo"
        if not path.is_file():
            index.failures[name] = f"vanished: it is not in {local_photos} (see dataset.photos)"
        elif file_digest(path) != faces[0]["sha256"]:
            index.failures[name] = "changed: its hash is not the manifest's"
        else:
            photos[name] = Photo(str(path), faces[0]["sha256"], credit, faces)
    for name, cause in index.failures.items():
        log.warning("%s %s", name, cause)
    return photo_index(photos, index, "manifest")
