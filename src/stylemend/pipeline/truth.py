"""The `dataset` stage: the selected faces at the working resolution, as ground truth."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from stylemend.errors import InputError
from stylemend.files import folder_name
from stylemend.images import encode, read_image, resize
from stylemend.pipeline import format1
from stylemend.pipeline.align import FACES
from stylemend.pipeline.job import Job
from stylemend.pipeline.select import SelectFaces
from stylemend.store.entries import Index, Made, Recipe

IMAGES = "dataset/images"


@dataclass
class MakeTruth(Job[Index]):
    rule, stage, index = "make_truth", "dataset", "dataset/images.json"

    def settings(self) -> dict[str, Any]:
        return {"resolution": self.config.resolution}

    def work(self) -> Index:
        selection, side = self.read(SelectFaces(self.study)), self.config.resolution
        if selection.problem:
            raise InputError(selection.problem)

        def resized(name: str) -> Made:
            face = selection.faces[name]
            image = read_image(self.folder / FACES / folder_name(face.photo) / face.file)
            return Made({"truth.png": encode(resize(image, side))})

        def make(names: list[str]) -> Iterator[tuple[str, Made]]:
            with ThreadPoolExecutor(self.threads) as pool:
                yield from zip(names, pool.map(resized, names), strict=True)

        wanted = {
            name: Recipe(
                self.settings() | {"face": face.pixels}, self.code, format1.truth(side, face.pixels)
            )
            for name, face in selection.faces.items()
        }
        return self.store(IMAGES).obtain(wanted, make)
