"""The networks that a job's methods share, each loaded on first use."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from stylemend.metrics.lpips import Lpips
from stylemend.priors import Prior, fetch_prior, load_prior
from stylemend.restoration.acceleration import compiled
from stylemend.weights.register import EARLY_EXITS, fetch, locate


@dataclass
class Models:
    prior_name: str
    resolution: int
    weights: Path
    device: torch.device
    dtype: torch.dtype = torch.float32
    compile: bool = False
    download: bool = False  # a job's weights are there already, and its node may have no network
    plugins: dict[str, Any] = field(default_factory=dict)  # users' methods that are classes
    loading_seconds: float = 0
    menders: dict[tuple[Path, type], Any] = field(default_factory=dict, init=False)  # of `mend`

    def load_prior(self) -> Prior:
        return load_prior(self.prior_name, self.resolution, self.weights, self.download)

    def load_lpips(self) -> Lpips:
        return Lpips.load((fetch if self.download else locate)("vgg16", self.weights), self.dtype)

    @cached_property
    def prior(self) -> Prior:
        with self.loading():
            prior = self.load_prior().to(self.device)
        self._compile(prior, "forward")
        return prior

    @cached_property
    def lpips(self) -> Lpips:
        with self.loading():
            lpips = self.load_lpips().to(self.device)
        self._compile(lpips, "forward", "embed")
        return lpips

    @cached_property
    def sketching(self) -> "Models | None":
        """The same, with a prior that leaves at an earlier exit, if it has one."""
        if self.prior_name != "mobilestylegan" or self.resolution <= EARLY_EXITS[0]:
            return None
        models = replace(self, resolution=EARLY_EXITS[0])
        models.lpips = self.lpips
        with self.loading():
            fetch_prior(self.prior_name, models.resolution, self.weights)  # this fits the exit
            _ = models.prior
        return models

    @contextmanager
    def loading(self) -> Iterator[None]:
        """For work that is done once a job, and so is no part of an image's time."""
        start = time.perf_counter()
        yield
        self.loading_seconds += time.perf_counter() - start

    def precision_used(self) -> str:
        """Empty for a method that has used none of these networks."""
        return (
            str(self.dtype).removeprefix("torch.") if {"prior", "lpips"} & set(vars(self)) else ""
        )

    def uncompiled(self) -> AbstractContextManager[Any]:
        """For work done too rarely to repay compiling."""
        return torch.compiler.set_stance("force_eager") if self.compile else nullcontext()

    def _compile(self, network: torch.nn.Module, *methods: str) -> None:
        for method in methods if self.compile else ():
            setattr(network, method, compiled(getattr(network, method)))
