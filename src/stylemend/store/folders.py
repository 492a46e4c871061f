"""Entries as folders, and which files are ours.

A file is ours if a record lists it with its hash. No other file is ever replaced or deleted.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from stylemend.errors import InputError
from stylemend.files import atomic, digest, folder_name, write_bytes
from stylemend.logs import log
from stylemend.store.code import is_ours
from stylemend.store.entries import RECORD, Entry, File, Made, Policy, Recipe, Shelf


class Store(Shelf):
    """One folder for each name. An entry that is superseded goes to `aside`, or is deleted."""

    def __init__(self, folder: Path, aside: Path | None = None, policy: Policy | None = None):
        super().__init__(policy or Policy())
        self.folder, self.aside = folder, aside

    def peek(self, name: str) -> Entry | None:
        """The entry that is in place, fresh or not."""
        return Entry.read(self.folder / folder_name(name))

    def holds(self, name: str, recipe: Recipe) -> bool:
        """A quick look that checks no file and moves nothing."""
        return any(self._made_from(recipe, name))

    def find(self, name: str, recipe: Recipe) -> Entry | None:
        place = self.folder / folder_name(name)
        for entry in filter(Entry.is_whole, self._made_from(recipe, name)):
            if entry != Entry.read(entry.folder):
                write_record(entry)
            if entry.folder == place:
                return entry
            self._vacate(place, entry)
            return _move(entry, place)
        return None

    def _made_from(self, recipe: Recipe, name: str) -> Iterator[Entry]:
        """The one in place, then those set aside."""
        place = self.folder / folder_name(name)
        earlier = sorted((self.aside / place.name).glob("*/")) if self.aside else []
        for entry in filter(None, map(Entry.read, (place, *earlier))):
            if self.policy.accepts(upgraded := _upgraded(entry, recipe), recipe):
                yield upgraded

    def put(self, name: str, recipe: Recipe, made: Made) -> Entry:
        hashes = {file: hashlib.sha256(content).hexdigest() for file, content in made.files.items()}
        place, info = self.folder / folder_name(name), dict(made.info)
        entry = Entry(place, recipe.key, hashes, info, recipe.code, self.policy.forced_by)
        if place.is_file():
            raise InputError(f"{place} is not stylemend's, and is in its way. Move it.")
        # Every byte is on the disk before the old entry is touched. The record then takes its
        # place first, so that a kill leaves no file of ours that a record does not list.
        contents = {entry.file(file).path: content for file, content in made.files.items()}
        with ExitStack() as renames:
            for path, content in {**contents, place / RECORD: _encoded(entry)}.items():
                renames.enter_context(atomic(path, locked=True)).write_bytes(content)
            self._vacate(place, entry)
        return entry

    def _vacate(self, place: Path, successor: Entry) -> None:
        if old := Entry.read(place):
            if self.aside and (old.key, old.code) != (successor.key, successor.code):
                _move(old, self.aside / place.name / digest(old.key, old.code)[:16])
            else:
                delete(old)
        for file in replace(successor, folder=place).files():
            _spare(file)


def _upgraded(entry: Entry, recipe: Recipe) -> Entry:
    """An entry of format 1 was made by the first edition of our code, and the user's as it is."""
    if not recipe.former or entry.key != recipe.former.key:
        return entry
    if recipe.former.edited > (entry.folder / RECORD).stat().st_mtime:
        return entry
    users_code = {module: mark for module, mark in recipe.code.items() if not is_ours(module)}
    return replace(entry, key=recipe.key, code=users_code)


def _encoded(entry: Entry) -> bytes:
    return json.dumps(entry.record(), indent=1).encode()


def write_record(entry: Entry, dated_like: Path | None = None) -> None:
    """For an entry that exists. A record's date stays that of its result."""
    status = (dated_like or entry.folder / RECORD).stat()
    write_bytes(entry.folder / RECORD, _encoded(entry))
    os.utime(entry.folder / RECORD, ns=(status.st_atime_ns, status.st_mtime_ns))


def _move(entry: Entry, folder: Path) -> Entry:
    """One of the two copies is whole at every moment, so a kill costs nothing."""
    moved = replace(entry, folder=folder)
    write_record(moved, dated_like=entry.folder / RECORD)
    for file, destination in zip(entry.files(), moved.files(), strict=True):
        if file.is_intact():
            destination.path.unlink(missing_ok=True)
            try:
                os.link(file.path, destination.path)
            except OSError:  # another disk, or one without links
                shutil.copy2(file.path, destination.path)
    delete(entry)
    return moved


def delete(entry: Entry) -> None:
    """Its own files, and its folder if nothing else is in it."""
    for file in entry.files():
        if file.is_intact():
            file.path.unlink()
    (entry.folder / RECORD).unlink()
    with suppress(OSError):
        entry.folder.rmdir()


def _spare(file: File) -> None:
    """Rename whatever someone else has put, or edited, where `file` is about to go."""
    path = file.path
    if path.exists() and not file.is_intact():
        names = (path.with_name(f"{path.stem}.kept-{n}{path.suffix}") for n in count(1))
        kept = path.rename(next(name for name in names if not name.exists()))
        log.warning("%s is not as stylemend wrote it, so it is kept as %s.", path, kept.name)
