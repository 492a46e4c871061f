"""A job: the work of one rule, and whether it is due.

A job ends by writing its *index*, the one file that Snakemake waits for. The index holds the job's
result, its recipe, and a stamp of every file that it read or made. The job is due when any of that
differs, whatever Snakemake remembers. It then asks for each of its entries, and only those that
are not fresh are made.
"""

import atexit
import gc
import hashlib
import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, cast

from pydantic import TypeAdapter

from stylemend import devices
from stylemend.config.study import Study
from stylemend.files import file_digest, read_json, write_bytes
from stylemend.logs import logged
from stylemend.pipeline import orders, results
from stylemend.store.code import PACKAGE, code_of
from stylemend.store.entries import FORMAT, RECORD, Index, Made, Recipe, Shelf
from stylemend.store.folders import Store
from stylemend.weights.register import weights_folder

if TYPE_CHECKING:
    import torch


@dataclass
class Job[T]:
    """A subclass's fields are its rule's wildcards and params."""

    study: Study
    rule: ClassVar[str]
    stage: ClassVar[str]
    index: ClassVar[str]  # its path in the results folder
    gives: ClassVar[type] = Index

    def settings(self) -> dict[str, Any]:
        """All that the result depends on, apart from code and the files that `work` reads."""
        raise NotImplementedError

    def entry_points(self) -> list[str]:
        """The code that it reaches by name, and not by importing it."""
        return []

    def check(self) -> None:
        """Raise `InputError` before the run starts if it is plain that `work` would."""

    def work(self) -> T:
        raise NotImplementedError

    def __post_init__(self) -> None:
        self.config, self.folder = self.study.config, self.study.config.results
        self.weights_folder = weights_folder(self.config.weights)
        self.index_file = self.folder / self.index.format_map(vars(self))
        self.policy = orders.policy_for(self.index_file)
        self._stamps: dict[Path, list[Any]] = {}
        self._shelves: list[Shelf] = []
        self.unfinished = ""  # why the next run should try this job again

    @property
    def label(self) -> str:
        return self.rule

    @cached_property
    def code(self) -> dict[str, str]:
        return code_of(type(self).__module__, *self.entry_points())

    def why_due(self, accept_old_code: bool = False) -> str | None:
        """A sentence for the user. It is empty for a new job, and None if the job is not due."""
        try:
            index = read_json(self.index_file, FORMAT)
            if index["format"] < FORMAT:
                return self.upgrade_note()
            if causes := list(islice(self._differences(index, accept_old_code), 3)):
                return f"Redoing {self.label}, and what then differs: {'; '.join(causes)}."
            return None
        except FileNotFoundError, ValueError, KeyError, TypeError:
            return ""

    def upgrade_note(self) -> str:
        return "An earlier release made these results. All that still hold are kept."

    def _differences(self, index: Mapping[str, Any], accept_old_code: bool) -> Iterator[str]:
        yield from _changes(index["settings"], plain(self.settings()))
        if not accept_old_code and index["code"] != self.code:
            yield _code_changes(index["code"], self.code)
        if index["unfinished"]:
            yield index["unfinished"]
        for name, stamp in index["sources"].items():
            if not unchanged(Path(name), stamp):
                yield f"{name} changed"
        if not all(unchanged(self.folder / name, s) for name, s in index["files"].items()):
            yield "some results are new, copied, edited or gone"

    def execute(self, log: str, threads: int = 1, gpus: int = 0) -> None:
        # A fifth of the time to import torch and exit would go on searching it for garbage.
        gc.set_threshold(100_000)
        # Triton would fill the terminal with a report of leaks if its objects were left frozen.
        atexit.register(lambda: gc.unfreeze() if "triton" in sys.modules else gc.freeze())
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # torch's large pages halve the faults
        results.mark(self.folder)
        label = Path(log).relative_to(self.folder / "logs").with_suffix("")
        with logged(Path(log), str(label), orders.given(orders.QUIET)), ExitStack() as self.held:
            self.threads, self._gpus = threads, gpus
            index = {"format": FORMAT, "settings": plain(self.settings()), "code": self.code}
            index |= {"result": self.work(), "unfinished": self.unfinished, **self._watched()}
            if any(shelf.gave_old_code for shelf in self._shelves):
                index["code"] = None
            write_bytes(self.index_file, json.dumps(index, default=self._encoded).encode())

    def last_index(self) -> dict[str, Any]:
        """As the job last left it. It is empty if there is none in today's format."""
        with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
            if (index := read_json(self.index_file, FORMAT))["format"] == FORMAT:
                return index
        return {}

    def result(self) -> T:
        result = _adapter(self.gives).validate_python(read_json(self.index_file, FORMAT)["result"])
        if isinstance(result, Index):
            entries = result.entries.items()
            result.entries = {n: replace(e, folder=self.folder / e.folder) for n, e in entries}
        return cast(T, result)

    # What `work` uses.

    def read(self, other: Job[Any]) -> Any:
        self.hash_of(other.index_file)
        return other.result()

    def hash_of(self, path: Path) -> str:
        """A file's hash. The job is due again once it changes, appears or can be read."""
        self._stamps[path] = stamp = _stamp(path)
        stamp.append(_hash(path, *stamp))
        return stamp[-1]

    def store(self, path: str) -> Store:
        return self.shelf(
            Store(self.folder / path, self.folder / results.ASIDE / path, self.policy)
        )

    def shelf[S: Shelf](self, shelf: S) -> S:
        self._shelves.append(shelf)
        return shelf

    def publish(self, path: str, made: Made) -> Index:
        """Write files for people to read, which are quick to make and have one entry together."""
        place = self.folder / path
        for file in sorted(PACKAGE.glob("*/*.html")) + sorted(PACKAGE.glob("*/*.csv")):
            self.hash_of(file)  # the templates and the published values
        hashes = {name: hashlib.sha256(content).hexdigest() for name, content in made.files.items()}
        store, recipe = Store(place.parent), Recipe({"files": hashes, **made.info})
        index = store.obtain({place.name: recipe}, lambda _: [(place.name, made)])
        for file in (place / RECORD, *(f.path for f in index.entries[place.name].files())):
            self.hash_of(file)
        return index

    @cached_property
    def device(self) -> torch.device:
        """Claimed on first use, so that a job with nothing to make waits for no GPU."""
        device = self.held.enter_context(devices.claim(self.config.device, self._gpus))
        gc.freeze()
        gc.set_threshold(700)  # the default again, since a cycle may now hold a large tensor
        return device

    def _watched(self) -> dict[str, Any]:
        """Our own files go by their place in the results folder, so that it can move."""
        files, sources = {}, {}
        for path, stamp in self._stamps.items():
            if self.folder != Path() and path.is_relative_to(self.folder):
                files[self._encoded(path)] = stamp
            else:
                sources[str(path)] = stamp
        # Pictures are too many to hash before each run: a new size or date has the job check them.
        for store in (shelf for shelf in self._shelves if isinstance(shelf, Store)):
            for entry in store.given:
                for path in (entry.folder / RECORD, *(file.path for file in entry.files())):
                    files[self._encoded(path)] = _stamp(path)[:2]
        return {"files": files, "sources": sources}

    def _encoded(self, value: Any) -> Any:
        return os.path.relpath(value, self.folder) if isinstance(value, Path) else vars(value)


