"""What must be known before the first job: that the files are there, and how much work there is."""

import math
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

from stylemend import plugins
from stylemend.config.loading import refuse
from stylemend.config.schema import Plugin
from stylemend.config.study import Study
from stylemend.dataset.manifest import read_manifest
from stylemend.dataset.review import read_decisions
from stylemend.dataset.sources import SAMPLES, photo_names
from stylemend.errors import InputError
from stylemend.pipeline import results
from stylemend.pipeline.select import review_file
from stylemend.weights.register import PRIORS


class Plan:
    def __init__(self, study: Study) -> None:
        self.study, self.config = study, study.config
        if self.config.prior not in PRIORS and not Path(self.config.prior).is_file():
            refuse("prior", f"'{self.config.prior}' is no file and none of {', '.join(PRIORS)}.")
        self._check_dataset()
        self._check_results()
        read_decisions(review_file(self.config))
        used = {"methods": study.rows, "tasks": study.tasks, "metrics": study.metrics}
        for kind, names in used.items():
            for name in names:
                plugin = getattr(self.config, f"custom_{kind}").get(name)
                _check_plugin(f"custom_{kind}.{name}", plugin, self.config.results)

    @cached_property
    def photos(self) -> int:
        dataset = self.config.dataset
        if dataset.path is None:
            hits = dataset.flickr.hits * len(dataset.flickr.queries)
            return hits if dataset.source == "flickr" else len(SAMPLES)
        listed = photo_names if dataset.source == "folder" else read_manifest
        return len(listed(dataset.path)[: dataset.first])

    @property
    def images(self) -> int:
        """An estimate, to size jobs with: no face has been found yet."""
        dataset = self.config.dataset
        if not dataset.count or dataset.source == "manifest":
            return max(1, self.photos)
        return dataset.count * (len(dataset.flickr.queries) if dataset.source == "flickr" else 1)

    @property
    def shards(self) -> int:
        """How many jobs share the images of one run and task."""
        return math.ceil(self.images / self.config.images_per_job)

    def _check_dataset(self) -> None:
        source, path, review = (
            getattr(self.config.dataset, k) for k in ("source", "path", "review")
        )
        if source in ("samples", "flickr"):
            if path:
                refuse("dataset.path", f"'{source}' takes no path. Set dataset.source to folder.")
        elif not path:
            refuse("dataset.path", f"it is needed when dataset.source is {source}.")
        elif not (path.is_dir() if source == "folder" else path.is_file()):
            refuse("dataset.path", f"there is no {source} at {path}.")
        dataset = self.config.dataset
        if dataset.first and not path:
            refuse("dataset.first", "it applies only to a folder or a manifest.")
        if dataset.photos and not dataset.photos.is_dir():
            refuse("dataset.photos", f"there is no folder at {dataset.photos}.")
        if review and not review.is_file():
            refuse("dataset.review", f"there is no file {review}.")

    def _check_results(self) -> None:
        folder, dataset = self.config.results, self.config.dataset
        if {"{", "}"} & set(str(folder)):
            refuse("results", "Snakemake cannot write to a folder with braces in its name.")
        for key, path, ours in (
            ("dataset.path", dataset.path, "manifest.json"),
            ("dataset.review", dataset.review, "audit.csv"),
        ):
            if path and path.resolve() == (folder / "dataset" / ours).resolve():
                refuse(key, "this run would overwrite it. Copy it to another name first.")
        if taken := results.strangers(folder):
            refuse("results", f"{taken[0]} is not stylemend's. Choose another folder.")


def _check_plugin(key: str, plugin: Plugin | None, results: Path) -> None:
    if plugin is None or plugin.entry is None:
        return
    if getattr(plugin, "deepinv", None) and not find_spec("deepinv"):
        refuse(f"{key}.deepinv", "deepinv is not installed: see the `deepinv` extra.")
    try:
        plugins.source_file(plugin.entry)
    except InputError as error:
        refuse(f"{key}.entry", f"{error}.")
    for path in plugin.files:
        if not path.exists():
            refuse(f"{key}.files", f"there is no file {path}.")
        if path.resolve() == results.resolve():
            refuse(f"{key}.files", f"{path} is the results folder. List the files themselves.")
