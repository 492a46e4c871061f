"""Taking in a folder of predictions made elsewhere, as if a method had made them."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from stylemend.errors import InputError
from stylemend.files import digest
from stylemend.images import encode
from stylemend.pipeline import format1
from stylemend.pipeline.restore import Shard
from stylemend.restoration.methods import Predictions
from stylemend.store.entries import Entry, Index, Made, Recipe, attempt
from stylemend.store.listing import list_images


@dataclass
class ImportPredictions(Shard):
    rule = "import_predictions"

    @property
    def _theirs(self) -> Path:
        assert isinstance(self.method, Predictions)
        return self.method.folder / self.task

    @cached_property
    def _files(self) -> dict[str, Path]:
        return {str(path.relative_to(self._theirs)): path for path in list_images(self._theirs)}

    def settings(self) -> dict[str, Any]:
        names = digest(list(self._files))
        return {"folder": self._theirs, "the list of predictions": names, "shards": self.shards}

    def work(self) -> Index:
        self.targets, side = self.read(self.source).entries, self.config.resolution
        self.matches = _matches(self._files, self.targets)
        hashes = {name: "".join(map(self.hash_of, files)) for name, files in self.matches.items()}
        # The target is no part of the recipe, so that a prediction for an earlier one is noticed.
        wanted = {
            name: Recipe(
                {"file": sha, "resolution": side}, self.code, format1.prediction(sha, side)
            )
            for name, sha in hashes.items()
        }
        index = self.obtain(wanted, lambda names: (attempt(self._checked, name) for name in names))
        problems = dict(index.failures)
        for name, entry in index.entries.items():
            if entry.info["target"] != self.targets[name].hashes:
                problems[name] = f"it was made for an earlier target. If not, delete {entry.folder}"
        if problems:
            lines = "".join(f"\n  {name}.png: {cause}" for name, cause in sorted(problems.items()))
            raise InputError(f"{len(problems)} predictions in {self._theirs} are unusable:{lines}")
        return index

    def _checked(self, name: str) -> Made:
        from stylemend.decoding import read_photo

        if len(matches := self.matches[name]) != 1:
            raise InputError("several files match" if matches else "missing")
        image, side = read_photo(matches[0]), self.config.resolution
        height, width = image.shape[:2]
        if (width, height) != (side, side):
            raise InputError(f"it is {width}x{height} px, and the resolution is {side}")
        info = {"target": self.targets[name].hashes, "settings": {"predictions": str(self._theirs)}}
        return Made({"final.png": encode(image)}, {"phases": ["final"], **info})


def _matches(files: Mapping[str, Path], targets: Mapping[str, Entry]) -> dict[str, list[Path]]:
    """For the image a.jpg: a.jpg.png, else a.jpg, else a.png if no other image is called a."""
    by_stem: dict[str, list[Path]] = {}
    for relative, path in files.items():
        by_stem.setdefault(_stem(relative), []).append(path)
    shared, matches = Counter(map(_stem, targets)), {}
    for name, target in targets.items():
        found = by_stem.get(name) or by_stem.get(target.folder.name)
        found = found or ([files[name]] if name in files else [])
        matches[name] = found or (by_stem.get(_stem(name), []) if shared[_stem(name)] == 1 else [])
    return matches


def _stem(name: str) -> str:
    return name.rpartition(".")[0] or name