def plain(settings: Any) -> Any:
    """Typed settings as they are recorded."""
    return json.loads(json.dumps(settings, default=lambda v: getattr(v, "__dict__", str(v))))


_adapter: Any = cache(TypeAdapter)


def _stamp(path: Path) -> list[Any]:
    with suppress(OSError):
        status = path.stat()
        return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    return [None] * 3


def unchanged(path: Path, stamp: list[Any]) -> bool:
    """A stamp saves hashing. Where it differs, the hash decides, if there is one."""
    now = _stamp(path)
    if now[: len(stamp)] == stamp[:3]:
        return len(stamp) != 3 or not os.access(path, os.R_OK)
    with suppress(OSError):
        return len(stamp) == 4 and now[0] == stamp[0] and _hash(path, *now) == stamp[3]
    return False


@cache  # many jobs read the same file
def _hash(path: Path, *stamp: int) -> str:
    return file_digest(path)


def _changes(old: Any, new: Any, key: str = "") -> Iterator[str]:
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        for name in {**old, **new}:
            yield from _changes(old.get(name), new.get(name), name)
    elif old != new:
        values = f" from {json.dumps(old)} to {json.dumps(new)}"
        yield f"{key} changed{values if len(values) < 70 else ''}"


def _code_changes(old: Mapping[str, str] | None, new: Mapping[str, str]) -> str:
    if old is None:
        return "some of its results are from other code"
    changed = [module for module in {**old, **new} if old.get(module) != new.get(module)]
    return f"the code of {', '.join(changed[:3])} changed"
