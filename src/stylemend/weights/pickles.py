"""Reading pickled networks as plain data.

NVIDIA's loader executes source text stored in the file. This one resolves a short list of names
to functions of its own and every other name to an inert placeholder, so nothing that a file names
is imported or called. Most published weights are in the format of PyTorch 1.5, which `torch.load`
reads only by trusting the file, so that format is read here too.
"""

import io
import pickle
from collections import OrderedDict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from stylemend.errors import InputError

OLD_FORMAT = 0x1950A86A20F9469CFC6C  # the number that such a file starts with
DTYPES = {
    "HalfStorage": torch.float16,
    "BFloat16Storage": torch.bfloat16,
    "FloatStorage": torch.float32,
    "DoubleStorage": torch.float64,
    "ByteStorage": torch.uint8,
    "IntStorage": torch.int32,
    "LongStorage": torch.int64,
    "BoolStorage": torch.bool,
}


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


def _old_format(content: bytes) -> Any:
    """Three pickles of header, the object, a list of its storages, and then each one's numbers."""
    file = io.BytesIO(content)
    magic, _version, _system = (Reader(file).load() for _ in range(3))
    if magic != OLD_FORMAT:
        raise pickle.UnpicklingError("not a file that torch.save wrote")
    saved = (reader := _StorageReader(file)).load()
    for key in Reader(file).load():
        file.seek(8, io.SEEK_CUR)  # its length once more
        storage = reader.unread.pop(key).view(torch.uint8).numpy()
        if file.readinto(storage) < len(storage):
            raise EOFError
    if reader.unread:
        raise EOFError
    return saved


def _tensor(storage: Tensor, offset: int, shape: Any, strides: Any, *_: Any) -> Tensor:
    return storage.as_strided(shape, strides, offset)


def _scalar(dtype: Inert, content: Any) -> Any:
    code = dtype.arguments[0]
    is_number = code in ("f4", "f8", "i4", "i8", "b1")
    return np.frombuffer(content, code)[0].item() if is_number else Inert()


_KNOWN: dict[tuple[str, str], Any] = {
    ("torch_utils.persistence", "_reconstruct_persistent_obj"): _module,
    ("torch.storage", "_load_from_bytes"): _old_format,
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
        if module == "torch" and name in DTYPES:
            return DTYPES[name]  # immutable too
        if function := _KNOWN.get((module, name)):
            return lambda *arguments: function(*arguments)
        return type("Inert", (Inert,), {})


class _StorageReader(Reader):
    """Each storage is a flat tensor, whose numbers come later in the file."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, encoding="latin1")
        self.unread: dict[str, Tensor] = {}

    def persistent_load(self, name: Any) -> Tensor:
        _, dtype, key, _device, length, *_ = name
        return self.unread.setdefault(key, torch.empty(length, dtype=dtype))


def read_tensors(path: Path) -> dict[str, Tensor]:
    """The named tensors that any version of `torch.save` wrote, on the CPU."""
    content = path.read_bytes()
    try:
        is_zip = content.startswith(b"PK")
        saved = torch.load(path, "cpu", weights_only=True) if is_zip else _old_format(content)
        if not all(isinstance(value, Tensor) for value in saved.values()):
            raise TypeError
    except Exception as error:  # a damaged pickle can raise anything
        raise InputError(f"{path} is truncated, unsafe or not a file of weights.") from error
    # A network that was trained on several GPUs has this prefix.
    return {name.removeprefix("module."): tensor for name, tensor in saved.items()}
