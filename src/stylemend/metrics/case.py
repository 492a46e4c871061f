"""What a metric is given to judge one 8-bit prediction by."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch

from stylemend import plugins
from stylemend.degradations.target import Target
from stylemend.metrics.catalogue import Metric

T = TypeVar("T")


class Unscorable(Exception):
    """The metric has no value for this image, for the reason given."""


@dataclass
class Sharing:
    _shared: dict[Any, Any] = field(default_factory=dict, init=False)

    def shared(self, compute: Callable[[Any], T]) -> T:
        """`compute(self)`, computed once."""
        if compute not in self._shared:
            self._shared[compute] = compute(self)
        return self._shared[compute]


@dataclass
class Judges(Sharing):
    """Shares the networks behind the metrics, which always compute in float32."""

    weights: Path
    device: torch.device
    plugins: dict[str, Any] = field(default_factory=dict)  # others' metrics, each made once


@dataclass
class Case(Sharing):
    """One ground truth and its target. It shares their features among all predictions."""

    truth: np.ndarray
    target: Target
    judges: Judges

    def score(self, metric: Metric, prediction: np.ndarray) -> float:
        return plugins.load(metric.entries[0])(self, prediction, **metric.keywords)
