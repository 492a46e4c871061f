"""The code that a result depends on: a module, and every module that it imports, unexecuted.

A module is known by its syntax tree, so comments, docstrings and layout do not count.
`editions.json` lists our modules as released. An edition rises only when results change, so an
upgrade recomputes no more than it must, while any edit of the user's counts.
"""

import ast
import json
import os
import sys
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from stylemend.files import digest, file_digest

PACKAGE = Path(__file__).parents[1]
EDITIONS = Path(__file__).with_name("editions.json")
# These decide no pixel and no score, or only through settings and hashes that a recipe has anyway.
# A job imports other jobs just to read their results.
NOT_FOLLOWED = tuple(
    f"stylemend.{name}."
    for name in (
        *("config", "store", "weights", "pipeline", "devices", "errors", "logs", "plugins"),
        *("degradations.tasks", "degradations.operators", "restoration.methods"),
        *("metrics.catalogue", "photos.album", "training.recipe"),
    )
)


def is_ours(module: str) -> bool:
    return module.startswith("stylemend.") and not module.endswith(".py")


def code_of(*entries: str) -> dict[str, str]:
    """A mark for each module that is not in its first edition: an edition, or else a hash."""
    marks, editions = {}, _editions()
    for module, file in sorted(modules_of(*entries).items()):
        mark, released = fingerprint(file), editions.get(module)
        if released is None or released["code"] != mark:
            marks[module] = mark
        elif released["edition"] > 1:
            marks[module] = f"edition {released['edition']}"
    return marks


def modules_of(*entries: str) -> dict[str, Path]:
    """Of entry points or modules, with our modules and the user's. Libraries do not count."""
    return {module: file for entry in entries for module, file in _reached_from(entry).items()}


@cache
def _reached_from(entry: str) -> dict[str, Path]:
    root, found = entry.rpartition(":")[0] or entry, {}
    folders, own_package = [Path(root).parent] if root.endswith(".py") else [], root.split(".")[0]

    def visit(module: str, file: Path | None) -> None:
        if file is None or module in found:
            return
        found[module] = file
        folders.extend(_added_to_path(file))
        for name in _imports(module, file):
            if name not in (*found, "stylemend") and not f"{name}.".startswith(NOT_FOLLOWED):
                visit(name, _locate(name, folders, own_package))

    visit(root, Path(root) if root.endswith(".py") else _locate(root, folders, own_package))
    return found


@cache
def fingerprint(file: Path) -> str:
    tree = _parsed(file)
    return (digest(_shape(tree)) if tree.body else file_digest(file))[:16]


@cache
def _editions() -> dict[str, Any]:
    return json.loads(EDITIONS.read_bytes())


@cache
def _parsed(file: Path) -> ast.Module:
    try:
        return ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):  # the job that imports it will say what is wrong
        return ast.Module([], [])


def _shape(node: Any) -> Any:
    """The tree as plain data. Empty fields are left out, since each Python adds new ones."""
    if isinstance(node, list):
        return [_shape(item) for item in node if not _is_docstring(item)]
    if not isinstance(node, ast.AST):
        return repr(node)
    fields = {name: _shape(value) for name, value in ast.iter_fields(node) if value is not None}
    return [type(node).__name__, {name: shape for name, shape in fields.items() if shape}]


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


@cache
def _imports(module: str, file: Path) -> list[str]:
    """Every name that may be a module which the file imports, with the packages above it."""
    package = module.split(".")[: None if file.name == "__init__.py" else -1]
    names: list[list[str]] = []
    for node in ast.walk(_parsed(file)):
        if isinstance(node, ast.Import):
            names += [alias.name.split(".") for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) + 1 - node.level] if node.level else []
            base = base + (node.module.split(".") if node.module else [])
            names += [[*base, alias.name] for alias in node.names]
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith("import_module"):
            names += [text.split(".") for text in _texts(node)]
    return sorted({".".join(name[:end]) for name in names for end in range(1, len(name) + 1)})


@cache
def _added_to_path(file: Path) -> list[Path]:
    """Research code often puts its own folders on `sys.path`. Any text in it may then name one."""
    if b"sys.path" not in file.read_bytes() or file.is_relative_to(PACKAGE):
        return []
    nodes = (node for node in ast.walk(_parsed(file)) if isinstance(node, ast.expr))
    places = (Path(), file.parent, *list(file.absolute().parents)[1:3])
    folders = (
        Path(place, *parts) for parts in {tuple(_texts(n)) for n in nodes} for place in places
    )
    return sorted(set(filter(os.path.isdir, folders)))


def _texts(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    for child in ast.iter_child_nodes(node):
        yield from _texts(child)


def _locate(module: str, folders: list[Path], own_package: str) -> Path | None:
    top, *_ = parts = module.split(".")
    if top == "stylemend":
        folders = [PACKAGE.parent]
    elif (home := _home(top)) and (top == own_package or not _is_library(home)):
        folders = [*folders, home]
    paths = (folder.joinpath(*parts) for folder in folders)
    files = (file for path in paths for file in (path / "__init__.py", Path(f"{path}.py")))
    return next(filter(Path.is_file, files), None)


@cache
def _home(package: str) -> Path | None:
    """The folder from which Python would import it."""
    if not package.isidentifier() or package in (*sys.stdlib_module_names, "__main__"):
        return None
    spec = find_spec(package)
    places = spec and [*(spec.submodule_search_locations or ()), spec.origin]
    return Path(places[0]).parent if places and places[0] else None


def _is_library(folder: Path) -> bool:
    return bool({"site-packages", "dist-packages"} & set(folder.parts))
