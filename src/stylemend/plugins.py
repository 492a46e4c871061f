"""Loading a method or degradation named as `package.module:name` or `path/to/file.py:name`."""

import importlib
import importlib.util
import sys
from pathlib import Path
from typing import Any

from stylemend.errors import InputError
from stylemend.store.entries import digest


def source_file(entry: str) -> Path:
    """The file that defines an entry point. Its hash is the plug-in's version."""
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
        spec = importlib.util.spec_from_file_location(f"plugin_{digest(location)[:8]}", location)
        assert spec is not None and spec.loader is not None
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    else:
        module = importlib.import_module(location)
    if not hasattr(module, name):
        raise InputError(f"{location} defines no {name}")
    return getattr(module, name)
