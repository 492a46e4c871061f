"""The output folder of `stylemend restore`: its results, their hidden records, and its page."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock

from stylemend.errors import InputError
from stylemend.files import digest, file_digest, folder_name
from stylemend.logs import log
from stylemend.store.entries import RECORD, Entry, File, Made, Recipe
from stylemend.store.folders import Store, delete, write_record
from stylemend.store.listing import SUFFIXES
from stylemend.text.pages import render_page

RECORDS = ".before-after"
PAGE, PLAN = "before-after.html", "dry-run.html"


def beside(name: str) -> str:
    """A file of the folder, as its entry lists it."""
    return f"../../{name}"


class Album:
    def __init__(self, folder: Path) -> None:
        self.folder, self.store = folder, Store(folder / RECORDS)
        self.store.folder.mkdir(parents=True, exist_ok=True)
        self.lock = FileLock(self.store.folder / ".lock")

    def __enter__(self) -> Album:
        self.lock.acquire()
        self._record_the_first_page()
        # Whoever deletes a result wants the hidden pictures of that photo gone too.
        for entry in self._results():
            if not (self.folder / entry.info["name"]).exists():
                delete(entry)
        return self

    def __exit__(self, *_: Any) -> None:
        self.lock.release()

    def name_for(self, name: str, original: str) -> str:
        """`name`, or a numbered one if that is the result of another photo."""
        names, free = _numbered(name), list[str]()
        while len(free) < 20:  # deleted results leave gaps in the numbers
            entry = self.store.peek(candidate := next(names))
            if entry is None:
                free.append(candidate)
            elif entry.info["original"] == original:
                return self._unless_foreign(candidate, entry.file(beside(candidate)).is_intact())
        # If its record is damaged, the store keeps whatever file has that name.
        was_ours = (self.store.folder / folder_name(free[0]) / RECORD).exists()
        return self._unless_foreign(free[0], was_ours)

    def write_page(self, failures: Sequence[Any]) -> None:
        """It shows everything in the folder, from earlier runs too."""
        if plan := self.store.peek(PLAN):  # it is out of date, and holds copies of the photos
            delete(plan)
        values = {"entries": list(self._results()), "folder": self.folder, "failures": failures}
        self._write(PAGE, render_page(self.folder, "photos/photos.html", **values))

    def write_plan(self, plans: Sequence[Any]) -> None:
        self._write(PLAN, render_page(self.folder, "photos/plan.html", plans=plans))

    def found_mask(self, original: str) -> File | None:
        """The scratches that were found in the photo of that hash. They may have been edited."""
        entry = self.store.peek(f"mask-{original[:16]}")
        return entry.files()[0] if entry and entry.files()[0].path.exists() else None

    def keep_mask(self, name: str, original: str, png: bytes) -> Path:
        """It has an entry of its own, so that it outlives any result."""
        names = _numbered(f"masks/{name.removesuffix('.png')}.png")
        made = Made({beside(next(n for n in names if not (self.folder / n).exists())): png})
        return self.store.put(f"mask-{original[:16]}", Recipe({}), made).files()[0].path

    def _write(self, usual: str, page: bytes) -> None:
        name = next(each for each in _numbered(usual) if self._is_free_for(usual, each))
        recipe = Recipe({"page": digest(page.decode()), "name": name})
        entry = self.store.obtain_one(usual, recipe, lambda: Made({beside(name): page}))
        log.info("See %s", entry.files()[0].path)

    def _unless_foreign(self, name: str, is_ours: bool) -> str:
        if (self.folder / name).exists() and not is_ours:
            raise InputError(
                f"{self.folder / name} exists and is not our result for it. Move it first"
            )
        return name

    def _is_free_for(self, usual: str, name: str) -> bool:
        page = self.store.peek(usual)
        is_ours = page and beside(name) in page.hashes and page.file(beside(name)).is_intact()
        return bool(is_ours) or not (self.folder / name).exists()

    def _results(self) -> Iterator[Entry]:
        entries = map(Entry.read, sorted(self.store.folder.glob("*/")))
        return (entry for entry in entries if entry and "name" in entry.info)

    def _record_the_first_page(self) -> None:
        """In format 1 the page had no record, but it links to the hidden pictures."""
        page, place = self.folder / PAGE, self.store.folder / PAGE
        if page.is_file() and not place.exists() and f'"{RECORDS}/'.encode() in page.read_bytes():
            write_record(Entry(place, "", {beside(PAGE): file_digest(page)}, {}), dated_like=page)


def _numbered(name: str) -> Iterator[str]:
    """a.jpg.png, a (2).jpg.png and so on."""
    path = Path(name)
    stem = Path(path.stem).stem if Path(path.stem).suffix.lower() in SUFFIXES else path.stem
    yield name
    yield from (str(path.with_name(f"{stem} ({n}){path.name[len(stem) :]}")) for n in count(2))
