"""The networks that a job's methods share, each loaded on first use."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from stylemend.metrics.lpips import Lpips
from stylemend.priors import Prior, load_prior
from stylemend.restoration.acceleration import compiled
from stylemend.weights.register import locate


@dataclass
class Models:
    prior_name: str
    resolution: int
    weights: Path
    device: torch.device
    dtype: torch.dtype = torch.float32
    compile: bool = False

    def load_prior(self) -> Prior:
        return load_prior(self.prior_name, self.resolution, self.weights, download=False)

    def load_lpips(self) -> Lpips:
        return Lpips.load(locate("vgg16", self.weights), self.dtype)

    @cached_property
    def prior(self) -> Prior:
        prior = self.load_prior().to(self.device)
        self._compile(prior, "forward")
        return prior

    @cached_property
    def lpips(self) -> Lpips:
        lpips = self.load_lpips().to(self.device)
        self._compile(lpips, "forward", "embed")
        return lpips

    def uncompiled(self) -> AbstractContextManager[Any]:
        """For work done too rarely to repay compiling."""
        return torch.compiler.set_stance("force_eager") if self.compile else nullcontext()

    def _compile(self, network: torch.nn.Module, *methods: str) -> None:
        for method in methods if self.compile else ():
            setattr(network, method, compiled(getattr(network, method)))
