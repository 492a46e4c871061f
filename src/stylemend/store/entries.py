"""Entries, and the one rule that says whether an entry is fresh.

An *entry* is one image's result at one stage: some files, and a record of their hashes and of the
*recipe* that they were made from. It is fresh if that recipe is the wanted one and its files still
have those hashes.
"""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from stylemend.errors import InputError
from stylemend.files import digest, file_digest, read_json

FORMAT = 2
RECORD = "record.json"


class File(NamedTuple):
    path: Path
    sha256: str

    def is_intact(self) -> bool:
        return self.path.is_file() and file_digest(self.path) == self.sha256


@dataclass(frozen=True)
class Entry:
    folder: Path
    key: str  # the hash of its recipe's inputs
    hashes: dict[str, str]  # of its files, by their path from `folder`
    info: dict[str, Any]
    code: dict[str, str] = field(default_factory=dict)
    forced_by: str = ""

    def file(self, name: str) -> File:
        return File(Path(os.path.normpath(self.folder / name)), self.hashes[name])

    def files(self) -> list[File]:
        return [self.file(name) for name in self.hashes]

    def is_whole(self) -> bool:
        return all(file.is_intact() for file in self.files())

    def record(self) -> dict[str, Any]:
        return {"format": FORMAT} | {k: v for k, v in vars(self).items() if k != "folder"}

    @classmethod
    def read(cls, folder: Path) -> "Entry | None":
        """The entry as its record describes it. A damaged record, or a stranger's, is none."""
        try:
            record = read_json(folder / RECORD, FORMAT)
            if record.pop("format") == 1 and "output" in (info := record["info"]):
                # In format 1, `stylemend restore` listed its result apart from its other files.
                record["hashes"][f"../../{info['name']}"] = info.pop("output")
                del info["photo"]
            return cls(folder, **record)
        except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
            return None


class Former(NamedTuple):
    """How to know a recipe's entry in format 1, whose records hold no code."""

    key: str
    edited: float = 0  # when the user last changed a file that this key does not cover


@dataclass(frozen=True)
class Recipe:
    """All that an entry depends on."""

    inputs: Mapping[str, Any]  # settings and hashes, as plain data
    code: dict[str, str] = field(default_factory=dict)  # from `code_of`
    former: Former | None = None

    @cached_property
    def key(self) -> str:
        return digest(self.inputs)


@dataclass(frozen=True)
class Policy:
    """The two ways in which a user can overrule the rule."""

    accept_old_code: bool = False
    forced_by: str = ""  # names a run that redoes its entries; its retries keep what it has made

    def accepts(self, entry: Entry, recipe: Recipe) -> bool:
        return (
            entry.key == recipe.key
            and (entry.code == recipe.code or self.accept_old_code)
            and self.forced_by in ("", entry.forced_by)
        )


class Made(NamedTuple):
    """What goes into a new entry."""

    files: Mapping[str, bytes]
    info: Mapping[str, Any] = {}


@dataclass
class Index:
    """Entries by name, and the cause for each name that has none."""

    entries: dict[str, Entry] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


Maker = Callable[[list[str]], Iterable[tuple[str, Made | str]]]


class Shelf:
    """A place for entries."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.given: list[Entry] = []
        self.gave_old_code = False

    def obtain(self, wanted: Mapping[str, Recipe], make: Maker) -> Index:
        """Give each wanted entry, or make it.

        `make` gets the names that have no fresh entry, if there are any. It yields each name with
        its content or the cause of its failure, and each is saved at once, so that work resumes.
        """
        found = {name: self.find(name, recipe) for name, recipe in wanted.items()}
        failures = {}
        if missing := [name for name, entry in found.items() if entry is None]:
            for name, made in make(missing):
                if isinstance(made, str):
                    failures[name] = made
                else:
                    found[name] = self.put(name, wanted[name], made)
        entries = {name: entry for name, entry in found.items() if entry}
        self.given += entries.values()
        self.gave_old_code |= any(e.code != wanted[name].code for name, e in entries.items())
        return Index(entries, failures)

    def obtain_one(self, name: str, recipe: Recipe, make: Callable[[], Made]) -> Entry:
        return self.obtain({name: recipe}, lambda _: [(name, make())]).entries[name]

    def find(self, name: str, recipe: Recipe) -> Entry | None:
        raise NotImplementedError

    def put(self, name: str, recipe: Recipe, made: Made) -> Entry:
        raise NotImplementedError


def attempt(make: Callable[[str], Made], name: str, blame: str = "") -> tuple[str, Made | str]:
    """What a `Maker` yields for one name. Bad input costs that entry alone."""
    try:
        return name, make(name)
    except InputError as error:
        return name, f"{blame}{error}"


class Notebook(Shelf):
    """Entries without files, each a line of one file. Scores are too many for a folder each."""

    def __init__(self, path: Path, policy: Policy) -> None:
        super().__init__(policy)
        self.path, self.entries = path, {entry.key: entry for entry in self._read(path)}

    @staticmethod
    def _read(path: Path) -> Iterator[Entry]:
        for line in path.read_bytes().splitlines() if path.exists() else []:
            try:
                record = json.loads(line)
                if record.pop("format") == FORMAT:
                    yield Entry(path.parent, **record)
            except (ValueError, KeyError, TypeError, AttributeError):
                continue  # a line that a kill cut short

    def find(self, name: str, recipe: Recipe) -> Entry | None:
        entry = self.entries.get(recipe.key)
        return entry if entry and self.policy.accepts(entry, recipe) else None

    def put(self, name: str, recipe: Recipe, made: Made) -> Entry:
        info, forced_by = dict(made.info), self.policy.forced_by
        entry = Entry(self.path.parent, recipe.key, {}, info, recipe.code, forced_by)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a") as file:
            file.write("\n" + json.dumps(entry.record()))
        self.entries[entry.key] = entry
        return entry
