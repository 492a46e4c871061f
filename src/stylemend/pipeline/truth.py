"""The `dataset` stage: the selected faces at the working resolution, as ground truth."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from stylemend.errors import InputError
from stylemend.images import encode, read_image, resize
from stylemend.store.entries import Entry, Index, Store, digest


def make_truth(selection: Index, settings: Mapping[str, Any], folder: Path, workers: int) -> Index:
    if selection.info["shortage"]:
        raise InputError(selection.info["shortage"])
    store, faces = Store(folder / "images"), selection.info["faces"]

    def make(name: str) -> Entry:
        key = digest(settings, faces[name]["pixels"])
        if entry := store.get(name, key):
            return entry
        image = resize(read_image(folder / faces[name]["file"]), settings["resolution"])
        return store.put(name, key, {"truth.png": encode(image)})

    with ThreadPoolExecutor(workers) as pool:
        entries = dict(zip(faces, pool.map(make, faces), strict=True))
    return Index(entries, info={"resolution": settings["resolution"]})
