"""Pretrained generators behind one interface, `Prior`."""

from pathlib import Path

from stylemend.errors import InputError
from stylemend.priors import early_exit
from stylemend.priors.base import Prior
from stylemend.priors.checkpoint import read_generator
from stylemend.priors.mobilestylegan import MobileStyleGan
from stylemend.priors.stylegan2 import StyleGan2
from stylemend.weights import register

__all__ = ["Prior", "fetch_prior", "load_prior"]


def load_prior(
    name_or_file: str | Path,
    resolution: int | None = None,
    weights: str | Path | None = None,
    download: bool = True,
) -> Prior:
    """Load `mobilestylegan`, `ffhq`, `afhqcat`, `afhqdog`, `afhqwild`, or a StyleGAN2 `.pkl`.

    `resolution` is the side that the caller needs; MobileStyleGAN then skips its finer layers
    where it can. `weights` is the folder for downloads.
    """
    name, folder = str(name_or_file), register.weights_folder(weights)
    if download:
        fetch_prior(name, resolution, folder)
    path = register.locate(name, folder) if name in register.PRIORS else _checkpoint(name)
    if name != "mobilestylegan":
        prior: Prior = StyleGan2(read_generator(path))
    else:
        prior = MobileStyleGan(path)
        if side := register.exit_for(resolution):
            prior.exit_early(side, early_exit.load_head(folder, side))
    if resolution and resolution > prior.resolution:
        raise InputError(f"resolution is {resolution}, but {name} draws {prior.resolution} px.")
    return prior


def fetch_prior(name: str, resolution: int | None, folder: Path) -> list[Path]:
    """Make sure that the prior's files are there, and list them."""
    if name not in register.PRIORS:
        return [_checkpoint(name)]
    path = register.fetch(name, folder)
    if name == "mobilestylegan" and (side := register.exit_for(resolution)):
        return [path, early_exit.ensure_head(path, folder, side)]
    return [path]


def _checkpoint(name: str) -> Path:
    if not (path := Path(name).expanduser()).is_file():
        raise InputError(f"The prior '{name}' is no file and none of {', '.join(register.PRIORS)}.")
    return path
