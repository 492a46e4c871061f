"""The `degrade` stage: each image's target, made once and shared by every method."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from stylemend.files import seed_from
from stylemend.images import encode, read_image, resize
from stylemend.logs import tracked
from stylemend.pipeline import format1, own_code
from stylemend.pipeline.job import Job, plain
from stylemend.pipeline.truth import MakeTruth
from stylemend.store.entries import Entry, Index, Made, Recipe

if TYPE_CHECKING:
    from stylemend.degradations.composition import Composition
    from stylemend.degradations.target import Target

PICTURES = ("target.png", "input.png")  # a target's other files are its drawn parameters


@dataclass
class MakeTargets(Job[Index]):
    task: str
    rule, stage, index = "make_targets", "degrade", "targets/{task}.json"

    def settings(self) -> dict[str, Any]:
        stages = self.study.tasks[self.task].plain()
        files = own_code.data_files(self.config.custom_tasks.get(self.task), self.folder)
        return {"task": self.task, "stages": stages, "seed": self.config.seed, "files": files}

    def entry_points(self) -> list[str]:
        return [stage.entry for stage in self.study.tasks[self.task].stages]

    def work(self) -> Index:
        self.truth, task = self.read(MakeTruth(self.study)), self.study.tasks[self.task]
        settings = self.settings()
        self.how = plain(settings | {"files": [self.hash_of(file) for file in settings["files"]]})
        others = own_code.other_files(self.config.custom_tasks.get(self.task), self.folder)
        wanted = {
            name: Recipe(
                self.how | {"name": name, "truth": truth.hashes},
                self.code,
                format1.target(self.study, task, name, truth.hashes, others),
            )
            for name, truth in self.truth.entries.items()
        }
        return self.store(f"targets/{self.task}").obtain(wanted, self._degrade)

    def _degrade(self, names: list[str]) -> Iterator[tuple[str, Made]]:
        from stylemend.degradations.target import Target

        for name in tracked(names, len(names), "degrading"):
            truth, seed = self.truth.entries[name], seed_from(self.config.seed, name, self.task)
            image = read_image(truth.file("truth.png").path)
            target = Target.make(image, self._degradation, seed)
            arrays = {k: v for k, v in target.drawn.items() if isinstance(v, np.ndarray)}
            drawn = {k: np.asarray(v).item() for k, v in target.drawn.items() if k not in arrays}
            files = dict(map(_array_file, arrays, arrays.values(), strict=True))
            files["target.png"] = encode(target.pixels)
            if len(target.pixels) != len(image):
                files["input.png"] = encode(
                    resize(target.pixels, len(image), Image.Resampling.BICUBIC)
                )
            info = {"seed": seed, "drawn": drawn, "truth": truth.hashes, "settings": self.how}
            yield name, Made(files, info)

    def load(self, entry: Entry) -> Target:
        """One of this job's entries, in memory."""
        from stylemend.degradations.target import Target

        paths = (entry.folder / file for file in entry.hashes if file not in PICTURES)
        arrays = {
            p.stem: np.load(p) if p.suffix == ".npy" else read_image(p)[..., 0] for p in paths
        }
        pixels, drawn = read_image(entry.folder / "target.png"), entry.info["drawn"] | arrays
        return Target(pixels, self._degradation, drawn, entry.info["seed"])

    @cached_property
    def _degradation(self) -> Composition:
        from stylemend.degradations.composition import Composition

        return Composition.of(self.study.tasks[self.task])


def _array_file(name: str, array: np.ndarray) -> tuple[str, bytes]:
    if array.dtype == np.uint8 and array.ndim == 2:
        return f"{name}.png", encode(array)
    np.save(buffer := io.BytesIO(), array, allow_pickle=False)
    return f"{name}.npy", buffer.getvalue()
