"""Loading a method, operator or metric named as `package.module:name` or `path/to/file.py:name`."""

import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from stylemend.errors import InputError
from stylemend.files import digest

_folders: set[Path] = set()  # of the files that have been run


def source_file(entry: str) -> Path:
    """The file that defines an entry point."""
    module = entry.rpartition(":")[0]
    if module.endswith(".py"):
        if not Path(module).is_file():
            raise InputError(f"there is no file {module}")
        return Path(module)
    try:
        spec = importlib.util.find_spec(module)
    except ModuleNotFoundError:
        spec = None
    if spec is None or spec.origin is None:
        raise InputError(f"the module {module} is not installed")
    return Path(spec.origin)


def load(entry: str) -> Any:
    location, _, name = entry.rpartition(":")
    if location.endswith(".py"):
        module = _run_file(Path(location).absolute())
    else:
        module = importlib.import_module(location)
    if not hasattr(module, name):
        raise InputError(f"{location} defines no {name}")
    return getattr(module, name)


def signature(function: Callable[..., Any]) -> inspect.Signature:
    """Its annotations are left unread, since they may name what only a type checker imports."""
    if sys.version_info < (3, 14):
        return inspect.signature(function)
    from annotationlib import Format

    return inspect.signature(function, annotation_format=Format.STRING)


def with_settings(
    entry: str | Callable[..., Any], settings: Mapping[str, Any], made: dict[str, Any]
) -> Callable[..., Any]:
    """A function gets its settings at each call. A class gets them once, and is kept in `made`."""
    found = load(entry) if isinstance(entry, str) else entry
    try:
        signature(found).bind_partial(**settings)
    except TypeError as error:
        raise InputError(f"The settings do not fit {entry}: {error}.") from None
    if not inspect.isclass(found):
        return partial(found, **settings)
    if (key := repr((entry, settings))) not in made:
        made[key] = found(**settings)
    return made[key]


def _run_file(path: Path) -> ModuleType:
    """Like a script, the file can import the modules beside it. Like a module, it runs once."""
    name = f"plugin_{digest(str(path))[:8]}"
    if name not in sys.modules:
        _forget_namesakes(path.parent)
        sys.path.insert(0, str(path.parent))
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None and spec.loader is not None
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _forget_namesakes(folder: Path) -> None:
    """Another plug-in's `utils` must not stand in for this one's."""
    for name, module in list(sys.modules.items()):
        top = name.partition(".")[0]
        if (folder / f"{top}.py").exists() or (folder / top).is_dir():
            file = Path(getattr(module, "__file__", None) or "")
            places = (other / part for other in _folders - {folder} for part in (top, f"{top}.py"))
            if any(map(file.is_relative_to, places)):
                del sys.modules[name]
    _folders.add(folder)
