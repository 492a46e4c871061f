"""The files that a user's own method or task depends on."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from stylemend import plugins
from stylemend.config.schema import Plugin
from stylemend.store.code import is_ours, modules_of


def data_files(plugin: Plugin | None, results: Path) -> list[Path]:
    """Those that it lists, and those that its settings name, from here or from its own folder."""
    if plugin is None or plugin.entry is None:
        return []
    named = list(plugin.files)
    for text in _texts(plugin.settings):
        for place in (Path(), plugins.source_file(plugin.entry).parent):
            with suppress(OSError, RuntimeError, ValueError):  # most text is no path at all
                path = place / Path(text).expanduser()
                # A setting such as `root: .` does not mean everything that lies around the results.
                if path.exists() and not results.resolve().is_relative_to(path.resolve()):
                    named.append(path)
    left_out = [path.resolve() for path in (results, *plugin.outputs)]
    return list(dict.fromkeys(file for path in named for file in _files_of(path, left_out)))


def _files_of(path: Path, left_out: list[Path]) -> Iterator[Path]:
    if path.resolve() in left_out:
        return
    if path.is_file():
        yield path
    for inside in sorted(path.iterdir()) if path.is_dir() else ():
        if not inside.name.startswith(".") and inside.name != "__pycache__":
            yield from _files_of(inside, [*left_out, path.resolve()])


def other_files(plugin: Plugin | None, results: Path) -> list[Path]:
    """Its data and its modules, apart from the file that defines it."""
    if plugin is None or plugin.entry is None:
        return []
    modules = {file for name, file in modules_of(plugin.entry).items() if not is_ours(name)}
    return [*data_files(plugin, results), *modules - {plugins.source_file(plugin.entry)}]


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str) and value:
        yield value
    elif isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)
