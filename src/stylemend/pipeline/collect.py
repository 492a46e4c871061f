"""The `collect` stage: a list of photos on disk, from any source."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from stylemend.dataset import flickr, manifest, sources
from stylemend.dataset.sources import Collection, Photo
from stylemend.dataset.web import Client
from stylemend.files import digest, folder_name
from stylemend.pipeline.job import Job
from stylemend.store.entries import Policy

DOWNLOADS = "dataset/photos"


@dataclass
class CollectPhotos(Job[Collection]):
    rule, stage, index, gives = "collect_photos", "collect", "dataset/photos.json", Collection

    def settings(self) -> dict[str, Any]:
        dataset = self.config.dataset
        settings = {"source": dataset.source, "path": dataset.path, "photos": dataset.photos}
        if dataset.source == "flickr":
            return settings | dataset.flickr.model_dump(exclude={"pause"})
        return settings | {"the list of photos": digest(self._names)}

    def work(self) -> Collection:
        self.policy = Policy()  # a search cannot be repeated, so forcing only retries failures
        dataset, downloads = self.config.dataset, self.store(DOWNLOADS)
        client, terms = Client(dataset.flickr.pause), dataset.flickr
        if dataset.source == "flickr":
            dates = terms.uploaded_from, terms.uploaded_until
            searches = [
                flickr.Search(client, text, terms.hits, *dates, terms.licences, terms.endpoint)
                for text in terms.queries
            ]
            return flickr.collect_flickr(searches, self.store("dataset/searches"), downloads)
        if dataset.path is None:
            return sources.collect_samples()
        if dataset.source == "folder":
            return sources.collect_folder(dataset.path, self._names, self.hash_of)
        self.hash_of(dataset.path)
        return manifest.collect_manifest(dataset.path, self._local, client, downloads, self.hash_of)

    def path_of(self, name: str, photo: Photo) -> Path:
        if photo.credit.source == "sample":
            return sources.sample_path(name)
        if photo.credit.source == "folder":
            return self._local / name
        return self.folder / DOWNLOADS / folder_name(name) / "photo"

    @cached_property
    def _names(self) -> list[str]:
        return sources.photo_names(self._local) if self.config.dataset.source == "folder" else []

    @property
    def _local(self) -> Path:
        dataset = self.config.dataset
        assert dataset.path is not None
        return dataset.path if dataset.source == "folder" else dataset.photos or dataset.path.parent
