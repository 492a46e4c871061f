"""The ground truth's side of pFID, computed once for all tasks and methods."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from stylemend.files import seed_from
from stylemend.images import read_image
from stylemend.pipeline.job import Job, plain
from stylemend.pipeline.truth import MakeTruth
from stylemend.pipeline.weights import hashes_of
from stylemend.store.entries import File, Index, Made, Recipe

if TYPE_CHECKING:
    from stylemend.metrics.patch_fid import Gaussian, Network

T = TypeVar("T")
STATISTICS = "statistics.safetensors"


@dataclass
class Cropping(Job[T]):
    """A job that takes pFID's crops."""

    @property
    def inception(self) -> str:
        return f"inception-{self.config.pfid.inception}"

    def statistics(self, pictures: Mapping[str, File], side: str) -> "Gaussian":
        """`side` sets ground truth and predictions apart, for independent crops."""
        from stylemend.metrics.patch_fid import crop_statistics

        pfid, seed = self.config.pfid, self.config.seed
        images = ((read_image(file.path), seed_from(seed, n, side)) for n, file in pictures.items())
        return crop_statistics(self._network, images, pfid.crops, pfid.crop_size, self.device)

    @cached_property
    def _network(self) -> "Network":
        from stylemend.metrics.patch_fid import load_inception

        return load_inception(self.config.pfid.inception, self.weights_folder, self.device)


@dataclass
class FitReference(Cropping[Index]):
    rule, stage, index = "fit_reference", "metrics", "scores/pfid/reference.json"

    def settings(self) -> dict[str, Any]:
        return {"pfid": self.config.pfid, "seed": self.config.seed}

    def work(self) -> Index:
        truth = self.read(MakeTruth(self.study)).entries
        pictures = {name: entry.file("truth.png") for name, entry in truth.items()}
        inputs = plain(self.settings()) | {"weights": hashes_of(self, [self.inception])}
        inputs["truth"] = {name: file.sha256 for name, file in pictures.items()}
        return self.store("scores/pfid").obtain(
            {"reference": Recipe(inputs, self.code)},
            lambda _: [
                ("reference", Made({STATISTICS: self.statistics(pictures, "truth").saved()}))
            ],
        )
