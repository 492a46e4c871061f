"""Polite, patient requests. No error from here holds an address, which may hold the API key."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

import requests

from stylemend import __version__
from stylemend.errors import InputError
from stylemend.files import digest
from stylemend.logs import duration, log, tracked
from stylemend.store.entries import Entry, Former, Made, Notebook, Policy, Recipe
from stylemend.store.folders import Store

ATTEMPTS = 8
PHOTO_ATTEMPTS = 3  # for each size
SLOWEST_PAUSE = 30
LONGEST_WAIT = 3600
MAX_FAILURES_IN_A_ROW = 5  # then it is the server or the network, and not the photos
MAX_BYTES = 250_000_000  # Flickr takes uploads of up to 200 MB

RESUME = "Run again later to resume."


class Transient(Exception):
    """Worth another try."""

    def __init__(self, cause: str, wait: float | None = None) -> None:
        super().__init__(cause)
        self.wait = wait


class Gone(Exception):
    """The file no longer exists, or is of no use."""


class Failed(InputError):
    """It did not work this time, and may another day."""


class Client:
    """One request at a time, `pause` seconds apart, and further apart for a while after a 429."""

    def __init__(self, pause: float) -> None:
        self.pause, self.session = pause, requests.Session()
        self.slower = 0.0  # seconds added to the pause
        self.session.headers["User-Agent"] = f"stylemend/{__version__}"

    def get[T](
        self,
        url: str,
        read: Callable[[bytes], T],
        query: Mapping[str, Any] | None = None,
        attempts: int = ATTEMPTS,
        longest_wait: float = LONGEST_WAIT,
    ) -> T:
        """The reply as `read` makes it out. `read` can ask for another try with `Transient`."""
        for attempt in range(1, attempts + 1):
            time.sleep(self.pause + self.slower)
            try:
                return read(self._once(url, query))
            except Transient as error:
                cause = str(error)
                wait = self.pause * 2**attempt if error.wait is None else error.wait
            if wait > longest_wait:
                raise Failed(f"The server asks us to wait {duration(wait)}.")
            if attempt < attempts:
                log.info("%s; trying again in %.0f s.", cause, wait)
                time.sleep(wait)
        raise Failed(f"The server keeps failing: {cause}.")

    def _once(self, url: str, query: Mapping[str, Any] | None) -> bytes:
        try:
            with self.session.get(url, params=query, timeout=(15, 120), stream=True) as reply:
                status = f"HTTP {reply.status_code}"
                if reply.status_code == 429:
                    self.slower = min(SLOWEST_PAUSE, 2 * self.slower + self.pause)
                else:
                    self.slower *= 0.9
                if reply.status_code in (408, 429) or reply.status_code >= 500:
                    raise Transient(status, _seconds(reply.headers.get("Retry-After")))
                if reply.status_code in (404, 410):
                    raise Gone(status)
                if "photo_unavailable" in reply.url:  # Flickr's placeholder
                    raise Gone("withdrawn")
                if not reply.ok:
                    raise Failed(f"The server refused: {status}.")
                content = bytearray()
                for chunk in reply.iter_content(1 << 20):
                    content += chunk
                    if len(content) > MAX_BYTES:
                        raise Gone(f"larger than {MAX_BYTES // 10**6} MB")
                return bytes(content)
        except requests.RequestException as error:
            raise Transient(type(error).__name__) from None


def _seconds(retry_after: str | None) -> float | None:
    """`Retry-After` is a number of seconds, or a date."""
    if retry_after and retry_after.strip().isdecimal():
        return float(retry_after)
    try:
        return max(
            0, (parsedate_to_datetime(retry_after or "") - datetime.now(UTC)).total_seconds()
        )
    except ValueError, TypeError:
        return None


def read_photo(content: bytes) -> bytes:
    if not content or content.lstrip()[:1] == b"<":
        raise Transient("the reply was empty or a web page")
    return content


def fetch_photo(client: Client, sizes: Sequence[str]) -> Made:
    """From the first of its addresses that serves it. Flickr throttles some originals for good."""
    refused: list[tuple[str, Exception]] = []
    for url in sizes:
        try:
            patience = LONGEST_WAIT if url == sizes[-1] else SLOWEST_PAUSE
            content = client.get(url, read_photo, None, PHOTO_ATTEMPTS, patience)
        except (Failed, Gone) as error:
            if isinstance(error, Gone) and not refused:
                return Made({}, {"gone": str(error)})
            refused.append((url, error))
            continue
        # If the whole host was throttling and has just stopped, a larger size is there again.
        for larger, _ in refused:
            with suppress(Failed, Gone):
                return Made({"photo": client.get(larger, read_photo, attempts=1)}, {"url": larger})
        return Made({"photo": content}, {"url": url})
    raise refused[0][1]


class Downloads(NamedTuple):
    entries: dict[str, Entry]
    gone: dict[str, str]  # for good, and why
    failed: dict[str, str]  # this time


def download(
    client: Client, store: Store, urls: Mapping[str, Sequence[str]], insist: bool = False
) -> Downloads:
    """Each photo's entry, or why there is none. Only one that is gone is not asked for again.

    Photos that have failed before come last and never end a run, so that every rerun gets further.
    To `insist` is to end the run for any photo that fails for the first time.
    """
    wanted = {n: Recipe({"url": u[0]}, former=Former(digest(u[0]))) for n, u in urls.items()}
    failed = Notebook(store.folder.with_name(f"{store.folder.name}-failed.jsonl"), Policy())

    def fetch(names: list[str]) -> Iterator[tuple[str, Made | str]]:
        stubborn, failures_in_a_row = {name for name in names if failed.find(name, wanted[name])}, 0
        for name in tracked(sorted(names, key=stubborn.__contains__), len(names), "downloading"):
            try:
                yield name, fetch_photo(client, urls[name])
                failures_in_a_row = 0
            except Failed as error:
                if name not in stubborn:
                    failed.put(name, wanted[name], Made({}))
                    if (failures_in_a_row := failures_in_a_row + 1) == MAX_FAILURES_IN_A_ROW:
                        raise InputError(f"{error} {RESUME}") from None
                log.warning("%s: %s", name, error)
                yield name, str(error)
        if new := [n for n in names if insist and n not in stubborn and failed.find(n, wanted[n])]:
            raise InputError(
                f"{len(new)} photos did not download, such as {new[0]}. Run again: those that fail "
                "once more are left out until they work."
            )

    index = store.obtain(wanted, fetch)
    gone = {name: e.info["gone"] for name, e in index.entries.items() if "gone" in e.info}
    return Downloads(
        {n: e for n, e in index.entries.items() if n not in gone}, gone, index.failures
    )
