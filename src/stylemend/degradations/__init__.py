"""True degradations and their differentiable models."""

from typing import Any


def __getattr__(name: str) -> Any:
    """`Degradation` is resolved on first use, so that reading the tasks does not import torch."""
    if name != "Degradation":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from stylemend.degradations.base import Degradation

    return Degradation
