"""`stylemend.score`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from stylemend import devices
from stylemend.api.arguments import config_with, fetch, in_plain_words, pixels_of
from stylemend.api.degrading import Damaged
from stylemend.config.metrics import metrics_named
from stylemend.config.schema import Config
from stylemend.degradations.target import Target
from stylemend.errors import InputError
from stylemend.files import seed_from
from stylemend.logs import log
from stylemend.metrics import patch_fid
from stylemend.metrics.case import Case, Judges, Unscorable
from stylemend.metrics.catalogue import MIN_FID_SAMPLES, Metric
from stylemend.weights import register

SCORING = ("pfid", "custom_metrics", "seed", "device", "weights")


def score(
    restored: Tensor,
    images: Tensor,
    metrics: str | Sequence[str] = ("psnr", "ssim", "lpips"),
    damaged: Damaged | None = None,
    **settings: Any,
) -> dict[str, Tensor]:
    """Each metric's value for each image, (B,), or NaN where it has none. An FID is one number.

    `fidelity` and `l1` need `damaged`. `settings` are those of `config.yaml` that SCORING lists.
    """
    predictions, truths = pixels_of(restored, "restored"), pixels_of(images, "images")
    if restored.shape != images.shape:
        shapes = f"{tuple(restored.shape)} and {tuple(images.shape)}"
        raise InputError(f"`restored` and `images` should have the same shape, not {shapes}.")
    if damaged and (len(damaged.targets), damaged.resolution) != (len(truths), len(truths[0])):
        raise InputError(f"`damaged` was not made from these images: it is {damaged}.")
    for name in settings.keys() - SCORING:
        raise InputError(f"`score` has no setting '{name}'. It has {', '.join(SCORING)}.")
    with in_plain_words():
        config = config_with(resolution=len(truths[0]), metrics=metrics, **settings)
        wanted = metrics_named(config.metrics, config)
    # Only metrics that were refused without `damaged` look at a target.
    targets: Mapping[str, Any] = (
        damaged.targets if damaged else dict.fromkeys(map(str, range(len(truths))))
    )
    for name, metric in wanted.items():
        _prepare(name, metric, next(iter(targets.values())), config)
    judges = Judges(register.weights_folder(config.weights), devices.choose(config.device))
    values: dict[str, Any] = {name: [] for name in wanted}
    with devices.repeatable(judges.device), devices.reusing_memory():
        for prediction, truth, target in zip(predictions, truths, targets.values(), strict=True):
            case = Case(truth, target, judges)
            for name in (name for name in wanted if not wanted[name].of_the_set):
                values[name].append(_value(name, wanted[name], case, prediction))
        for name in (name for name in wanted if wanted[name].of_the_set):
            values[name] = _frechet(name, list(targets), predictions, truths, config, judges)
    as_asked = {"accuracy": "lpips"} if "lpips" in config.metrics else {}
    return {as_asked.get(n, n): torch.tensor(v, dtype=torch.float64) for n, v in values.items()}


def _prepare(name: str, metric: Metric, target: Target | None, config: Config) -> None:
    if name == "seconds":
        raise InputError("`seconds` is measured by the workflow. Here, time `restore` yourself.")
    if (metric.needs_target or metric.needs_mask) and target is None:
        raise InputError(f"{name} compares with the damaged images, so pass `damaged` too.")
    if metric.needs_mask and target and "mask" not in target.drawn:
        raise InputError(f"{name} is for tasks with a mask.")
    inception = [f"inception-{config.pfid.inception}"] if metric.of_the_set else []
    for weights in (*metric.weights, *inception):
        fetch(weights, config)


def _value(name: str, metric: Metric, case: Case, prediction: np.ndarray) -> float:
    try:
        return case.score(metric, prediction)
    except Unscorable as reason:
        log.warning("An image has no %s: %s.", name, reason)
        return torch.nan


def _frechet(
    name: str,
    names: list[str],
    predictions: list[np.ndarray],
    truths: list[np.ndarray],
    config: Config,
    judges: Judges,
) -> float:
    crops, size = config.crops_of(name)
    if size > config.resolution or crops * len(names) < 2:
        raise InputError(f"{name} needs two samples or more, of {size} px each.")
    if crops * len(names) < MIN_FID_SAMPLES:
        log.warning(
            "This %s is from only %d samples, too few to rank methods by.", name, crops * len(names)
        )
    network = patch_fid.load_inception(config.pfid.inception, judges.weights, judges.device)
    ours, theirs = (
        patch_fid.crop_statistics(
            network,
            zip(images, (seed_from(config.seed, n, side) for n in names), strict=True),
            crops,
            size,
            judges.device,
        )
        for images, side in ((predictions, "prediction"), (truths, "truth"))
    )
    return ours.distance(theirs)
