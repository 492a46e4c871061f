"""The files that a user's own method or task depends on."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from stylemend import plugins
from stylemend.config.schema import CustomMethod, CustomTask
from stylemend.store.code import is_ours, modules_of

Plugin = CustomMethod | CustomTask | None


def data_files(plugin: Plugin, results: Path) -> list[Path]:
    """Those that it lists, and those that its settings name. A folder stands for its files."""
    if plugin is None:
        return []
    files = []
    for named in (*map(str, plugin.files), *_texts(plugin.settings)):
        with suppress(OSError, RuntimeError):  # most text is no path at all
            if (path := Path(named).expanduser()).is_file():
                files.append(path)
            elif path.is_dir() and not results.resolve().is_relative_to(path.resolve()):
                inside = (f.relative_to(path) for f in sorted(path.rglob("*")) if f.is_file())
                files += [path / file for file in inside if not any(map(_is_hidden, file.parts))]
    return files


def other_files(plugin: Plugin, results: Path) -> list[Path]:
    """Its data and its modules, apart from the file that defines it."""
    if plugin is None or plugin.entry is None:
        return []
    modules = {file for name, file in modules_of(plugin.entry).items() if not is_ours(name)}
    return [*data_files(plugin, results), *modules - {plugins.source_file(plugin.entry)}]


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__pycache__"


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str) and value:
        yield value
    elif isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)
