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
from stylemend.store.folders import Store

DOWNLOADS, SEARCHES = "dataset/photos", "dataset/searches"


@dataclass
class CollectPhotos(Job[Collection]):
    rule, stage, index, gives = "collect_photos", "collect", "dataset/photos.json", Collection

    def settings(self) -> dict[str, Any]:
        dataset = self.config.dataset
        settings = dataset.model_dump(include={"source", "path", "photos", "first"})
        if dataset.source == "flickr":
            return settings | dataset.flickr.model_dump(exclude={"pause"})
        return settings | {"the list of photos": digest(self._names)}

    def work(self) -> Collection:
        self.policy = Policy()  # a search cannot be repeated, so forcing only retries failures
        dataset, downloads = self.config.dataset, self.store(DOWNLOADS)
        if dataset.source == "flickr":
            return flickr.collect_flickr(self._searches(), self.store(SEARCHES), downloads)
        if dataset.path is None:
            return sources.collect_samples()
        if dataset.source == "folder":
            return sources.collect_folder(dataset.path, self._names, self.hash_of)
        self.hash_of(dataset.path)
        listed, client = manifest.read_manifest(dataset.path), Client(dataset.flickr.pause)
        listed = listed[: dataset.first]
        collected = manifest.collect_manifest(listed, self._local, client, downloads, self.hash_of)
        if collected.may_grow:
            self.unfinished = "some photos did not download last time"
        return collected

    def check(self) -> None:
        for search in self._searches() if self.config.dataset.source == "flickr" else ():
            search.check_key(Store(self.folder / SEARCHES))

    def path_of(self, name: str, photo: Photo) -> Path:
        downloaded = self.folder / DOWNLOADS / folder_name(name) / "photo"
        if self.config.dataset.source == "flickr":
            return downloaded
        return manifest.local_file(name, photo.credit.source, self._local) or downloaded

    def _searches(self) -> list[flickr.Search]:
        terms = self.config.dataset.flickr
        client, dates = Client(terms.pause), (terms.uploaded_from, terms.uploaded_until)
        return [
            flickr.Search(client, text, terms.hits, *dates, terms.licences, terms.endpoint)
            for text in terms.queries
        ]

    @cached_property
    def _names(self) -> list[str]:
        """Of the photos that are on this disk."""
        dataset = self.config.dataset
        if dataset.path is None:
            return []
        if dataset.source == "folder":
            return sources.photo_names(dataset.path)[: dataset.first]
        listed = manifest.read_manifest(dataset.path)
        return [face["photo"] for face in listed if (self._local / face["photo"]).is_file()]

    @property
    def _local(self) -> Path:
        dataset = self.config.dataset
        path = dataset.path or Path()
        return path if dataset.source == "folder" else dataset.photos or path.parent
