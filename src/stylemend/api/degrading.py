"""`stylemend.degrade`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from stylemend.api.arguments import config_with, in_plain_words, pixels_of
from stylemend.config.loading import suggestion
from stylemend.config.tasks import check_size, known_tasks
from stylemend.degradations.base import Degradation
from stylemend.degradations.composition import Composition
from stylemend.degradations.target import Target
from stylemend.degradations.tasks import Stage, Task
from stylemend.errors import InputError
from stylemend.files import seed_from
from stylemend.tensors import to_batch


@dataclass(frozen=True, repr=False)
class Damaged:
    """Degraded images, with all that a method may know of how they were degraded."""

    task: Task
    targets: Mapping[str, Target]  # by the image's name
    resolution: int
    seed: int
    device: torch.device

    @property
    def target(self) -> Tensor:
        """The pixels, (B, 3, s, s)."""
        return to_batch([target.pixels for target in self.targets.values()], self.device)

    def __repr__(self) -> str:
        return f"<{len(self.targets)} images of {self.resolution} px under {self.task.name}>"


def degrade(
    images: Tensor,
    task: str | Sequence[Mapping[str, Any]] | Degradation,
    seed: int = 0,
    names: Sequence[str] | None = None,
) -> Damaged:
    """Damage images by a task's name, a list of built-in operators, or your own `Degradation`.

    With the `names` that the workflow knows the images by, the targets are the workflow's.
    """
    pixels = pixels_of(images, "images")
    names = list(map(str, range(len(pixels)) if names is None else names))
    if not len(pixels) == len(names) == len(set(names)):
        raise InputError(f"`names` should have {len(pixels)} different names, one for each image.")
    chain = {"custom": {"stages": task}} if isinstance(task, list | tuple) else {}
    with in_plain_words():
        config = config_with(resolution=len(pixels[0]), seed=seed, custom_tasks=chain)
        if isinstance(task, Degradation):
            chosen, degradation = Task("custom", (Stage(repr(task), {}),)), Composition((task,))
        else:
            known, name = known_tasks(config), "custom" if chain else str(task)
            if name not in known:
                raise InputError(f"There is no single task '{name}'.{suggestion(name, known)}")
            check_size(chosen := known[name], config.resolution)
            degradation = Composition.of(chosen)
    targets = {
        name: Target.make(image, degradation, seed_from(config.seed, name, chosen.name))
        for name, image in zip(names, pixels, strict=True)
    }
    return Damaged(chosen, targets, config.resolution, config.seed, images.device)
