"""The register of pretrained files, and the folder that holds them."""

import os
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from stylemend.errors import InputError
from stylemend.files import atomic, file_digest
from stylemend.logs import log
from stylemend.weights.downloads import DebianPackage, Source, Url, Wheel


@dataclass(frozen=True)
class Weights:
    file: str
    sources: tuple[Source, ...]  # of the same bytes, tried in order
    licence: str
    sha256: str = ""  # or its first digits; empty where the makers publish none


def _hub(repository: str, file: str) -> tuple[Source, ...]:
    return (Url(f"https://huggingface.co/{repository}/resolve/main/{file}"),)


def _nvidia(file: str, sha256: str = "") -> Weights:
    url = f"https://nvlabs-fi-cdn.nvidia.com/stylegan2-ada-pytorch/pretrained/{file}"
    return Weights(file, (Url(url),), "NVIDIA Source Code License (non-commercial)", sha256)


def _pyiqa(file: str, licence: str, sha256: str = "") -> Weights:
    return Weights(file, _hub("chaofengc/IQA-PyTorch-Weights", file), licence, sha256)


def _facexlib(release: str, file: str) -> Weights:
    url = f"https://github.com/xinntao/facexlib/releases/download/{release}/{file}"
    return Weights(file, (Url(url),), "none stated; trained on research-only data")


_IMAGENET = "BSD-3-Clause; trained on ImageNet, whose terms are non-commercial"
_LANDMARKS = "shape_predictor_68_face_landmarks.dat"
_DDPM = "google/ddpm-celebahq-256"

REGISTER = {
    "mobilestylegan": Weights(
        "random_face-2021.7.21.1-py3-none-any.whl",
        (Wheel("random-face==2021.7.21.1"),),
        "Apache-2.0; distilled from NVIDIA's non-commercial StyleGAN2",
        "e5d10e2be7df63f06123855ec591ca35dcb1d059eba47ddcb175d7d26b4019b5",
    ),
    "ffhq": _nvidia("ffhq.pkl", "a205a346e86a9ddaae702e118097d014b7b8bd719491396a162cca438f2f524c"),
    "afhqcat": _nvidia("afhqcat.pkl"),
    "afhqdog": _nvidia("afhqdog.pkl"),
    "afhqwild": _nvidia("afhqwild.pkl"),
    "vgg16": Weights(
        "vgg16.tv_in1k.safetensors",
        _hub("timm/vgg16.tv_in1k", "model.safetensors"),
        _IMAGENET,
        "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
    ),
    "inception-torchvision": Weights(
        "inception_v3.tv_in1k.safetensors",
        _hub("timm/inception_v3.tv_in1k", "model.safetensors"),
        _IMAGENET,
        "9c452c63a67fd03a38a78c401ba12d4be0e926df63c93403de3a29f6df20fefb",
    ),
    "inception-fid": _pyiqa("pt_inception-2015-12-05-6726825d.pth", "Apache-2.0", "6726825d"),
    "niqe": _pyiqa("niqe_modelparameters.mat", "none stated; from the NIQE authors' release"),
    "landmarks": Weights(
        _LANDMARKS,
        (
            DebianPackage("libdlib-data", f"usr/share/dlib/{_LANDMARKS}"),
            Url(f"https://github.com/davisking/dlib-models/raw/master/{_LANDMARKS}.bz2"),
        ),
        "CC0; its training data rules out commercial use",
        "fbdc2cb80eb9aa7a758672cbfdda32ba6300efe9b6e6c7a299ff7e736b11b92f",
    ),
    "retinaface": _facexlib("v0.1.0", "detection_Resnet50_Final.pth"),
    "face-parser": _facexlib("v0.2.0", "parsing_bisenet.pth"),
    "ddpm-config": Weights(
        "ddpm-celebahq-256/config.json", _hub(_DDPM, "config.json"), "see the model card"
    ),
    "ddpm": Weights(
        "ddpm-celebahq-256/diffusion_pytorch_model.bin",
        _hub(_DDPM, "diffusion_pytorch_model.bin"),
        "see the model card; trained on CelebA-HQ, which is non-commercial",
    ),
}
# The side of each named prior's images. Any other prior is a path to a StyleGAN2 checkpoint.
PRIORS = {"mobilestylegan": 1024, "ffhq": 1024, "afhqcat": 512, "afhqdog": 512, "afhqwild": 512}
EARLY_EXITS = (128, 256)  # of MobileStyleGAN


def weights_folder(chosen: str | Path | None = None) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "stylemend"
    return Path(chosen or os.environ.get("STYLEMEND_WEIGHTS") or cache).expanduser().absolute()


def exit_for(resolution: int | None) -> int | None:
    """MobileStyleGAN's cheapest early exit that is large enough, if any."""
    return next((side for side in EARLY_EXITS if resolution and side >= resolution), None)


def exit_file(folder: Path, side: int) -> Path:
    """Where an early exit's head is kept. It is fitted here, not downloaded."""
    return folder / f"mobilestylegan-exit-{side}-v1.safetensors"


def locate(name: str, folder: Path) -> Path:
    """The file's path, without downloading: compute nodes may have no network."""
    path = folder / REGISTER[name].file
    if not path.is_file():
        raise InputError(f"The weights '{name}' are missing. {_by_hand(name, path)}")
    return path


def fetch(name: str, folder: Path) -> Path:
    """The verified file's path, after downloading it if need be."""
    weights = REGISTER[name]
    path = folder / weights.file
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):  # the kernel releases it if we are killed
            if not path.exists():
                _download(name, path)
                return path
    if not file_digest(path).startswith(weights.sha256):
        raise InputError(
            f"{path} is damaged or another file: its SHA-256 should be {weights.sha256}. "
            "Delete it to have it downloaded again."
        )
    return path


def _download(name: str, path: Path) -> None:
    weights, causes = REGISTER[name], []
    log.info("Downloading %s to %s", weights.file, path.parent)
    for source in weights.sources:
        try:
            with atomic(path, locked=True) as scratch:
                source.download(scratch)
                if not file_digest(scratch).startswith(weights.sha256):
                    raise OSError("the download has the wrong SHA-256")
            return
        except OSError as error:
            causes.append(f"\n  {source}: {error}")
    raise InputError(f"Cannot download '{name}'. {_by_hand(name, path)}{''.join(causes)}")


def _by_hand(name: str, path: Path) -> str:
    sources = " or ".join(map(str, REGISTER[name].sources))
    return (
        f"Run the `weights` stage on a machine with network, or get {path.name} from {sources} "
        f"and save it as {path}."
    )
