"""Building deepinv's objects from a config, where `{deepinv: optim.L2, sigma: 1}` is one."""

import inspect
from collections.abc import Mapping
from operator import attrgetter
from typing import Any

import torch

from stylemend.errors import InputError


def build(described: Any, side: int, device: torch.device) -> Any:
    """An object that takes an `img_size` or a `device` gets ours, unless it is given one."""
    if isinstance(described, list):  # deepinv takes sizes as tuples, and priors as lists
        items = [build(item, side, device) for item in described]
        return tuple(items) if all(isinstance(item, int | float) for item in items) else items
    if not isinstance(described, Mapping):
        return described
    settings = {key: build(value, side, device) for key, value in described.items()}
    if (name := settings.pop("deepinv", None)) is None:
        return settings
    import deepinv

    try:
        kind = attrgetter(name.removeprefix("deepinv."))(deepinv)
    except AttributeError:
        raise InputError(f"deepinv {deepinv.__version__} has no {name}.") from None
    signature, ours = inspect.signature(kind), {"img_size": (3, side, side), "device": device}
    settings = {key: value for key, value in ours.items() if key in signature.parameters} | settings
    try:
        signature.bind(**settings)
    except TypeError as error:
        takes = ", ".join(signature.parameters)
        raise InputError(f"deepinv's {name}: {error}. It takes {takes}.") from None
    built = kind(**settings)
    return built.to(device) if isinstance(built, torch.nn.Module | torch.Tensor) else built
