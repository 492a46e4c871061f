"""One of deepinv's physics as a degradation."""

from typing import Any

import torch
from torch import Tensor

from stylemend.deepinv_objects import build
from stylemend.degradations.base import Degradation, Parameters
from stylemend.errors import InputError
from stylemend.tensors import Draws, seeded_globals


class Physics(Degradation):
    """Whatever it draws when it is built, such as a mask, is the same for every image."""

    def __init__(self, **described: Any) -> None:
        self.described, self._built = described, dict[Any, Any]()

    def physics(self, side: int, device: torch.device) -> Any:
        if (side, device) not in self._built:
            with seeded_globals(0):  # on the CPU, which made the targets
                built = build(self.described, side, torch.device("cpu"))
            self._built[side, device] = built.to(device)
        return self._built[side, device]

    def model(self, x: Tensor, drawn: Parameters, draws: Draws) -> Tensor:
        physics, noisy = self.physics(x.shape[-1], x.device), []
        clean, seeds = physics.A(x), (draws.uniform(1) * 2**24).long().flatten().tolist()
        for y, seed in zip(clean.detach().split(1), seeds, strict=True):
            with seeded_globals(seed, x.device):
                noisy.append(physics.sensor(physics.noise(y)))
        # Some noise has no gradient, so it counts as added.
        return self._as_image(clean + (torch.cat(noisy) - clean).detach())

    def expected(self, x: Tensor, drawn: Parameters) -> Tensor:
        return self._as_image(self.physics(x.shape[-1], x.device).A(x))

    def _as_image(self, y: Tensor) -> Tensor:
        shape = tuple(getattr(y, "shape", ()))
        if len(shape) != 4 or shape[1] not in (1, 3) or shape[2] != shape[3] or y.is_complex():
            raise InputError(
                f"A task must give a square image, and {self.described['deepinv']} gives "
                f"measurements of shape {shape[1:]}."
            )
        return y.expand(-1, 3, -1, -1)
