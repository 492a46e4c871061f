"""Searching Flickr and downloading what it finds, resuming photo by photo."""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from pathlib import Path
from typing import Any

from stylemend.dataset.sources import Credit, Photo, photo_index
from stylemend.dataset.web import Client, Gone, Transient, download
from stylemend.errors import InputError
from stylemend.logs import Progress, log
from stylemend.store.entries import Index, Store, digest

KEY_VARIABLE = "FLICKR_API_KEY"
NOTICE = "This product uses the Flickr API but is not endorsed or certified by SmugMug, Inc."
PAGE_SIZE = 500
RESULT_CAP = 4000  # of one search; later pages repeat earlier ones
TRANSIENT_CODES = (0, 10, 105, 201)
SIZES = ("o", "6k", "5k", "4k", "3k", "k", "h", "l", "c", "z")  # largest first
LICENCES = {
    0: "All rights reserved",
    7: "No known copyright restrictions",
    8: "US Government Work",
    9: "CC0",
    10: "Public Domain Mark",
} | {
    number: f"CC {terms} {version}"
    for version, numbers in (("2.0", (4, 2, 5, 1, 6, 3)), ("4.0", range(11, 17)))
    for number, terms in zip(
        numbers, ("BY", "BY-NC", "BY-SA", "BY-NC-SA", "BY-ND", "BY-NC-ND"), strict=True
    )
}

Hit = dict[str, Any]


def api_key() -> str:
    if key := os.environ.get(KEY_VARIABLE, "").strip():
        return key
    raise InputError(
        f"Searching Flickr needs an API key in the environment variable {KEY_VARIABLE}. Apply at "
        "https://www.flickr.com/services/apps/create/ (new keys need a Pro account). Without one, "
        "set dataset.source to `folder` for your own photos, or to `manifest` for a shared set."
    )


def _number(value: Any, default: int = 0) -> int:
    """Flickr's numbers come as integers, as strings, or empty."""
    return int(value) if str(value).strip().isdecimal() else default


@dataclass
class Search:
    client: Client
    settings: Mapping[str, Any]
    text: str

    def hits(self) -> list[Hit]:
        first, last = (self.settings[end] for end in ("uploaded_from", "uploaded_until"))
        start = datetime.combine(date.fromisoformat(first), time.min, UTC)
        # A fixed end keeps new uploads from shifting the pages as we read them.
        end = (
            datetime.combine(date.fromisoformat(last), time.max, UTC) if last else datetime.now(UTC)
        )
        found: dict[str, Hit] = {}
        for hit in self._between(int(start.timestamp()), int(end.timestamp())):
            if _number(hit.get("license"), -1) in self.settings["licences"]:
                found.setdefault(str(hit["id"]), hit)
            if len(found) == self.settings["hits"]:
                break
        return list(found.values())

    def _between(self, start: int, end: int) -> Iterator[Hit]:
        seen: set[str] = set()
        for page in range(1, RESULT_CAP // PAGE_SIZE + 1):
            reply = self._page(start, end, page)
            new = [hit for hit in reply["photo"] if str(hit["id"]) not in seen]
            seen.update(str(hit["id"]) for hit in new)
            yield from new
            if not new or page >= _number(reply.get("pages"), default=page + 1):
                break
        total = _number(reply.get("total"), default=len(seen) + 1)
        if total > RESULT_CAP and start < end:  # only narrower dates reach the rest
            middle = (start + end) // 2
            yield from self._between(middle + 1, end)
            yield from self._between(start, middle)

    def _page(self, start: int, end: int, page: int) -> dict[str, Any]:
        query = {
            "method": "flickr.photos.search",
            "api_key": api_key(),
            "format": "json",
            "nojsoncallback": 1,
            "text": self.text,
            "min_upload_date": start,
            "max_upload_date": end,
            "license": ",".join(map(str, self.settings["licences"])),
            "content_types": 0,
            "media": "photos",
            "safe_search": 1,
            "sort": "relevance",
            "extras": ",".join(["license", "owner_name", *(f"url_{size}" for size in SIZES)]),
            "per_page": PAGE_SIZE,
            "page": page,
        }
        try:
            return self.client.get(self.settings["endpoint"], _read_page, query)
        except Gone as error:
            raise InputError(f"There is no search at dataset.flickr.endpoint: {error}.") from None


def _read_page(content: bytes) -> dict[str, Any]:
    try:
        reply = json.loads(content.replace(api_key().encode(), b"[key]"))
        if reply["stat"] == "ok":
            return {**reply["photos"], "photo": list(reply["photos"]["photo"])}
    except (ValueError, KeyError, TypeError):
        raise Transient("the reply was not Flickr's JSON") from None
    code = _number(reply.get("code"), -1)
    cause = f"Flickr's error {code}, {reply.get('message')}"
    if code in TRANSIENT_CODES:
        raise Transient(cause)
    raise InputError(f"{cause}." + (f" Check {KEY_VARIABLE}." if code == 100 else ""))


def largest_size(hit: Hit) -> str | None:
    """Its address. Owners can withhold any size."""
    return next(filter(None, (hit.get(f"url_{size}") for size in SIZES)), None)


def collect_flickr(settings: Mapping[str, Any], pause: float, folder: Path) -> Index:
    client, searches = Client(pause), Store(folder / "searches")
    found: dict[str, tuple[str, Hit]] = {}
    shared = {name: value for name, value in settings.items() if name != "queries"}
    for text in settings["queries"]:
        # Flickr answers differently each time, so the saved list is what makes a set repeatable.
        key = digest(shared, text)
        name = f"{text} {key[:8]}"
        search = searches.get(name, key) or searches.put(
            name, key, {}, hits=Search(client, settings, text).hits()
        )
        log.info("'%s': %d hits", text, len(search.info["hits"]))
        for hit in search.info["hits"]:
            found.setdefault(str(hit["id"]), (text, hit))

    photos, index, store, progress = {}, Index(), Store(folder / "photos"), Progress(len(found))
    for done, (number, (text, hit)) in enumerate(found.items()):
        name = f"flickr-{number}"
        progress.update(done, "downloading")
        if not (url := largest_size(hit)):
            index.failures[name] = "unavailable: no size is offered"
            continue
        if isinstance(entry := download(client, store, name, url), str):
            index.failures[name] = f"unavailable: {entry}"
            continue
        index.entries[name] = entry
        credit = Credit(
            source=url,
            title=str(hit.get("title", "")),
            author=str(hit.get("ownername") or hit.get("owner", "")),
            licence=LICENCES.get(_number(hit["license"]), f"Flickr licence {hit['license']}"),
            link=f"https://www.flickr.com/photos/{hit.get('owner')}/{number}",
            query=text,
        )
        photos[name] = Photo(str(entry.folder / "photo"), entry.hashes["photo"], credit)
    return photo_index(photos, index, "flickr")
