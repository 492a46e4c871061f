"""The ground truth's side of pFID and FID, computed once for all tasks and methods."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from stylemend.files import seed_from
from stylemend.images import read_image
from stylemend.pipeline.job import Job, plain
from stylemend.pipeline.truth import MakeTruth
from stylemend.pipeline.weights import hashes_of
from stylemend.store.entries import File, Index, Made, Recipe

if TYPE_CHECKING:
    from stylemend.metrics.patch_fid import Gaussian, Network

STATISTICS = "statistics.safetensors"
ENTRIES = {"pfid": "reference", "fid": "whole-images"}


@dataclass
class Cropping[T](Job[T]):
    """A job that takes pFID's crops, or FID's whole images."""

    @property
    def inception(self) -> str:
        return f"inception-{self.config.pfid.inception}"

    @property
    def set_metrics(self) -> list[str]:
        return [name for name, metric in self.study.metrics.items() if metric.of_the_set]

    def statistics(self, metric: str, pictures: Mapping[str, File], side: str) -> Gaussian:
        """`side` sets ground truth and predictions apart, for independent crops."""
        from stylemend.metrics.patch_fid import crop_statistics

        seed = self.config.seed
        images = ((read_image(file.path), seed_from(seed, n, side)) for n, file in pictures.items())
        return crop_statistics(self._network, images, *self.config.crops_of(metric), self.device)

    @cached_property
    def _network(self) -> Network:
        from stylemend.metrics.patch_fid import load_inception

        return load_inception(self.config.pfid.inception, self.weights_folder, self.device)


@dataclass
class FitReference(Cropping[Index]):
    rule, stage, index = "fit_reference", "metrics", "scores/pfid/reference.json"

    def settings(self) -> dict[str, Any]:
        return {"pfid": self.config.pfid, "seed": self.config.seed, "metrics": self.set_metrics}

    def work(self) -> Index:
        truth = self.read(MakeTruth(self.study)).entries
        pictures = {name: entry.file("truth.png") for name, entry in truth.items()}
        shared = {"weights": hashes_of(self, [self.inception])}
        shared["truth"] = {name: file.sha256 for name, file in pictures.items()}
        inputs = {"pfid": plain({"pfid": self.config.pfid, "seed": self.config.seed}), "fid": {}}
        metrics = {ENTRIES[metric]: metric for metric in self.set_metrics}

        def fit(name: str) -> tuple[str, Made]:
            return name, Made(
                {STATISTICS: self.statistics(metrics[name], pictures, "truth").saved()}
            )

        wanted = {name: Recipe(inputs[m] | shared, self.code) for name, m in metrics.items()}
        return self.store("scores/pfid").obtain(wanted, lambda names: map(fit, names))
