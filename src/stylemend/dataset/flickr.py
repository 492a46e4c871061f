"""Searching Flickr and downloading what it finds, resuming photo by photo."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from itertools import count
from typing import Any

from stylemend.dataset.sources import Collection, Credit, Photo
from stylemend.dataset.web import ATTEMPTS, Client, Failed, Gone, Transient, download
from stylemend.errors import InputError
from stylemend.files import digest
from stylemend.logs import log
from stylemend.store.entries import Former, Made, Recipe
from stylemend.store.folders import Store, delete

KEY_VARIABLE = "FLICKR_API_KEY"
NOTICE = "This product uses the Flickr API but is not endorsed or certified by SmugMug, Inc."
PAGE_SIZE = 500
RESULT_CAP = 4000  # of one search; later pages repeat earlier ones
MAX_EMPTY_PAGES = 3  # in a row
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
    text: str
    wanted: int  # hits
    uploaded_from: date
    uploaded_until: date | None
    licences: list[int]
    endpoint: str

    def saved(self, store: Store) -> list[Hit]:
        """Flickr answers differently each time, so the saved list makes a set repeatable."""
        name, recipe = self._place()
        if (entry := store.peek(name)) and not entry.info["hits"]:  # format 1 saved even those
            delete(entry)
        return store.obtain_one(name, recipe, self._search).info["hits"]

    def check_key(self, store: Store) -> None:
        """With one request, unless the search is saved and so needs no key."""
        if not ((entry := store.peek(self._place()[0])) and entry.info["hits"]):
            now = int(datetime.now(UTC).timestamp())
            with suppress(Failed):  # a busy server says nothing about the key
                self._page(now, now, 1, attempts=2)

    def _place(self) -> tuple[str, Recipe]:
        terms = {
            "hits": self.wanted,
            "uploaded_from": str(self.uploaded_from),
            "uploaded_until": self.uploaded_until and str(self.uploaded_until),
            "licences": self.licences,
            "endpoint": self.endpoint,
        }
        key = digest(terms, self.text)
        return f"{self.text} {key[:8]}", Recipe(terms | {"text": self.text}, former=Former(key))

    def _search(self) -> Made:
        if not (hits := self.hits()):
            raise InputError(
                f"Flickr found nothing for '{self.text}'. It sometimes answers so by mistake, so "
                "run again; if that does not help, change dataset.flickr."
            )
        return Made({}, {"hits": hits})

    def hits(self) -> list[Hit]:
        start, last = datetime.combine(self.uploaded_from, time.min, UTC), self.uploaded_until
        # A fixed end keeps new uploads from shifting the pages as we read them.
        end = datetime.combine(last, time.max, UTC) if last else datetime.now(UTC)
        found: dict[str, Hit] = {}
        for hit in self._between(int(start.timestamp()), int(end.timestamp())):
            if _number(hit.get("license"), -1) in self.licences:
                found.setdefault(str(hit["id"]), hit)
            if len(found) == self.wanted:
                break
        return list(found.values())

    def _between(self, start: int, end: int) -> Iterator[Hit]:
        seen: set[str] = set()
        empty_pages, last_page = 0, RESULT_CAP
        # Flickr may give fewer hits a page than we ask for, and may leave any page empty.
        for page in count(1):
            for _ in range(2):
                if (reply := self._page(start, end, page))["photo"]:
                    break
            new = [hit for hit in reply["photo"] if str(hit["id"]) not in seen]
            seen.update(str(hit["id"]) for hit in new)
            yield from new
            empty_pages = 0 if reply["photo"] else empty_pages + 1
            repeats = bool(reply["photo"]) and not new
            # An empty reply may also say that there are no pages.
            last_page = _number(reply.get("pages")) or last_page
            if repeats or empty_pages == MAX_EMPTY_PAGES or page >= last_page:
                break
        total = _number(reply.get("total")) or len(seen) + 1
        if total > RESULT_CAP and start < end:  # only narrower dates reach the rest
            middle = (start + end) // 2
            yield from self._between(middle + 1, end)
            yield from self._between(start, middle)

    def _page(self, start: int, end: int, page: int, attempts: int = ATTEMPTS) -> dict[str, Any]:
        query = {
            "method": "flickr.photos.search",
            "api_key": api_key(),
            "format": "json",
            "nojsoncallback": 1,
            "text": self.text,
            "min_upload_date": start,
            "max_upload_date": end,
            "license": ",".join(map(str, self.licences)),
            "content_types": 0,
            "media": "photos",
            "safe_search": 1,
            "sort": "relevance",
            "extras": ",".join(["license", "owner_name", *(f"url_{size}" for size in SIZES)]),
            "per_page": PAGE_SIZE,
            "page": page,
        }
        try:
            return self.client.get(self.endpoint, _read_page, query, attempts)
        except Gone as error:
            raise InputError(f"There is no search at dataset.flickr.endpoint: {error}.") from None


def _read_page(content: bytes) -> dict[str, Any]:
    try:
        reply = json.loads(content.replace(api_key().encode(), b"[key]"))
        if reply["stat"] == "ok":
            return {**reply["photos"], "photo": list(reply["photos"]["photo"])}
    except ValueError, KeyError, TypeError:
        raise Transient("the reply was not Flickr's JSON") from None
    code = _number(reply.get("code"), -1)
    cause = f"Flickr's error {code}, {reply.get('message')}"
    if code in TRANSIENT_CODES:
        raise Transient(cause)
    raise InputError(f"{cause}." + (f" Check {KEY_VARIABLE}." if code == 100 else ""))


def sizes_of(hit: Hit) -> list[str]:
    """Their addresses, the largest first. Owners can withhold any size."""
    return [url for size in SIZES if (url := hit.get(f"url_{size}"))]


def collect_flickr(searches: Sequence[Search], saved: Store, photos: Store) -> Collection:
    found: dict[str, tuple[str, Hit]] = {}
    for search in searches:
        hits = search.saved(saved)
        log.info("'%s': %d hits", search.text, len(hits))
        for hit in hits:
            found.setdefault(f"flickr-{hit['id']}", (search.text, hit))

    urls = {name: sizes for name, (_, hit) in found.items() if (sizes := sizes_of(hit))}
    downloads, collection = download(searches[0].client, photos, urls), Collection()
    if downloads.failed:
        log.warning("`--forcerun collect` tries the %d failed photos again.", len(downloads.failed))
    for name, (text, hit) in found.items():
        if name not in downloads.entries:
            cause = (downloads.gone | downloads.failed).get(name, "no size is offered")
            collection.failures[name] = f"unavailable: {cause}"
            continue
        credit = Credit(
            source=downloads.entries[name].info.get("url", urls[name][0]),
            title=str(hit.get("title", "")),
            author=str(hit.get("ownername") or hit.get("owner", "")),
            licence=LICENCES.get(_number(hit["license"]), f"Flickr licence {hit['license']}"),
            link=f"https://www.flickr.com/photos/{hit.get('owner')}/{hit['id']}",
            query=text,
        )
        collection.photos[name] = Photo(downloads.entries[name].hashes["photo"], credit)
    return collection
