"""Any metric of pyiqa's that scores one image."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch

from stylemend.errors import InputError
from stylemend.metrics.case import Case, Unscorable
from stylemend.tensors import seeded_globals, to_batch

TRIAL_SIDE = 256


def score(case: Case, prediction: np.ndarray, name: str) -> float:
    judges = case.judges
    restored, truth = (to_batch([image], judges.device) for image in (prediction, case.truth))
    with _kept_in(folder_of(name, judges.weights)), seeded_globals(0, judges.device):
        if (key := f"pyiqa {name}") not in judges.plugins:
            judges.plugins[key] = _create(name, judges.device)
        try:
            value = judges.plugins[key](restored, truth).item()
        except torch.OutOfMemoryError:
            raise
        except (AssertionError, RuntimeError, ValueError) as error:  # most often, too few pixels
            raise Unscorable(f"pyiqa's {name} failed: {str(error).strip():.200}") from None
    if math.isnan(value):
        raise Unscorable(f"pyiqa's {name} gave no number")
    return value


def fetch(name: str, weights: Path) -> list[Path]:
    """Have pyiqa download what the metric needs, and list those files."""
    with _kept_in(folder := folder_of(name, weights)), seeded_globals(0):
        # Some metrics fetch a file only when they first score.
        _create(name, torch.device("cpu"))(*torch.rand(2, 1, 3, TRIAL_SIDE, TRIAL_SIDE))
    return sorted(filter(Path.is_file, folder.rglob("*")))


def folder_of(name: str, weights: Path) -> Path:
    return weights / "pyiqa" / name


def _create(name: str, device: torch.device) -> Any:
    import pyiqa

    return pyiqa.create_metric(name, device=device)


@contextmanager
def _kept_in(folder: Path) -> Iterator[None]:
    """Within this block, pyiqa's and torchvision's downloads lie in `folder`."""
    try:
        from pyiqa.utils import download_util
    except ImportError as error:
        raise InputError(f"pyiqa does not import ({error}): see the `paper` extra.") from error
    before = download_util.DEFAULT_CACHE_DIR, torch.hub.get_dir()
    download_util.DEFAULT_CACHE_DIR = str(folder)
    torch.hub.set_dir(folder)
    try:
        yield
    except OSError as error:
        raise InputError(
            f"pyiqa cannot get its weights into {folder} ({error}). Run the `weights` stage on a "
            "machine with network."
        ) from error
    finally:
        download_util.DEFAULT_CACHE_DIR = before[0]
        torch.hub.set_dir(before[1])
