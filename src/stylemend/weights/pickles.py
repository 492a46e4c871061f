"""Reading pickled networks as plain data.

NVIDIA's loader executes source text stored in the file. This one resolves a short list of names
to functions of its own and every other name to an inert placeholder, so nothing that a file names
is imported or called.
"""

import io
import pickle
from collections import OrderedDict
from typing import Any

import numpy as np
import torch
from torch import Tensor


class Inert:
    """Stands in for any object that we do not need, whatever the pickle does with it."""

    def __init__(self, *arguments: Any, **_: Any) -> None:
        self.arguments = arguments

    def __call__(self, *_: Any, **__: Any) -> "Inert":
        return self

    def _ignore(self, *_: Any) -> None:
        pass

    __setstate__ = __setitem__ = append = extend = add = _ignore


class Attributes(dict[str, Any]):
    """A dict that takes, and drops, the instance state that its original class had."""

    def __setstate__(self, _: Any) -> None:
        pass


def _module(saved: dict[str, Any]) -> Attributes:
    """A module's attributes, parameters, buffers and children in one dict."""
    state = saved["state"]
    parts = (state.get(part, {}) for part in ("_parameters", "_buffers", "_modules"))
    return Attributes(state, **{name: value for part in parts for name, value in part.items()})


def _storage(content: bytes) -> Tensor:
    storage = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
    return torch.empty(0, dtype=storage.dtype).set_(storage._untyped_storage)


def _tensor(storage: Tensor, offset: int, shape: Any, strides: Any, *_: Any) -> Tensor:
    return storage.as_strided(shape, strides, offset)


def _scalar(dtype: Inert, content: Any) -> Any:
    code = dtype.arguments[0]
    is_number = code in ("f4", "f8", "i4", "i8", "b1")
    return np.frombuffer(content, code)[0].item() if is_number else Inert()


_KNOWN: dict[tuple[str, str], Any] = {
    ("torch_utils.persistence", "_reconstruct_persistent_obj"): _module,
    ("torch.storage", "_load_from_bytes"): _storage,
    ("torch._utils", "_rebuild_tensor_v2"): _tensor,
    ("torch._utils", "_rebuild_parameter"): lambda tensor, *_: tensor,
    ("numpy.core.multiarray", "scalar"): _scalar,
    ("numpy._core.multiarray", "scalar"): _scalar,
}


class Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        # Each answer is a new object, because a pickle can set attributes on what it is given.
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict  # immutable, as a built-in type
        if (module, name) == ("dnnlib.util", "EasyDict"):
            return type(name, (Attributes,), {})
        if function := _KNOWN.get((module, name)):
            return lambda *arguments: function(*arguments)
        return type("Inert", (Inert,), {})
