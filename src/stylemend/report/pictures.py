"""Where each method's pictures are, in one form for scoring and for the figures."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from stylemend.store.entries import Entry, Index


@dataclass(frozen=True)
class Picture:
    path: Path
    sha256: str

    @classmethod
    def of(cls, entry: Entry, file: str) -> "Picture":
        return cls(entry.folder / file, entry.hashes[file])


Pictures = dict[str, dict[str, Picture]]  # by phase, then by image


def read_runs(indexes: Iterable[str | Path], task: str) -> dict[str, Index]:
    """A task's results by run, from shard indexes at `<run>/<task>/<shard>.json`."""
    shards: dict[str, list[Path]] = {}
    for path in map(Path, indexes):
        if path.parent.name == task:
            shards.setdefault(path.parents[1].name, []).append(path)
    return {run: Index.read(*paths) for run, paths in shards.items()}


def pictures_of(targets: Index, runs: Mapping[str, Index]) -> dict[str, Pictures]:
    """By run, with `input` first."""
    resized = {
        name: Picture.of(entry, "input.png" if "input.png" in entry.hashes else "target.png")
        for name, entry in targets.entries.items()
    }
    pictures = {"input": {"final": resized}}
    for run, index in runs.items():
        phases = pictures[run] = {}
        for name, entry in index.entries.items():
            for phase in entry.info["phases"]:
                phases.setdefault(phase, {})[name] = Picture.of(entry, f"{phase}.png")
        phases.setdefault("final", {})
    return pictures
