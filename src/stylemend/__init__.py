"""Robust Unsupervised StyleGAN Image Restoration (Poirier-Ginter and Lalonde, CVPR 2023)."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Resolved on first use, so that the Snakefile and `--help` do not wait for torch.
_PUBLIC = {
    "degrade": "stylemend.api.degrading",
    "restore": "stylemend.api.restoring",
    "score": "stylemend.api.scoring",
    "mend": "stylemend.api.mending",
    "load_prior": "stylemend.priors",
    "restore_photos": "stylemend.photos.batch",
}


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'stylemend' has no attribute {name!r}")
    return getattr(import_module(_PUBLIC[name]), name)
