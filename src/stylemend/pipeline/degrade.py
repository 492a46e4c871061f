"""The `degrade` stage: each image's target, made once and shared by every method."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from stylemend.degradations.base import Parameters
from stylemend.degradations.composition import Composition
from stylemend.errors import InputError
from stylemend.images import encode, read_image, resize
from stylemend.logs import Progress, log
from stylemend.store.entries import Entry, Index, Store, digest, seed_from


def make_targets(truth: Index, settings: Mapping[str, Any], folder: Path) -> Index:
    degradation, store = Composition.of(settings["stages"]), Store(folder)
    index = Index(info={**truth.info, **settings})
    progress = Progress(len(truth.entries))
    for done, (name, original) in enumerate(truth.entries.items()):
        key = digest(settings, name, original.hashes)
        try:
            index.entries[name] = store.get(name, key) or _make(
                store, name, key, original, degradation, settings
            )
        except InputError as error:
            index.failures[name] = f"ground truth: {error}"
            log.warning("%s has no target: %s", name, error)
        progress.update(done + 1, "degrading")
    return index


def _make(
    store: Store,
    name: str,
    key: str,
    original: Entry,
    degradation: Composition,
    settings: Mapping[str, Any],
) -> Entry:
    image = read_image(original.folder / "truth.png")
    seed = seed_from(settings["seed"], name, settings["task"])
    drawn = degradation.draw(len(image), np.random.default_rng([seed, 0]))
    target = degradation.apply(image, drawn, _noise_rng(seed))
    if target.dtype != np.uint8 or target.shape != (len(target), len(target), 3):
        raise TypeError(f"A target must be square 8-bit RGB, not {target.dtype} {target.shape}.")
    arrays = {f"{k}.png": v for k, v in drawn.items() if isinstance(v, np.ndarray)}
    arrays["target.png"] = target
    if len(target) != len(image):
        arrays["input.png"] = resize(target, len(image), Image.Resampling.BICUBIC)
    values = {k: np.asarray(v).item() for k, v in drawn.items() if f"{k}.png" not in arrays}
    files = {file: encode(array) for file, array in arrays.items()}
    return store.put(
        name, key, files, seed=seed, drawn=values, truth=original.hashes, settings=settings
    )


def _noise_rng(seed: int) -> np.random.Generator:
    return np.random.default_rng([seed, 1])


def read_drawn(target: Entry) -> Parameters:
    """The parameters that were drawn for a target."""
    files = set(target.hashes) - {"target.png", "input.png"}
    arrays = {file.removesuffix(".png"): read_image(target.folder / file)[..., 0] for file in files}
    return {**target.info["drawn"], **arrays}


def degrade_like(target: Entry, image: np.ndarray) -> np.ndarray:
    """Put an image through a target's true degradation, with its filter, mask and noise seed."""
    degradation = Composition.of(target.info["settings"]["stages"])
    return degradation.apply(image, read_drawn(target), _noise_rng(target.info["seed"]))
