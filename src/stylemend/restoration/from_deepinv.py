"""One of deepinv's reconstructors as a method."""

from typing import Any

import deepinv
import torch
from torch import Tensor
from torch.nn import functional as F

from stylemend.deepinv_objects import build
from stylemend.degradations.from_deepinv import Physics
from stylemend.degradations.inverse import ROUNDING
from stylemend.degradations.masks import Masking
from stylemend.degradations.noise import GaussianNoise
from stylemend.errors import InputError
from stylemend.restoration.problem import Problem
from stylemend.tensors import seeded_globals


class Reconstructor:
    def __init__(self, **described: Any) -> None:
        self.described = described
        self.built: Any = None

    def __call__(self, problem: Problem) -> Tensor:
        if self.built is None:
            with problem.models.loading(), seeded_globals(0, problem.target.device):
                self.built = build(self.described, problem.resolution, problem.target.device).eval()
        # One image at a time, since deepinv's solvers stop, and scale their steps, by the batch.
        return torch.cat(list(map(self._reconstruct, problem.one_by_one()))).float()

    @torch.no_grad()
    def _reconstruct(self, problem: Problem) -> Tensor:
        y, physics = _measured(problem)
        try:
            return self.built(y, physics)
        except AttributeError as error:
            if error.obj is not physics:
                raise
            raise InputError(
                f"deepinv's {self.described['deepinv']} needs `{error.name}`, which this task's "
                "operator does not have. Leave the task out with `only`."
            ) from None


def _measured(problem: Problem) -> tuple[Tensor, Any]:
    """The target and its physics, in the most special form that fits, which is the fastest."""
    (first, *rest), y, side = (
        problem.degradation.stages,
        problem.target.contiguous(),
        problem.resolution,
    )
    if isinstance(first, Physics):
        physics = first.physics(side, y.device)
        return y[:, : physics.A(y.new_zeros(1, 3, side, side)).shape[1]], physics
    noise = deepinv.physics.GaussianNoise(max(ROUNDING**0.5, problem.noise_level.item()))
    size, physics = (3, side, side), deepinv.physics
    if isinstance(first, Masking) and all(isinstance(stage, GaussianNoise) for stage in rest):
        assert problem.mask is not None
        return y, physics.Inpainting(
            size, problem.mask.repeat(1, 3, 1, 1), noise_model=noise, device=y.device
        )

    def operator(x: Tensor, **_: Any) -> Tensor:
        return problem.operator(x.float()).to(x.dtype)  # its samplers work in float64

    def adjoint(y: Tensor, **_: Any) -> Tensor:
        return problem.adjoint(y.float()).to(y.dtype)

    if problem.is_linear:
        return y, physics.LinearPhysics(operator, adjoint, size, noise, device=y.device)
    curved = physics.Physics(operator, noise)
    curved.A_dagger = lambda y, **_: F.interpolate(y, side, mode="bicubic")  # where solvers start
    return y, curved
