"""The register of pretrained files, and the folder that holds them."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import requests
from filelock import FileLock

from stylemend.errors import InputError
from stylemend.files import atomic, file_digest
from stylemend.logs import log
from stylemend.weights.downloads import HUB, DebianPackage, Source, Url, Wheel


@dataclass(frozen=True)
class Weights:
    file: str
    sources: tuple[Source, ...]  # of the same bytes, tried in order
    licence: str
    sha256: str = ""  # empty where the makers publish none
    part: "Weights | None" = None  # all that we use of it, which is downloaded in its place


def _hub(repository: str, file: str) -> tuple[Source, ...]:
    return (Url(f"{HUB}/{repository}/resolve/main/{file}"),)


def _nvidia(file: str, sha256: str = "") -> Weights:
    url = f"https://nvlabs-fi-cdn.nvidia.com/stylegan2-ada-pytorch/pretrained/{file}"
    return Weights(file, (Url(url),), "NVIDIA Source Code License (non-commercial)", sha256)


def _facexlib(release: str, file: str, sha256: str) -> Weights:
    url = f"https://github.com/xinntao/facexlib/releases/download/{release}/{file}"
    return Weights(file, (Url(url),), "none stated; trained on research-only data", sha256)


_IMAGENET = "BSD-3-Clause; trained on ImageNet, whose terms are non-commercial"
_LANDMARKS = "shape_predictor_68_face_landmarks.dat"
_RECOGNITION = "dlib_face_recognition_resnet_model_v1.dat"
_DLIB = "https://github.com/davisking/dlib-models/raw/master"
_FID, _NIQE = "pt_inception-2015-12-05-6726825d.pth", "niqe_modelparameters.mat"
_PYIQA = "chaofengc/IQA-PyTorch-Weights"
_VGG = f"{HUB}/timm/vgg16.tv_in1k/resolve/main/model.safetensors"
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
        (Url(_VGG),),
        _IMAGENET,
        "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
        Weights(
            "vgg16.tv_in1k.features.safetensors",
            (Url(_VGG, first_bytes=58_861_562),),
            _IMAGENET,
            "7e2c7b6e1de0017488fc4598d76cccaca15b998223c76493d2cebeea439b33f2",
        ),
    ),
    "inception-torchvision": Weights(
        "inception_v3.tv_in1k.safetensors",
        _hub("timm/inception_v3.tv_in1k", "model.safetensors"),
        _IMAGENET,
        "9c452c63a67fd03a38a78c401ba12d4be0e926df63c93403de3a29f6df20fefb",
    ),
    "inception-fid": Weights(
        _FID,
        (
            Url(f"https://github.com/mseitzer/pytorch-fid/releases/download/fid_weights/{_FID}"),
            *_hub(_PYIQA, _FID),
        ),
        "Apache-2.0",
        "6726825d0af5f729cebd5821db510b11b1cfad8faad88a03f1befd49fb9129b2",
    ),
    "niqe": Weights(_NIQE, _hub(_PYIQA, _NIQE), "none stated; from the NIQE authors' release"),
    "landmarks": Weights(
        _LANDMARKS,
        (
            DebianPackage("libdlib-data", f"usr/share/dlib/{_LANDMARKS}"),
            Url(f"{_DLIB}/{_LANDMARKS}.bz2"),
        ),
        "CC0; its training data rules out commercial use",
        "fbdc2cb80eb9aa7a758672cbfdda32ba6300efe9b6e6c7a299ff7e736b11b92f",
    ),
    "face-recognition": Weights(
        _RECOGNITION,
        (Url(f"{_DLIB}/{_RECOGNITION}.bz2"),),
        "CC0; trained on research data sets",
        "55533b28a95800a551ba546ba62fe69625c7e95a7061c338adffead08719da30",
    ),
    "retinaface": _facexlib(
        "v0.1.0",
        "detection_Resnet50_Final.pth",
        "6d1de9c2944f2ccddca5f5e010ea5ae64a39845a86311af6fdf30841b0a5a16d",
    ),
    "face-parser": _facexlib(
        "v0.2.0",
        "parsing_bisenet.pth",
        "468e13ca13a9b43cc0881a9f99083a430e9c0a38abd935431d1c28ee94b26567",
    ),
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
FACE_PRIORS = ("mobilestylegan", "ffhq")
MEND_NETWORK = Path(__file__).with_name("mend-faces.safetensors")  # we ship these three
DRAFTER = Path(__file__).with_name("drafter-faces.safetensors")
GAUGE = Path(__file__).with_name("gauge.safetensors")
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
    path = folder / _wanted(name, folder).file
    if not path.is_file():
        raise InputError(f"The weights '{name}' are missing. {_by_hand(name, folder)}")
    return path


def fetch(name: str, folder: Path) -> Path:
    """The verified file's path, after downloading it if need be."""
    weights = _wanted(name, folder)
    path = folder / weights.file
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):  # the kernel releases it if we are killed
            if not path.exists():
                log.info("Downloading %s to %s", path.name, path.parent)
                _from_any_source(name, folder, partial(_download, path, weights.sha256))
                return path
    if not file_digest(path).startswith(weights.sha256):
        raise InputError(
            f"{path} is damaged or another file: its SHA-256 should be {weights.sha256}. "
            "Delete it to have it downloaded again."
        )
    return path


def check_reach(name: str, folder: Path) -> None:
    """Fail now if the file is missing and none of its sources answers."""
    if not (folder / _wanted(name, folder).file).exists():
        _from_any_source(name, folder, lambda source: source.check())


def whole_hash(sha256: str) -> str:
    """A part gives the results of its whole file, so they record that file's hash."""
    wholes = {w.part.sha256: w.sha256 for w in REGISTER.values() if w.part}
    return wholes.get(sha256, sha256)


def _wanted(name: str, folder: Path) -> Weights:
    """The part that we use, unless only the whole file is there."""
    whole = REGISTER[name]
    present = (each for each in (whole.part, whole) if each and (folder / each.file).exists())
    return next(present, whole.part or whole)


def _download(path: Path, sha256: str, source: Source) -> None:
    with atomic(path, locked=True) as scratch:
        source.download(scratch)
        if not file_digest(scratch).startswith(sha256):
            raise OSError("the download has the wrong SHA-256")


def _from_any_source(name: str, folder: Path, use: Callable[[Source], None]) -> None:
    causes = []
    for source in _wanted(name, folder).sources:
        try:
            return use(source)
        except OSError as error:
            cause = "no connection" if isinstance(error, requests.ConnectionError) else error
            causes.append(f"\n  {source}: {cause}")
    raise InputError(f"Cannot download '{name}'. {_by_hand(name, folder)}{''.join(causes)}")


def _by_hand(name: str, folder: Path) -> str:
    path, sources = folder / REGISTER[name].file, " or ".join(map(str, REGISTER[name].sources))
    return (
        f"Run the `weights` stage on a machine with network, or get {path.name} from {sources} "
        f"and save it as {path}."
    )
