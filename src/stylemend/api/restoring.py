"""`stylemend.restore`."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

from stylemend import devices, plugins
from stylemend.api.arguments import config_with, fetch, in_plain_words
from stylemend.api.degrading import Damaged
from stylemend.config.loading import validated
from stylemend.config.schema import settings_section
from stylemend.config.study import check_resolution
from stylemend.errors import InputError
from stylemend.pipeline.restore import restoring_seed, tuned_for
from stylemend.restoration.methods import BUILT_IN, Custom, Method
from stylemend.restoration.problem import quietly
from stylemend.restoration.solve import Request, solve_in_batches
from stylemend.tensors import to_batch

RESTORING = ("prior", "seed", "precision", "device", "batch_size", "compile", "weights")


def restore(damaged: Damaged, method: str | Callable[..., Any], **settings: Any) -> Tensor:
    """Restore with a built-in method, at its paper's settings unless told otherwise, or your own.

    `settings` are the method's, and those of `config.yaml` that RESTORING lists.
    """
    if not isinstance(damaged, Damaged):
        raise InputError(
            "`restore` takes what `degrade` gives, which also says what the damage is."
        )
    own = plugins.signature(method).parameters if callable(method) else ()  # these stay its own
    ours = [key for key in RESTORING if key in settings and key not in own]
    shared = {"seed": damaged.seed} | {key: settings.pop(key) for key in ours}
    with in_plain_words():
        config, chosen = (
            config_with(resolution=damaged.resolution, **shared),
            _method(method, settings),
        )
        if not isinstance(chosen, Custom):
            check_resolution(config)
    if not chosen.can_do(damaged.task):
        raise InputError(f"{method} cannot do the task {damaged.task.name}.")
    device = devices.choose(config.device)
    models, batch_size = tuned_for(config, chosen, device, len(damaged.targets))
    models.download = True  # on first use, since a user's method may need no weights at all
    requests = (
        Request(name, target, restoring_seed(config.seed, name, damaged.task.name), {})
        for name, target in damaged.targets.items()
    )
    for name in sorted(set(chosen.weights()) - {"prior", "vgg16"}):
        fetch(name, config)
    with (
        devices.repeatable(device),
        devices.reusing_memory(),
        torch.inference_mode(False),
        torch.enable_grad(),
    ):
        outcomes = [
            o
            for batch in solve_in_batches(chosen, requests, models, batch_size, quietly)
            for o in batch
        ]
    for outcome in (outcome for outcome in outcomes if outcome.failure):
        raise InputError(f"Image {outcome.name} was not restored: it {outcome.failure}.")
    return to_batch([outcome.pictures["final"] for outcome in outcomes], damaged.device)


def _method(method: str | Callable[..., Any], settings: Mapping[str, Any]) -> Method:
    if callable(method):
        return Custom(method, settings)
    if method not in BUILT_IN:
        raise InputError(f"There is no method '{method}'. The methods are {', '.join(BUILT_IN)}.")
    kind = BUILT_IN[method]
    return kind(**dict(validated(settings_section(kind), settings)))
