"""A network as a safetensors file, whose header says how it was trained."""

import json
from pathlib import Path
from typing import Any, TypeVar

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save

from stylemend.errors import InputError
from stylemend.mender.drafter import Drafter
from stylemend.mender.gauge import Gauge
from stylemend.mender.network import Network
from stylemend.mender.unet import UNet

FORMAT = 1
KEY = "stylemend"

Kind = TypeVar("Kind", Network, Drafter, Gauge)
KINDS = {"mend": Network, "drafter": Drafter, "gauge": Gauge}  # by their names in `train.network`


def encoded(network: UNet, history: list[dict[str, Any]]) -> bytes:
    """`history` has a record of each stretch of training. Weights are kept in 16 bits."""
    about = {"format": FORMAT, "widths": network.widths, "history": history}
    about["kind"] = type(network).__name__
    weights = {name: w.cpu().half().contiguous() for name, w in network.state_dict().items()}
    return save(weights, {KEY: json.dumps(about)})


def description(path: Path) -> dict[str, Any]:
    try:
        with safe_open(path, "pt") as file:
            about = json.loads((file.metadata() or {})[KEY])
    except FileNotFoundError:
        raise InputError(f"There is no file {path}.") from None
    except (OSError, SafetensorError, KeyError):
        raise InputError(f"{path} is damaged, or no network that `train` has made.") from None
    if about["format"] > FORMAT:
        raise InputError(f"{path} is from a newer stylemend. Please upgrade.")
    return about


def load_network(path: Path) -> Network:
    return load(path, Network)


def load(path: Path, kind: type[Kind]) -> Kind:
    about = description(path)
    if about.get("kind", "Network") != kind.__name__:
        wanted = "a network for `mend`" if kind is Network else f"a {kind.__name__.lower()}"
        raise InputError(f"{path} is not {wanted}: see `train.network`.")
    with torch.random.fork_rng([]):  # its first weights are random, and callers' draws stay theirs
        network = kind(about["widths"])
    network.load_state_dict(load_file(path))
    return network.requires_grad_(False)
