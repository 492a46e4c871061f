"""Checking what a Python caller passes, and fetching the weights that it implies."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from torch import Tensor

from stylemend.config.loading import typed, with_defaults
from stylemend.config.schema import Config
from stylemend.errors import InputError
from stylemend.priors import fetch_prior
from stylemend.tensors import to_images
from stylemend.weights import register

SLACK = 0.5 / 255  # what rounding to 8 bits takes care of


def pixels_of(images: Tensor, name: str) -> list[np.ndarray]:
    if not isinstance(images, Tensor):
        raise InputError(f"`{name}` should be a torch tensor, not a {type(images).__name__}.")
    shape = tuple(images.shape)
    if len(shape) != 4 or not shape[0] or shape[1] != 3 or not 16 <= shape[2] == shape[3] <= 4096:
        raise InputError(
            f"`{name}` should have shape (B, 3, S, S), with S from 16 to 4096, not {shape}."
        )
    check_range(images, name)
    return to_images(images.float())


def check_range(images: Tensor, name: str) -> None:
    if not images.is_floating_point():
        raise InputError(
            f"`{name}` should hold floats in [0, 1], not {images.dtype}. Divide by 255."
        )
    low, high = (value.item() for value in images.aminmax())
    if not -SLACK <= low <= high <= 1 + SLACK:
        raise InputError(
            f"`{name}` should be in [0, 1], and runs from {low:.3g} to {high:.3g}. "
            "Rescale it, or clamp it if it only overshoots."
        )


def config_with(**changes: Any) -> Config:
    return typed(with_defaults(changes))


@contextmanager
def in_plain_words() -> Iterator[None]:
    """The checks are the workflow's, but here there is no config to speak of."""
    try:
        yield
    except InputError as error:
        words = (
            str(error)
            .replace("Config key", "Setting")
            .replace("custom_tasks.custom.stages", "task")
        )
        raise InputError(words) from None


def fetch(name: str, config: Config) -> None:
    folder = register.weights_folder(config.weights)
    if name == "prior":
        fetch_prior(config.prior, config.resolution, folder)
    elif name in register.REGISTER:  # pyiqa fetches its own when it first scores
        register.fetch(name, folder)
