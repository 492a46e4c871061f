"""Reading NVIDIA's `.pkl` checkpoints, and refusing those that hold no generator of our kind."""

from pathlib import Path
from typing import Any

from stylemend.errors import InputError
from stylemend.weights.pickles import Reader

SUPPORTED = "Supported: unconditional RGB StyleGAN2 generators as saved by stylegan2-ada-pytorch."


def read_generator(path: Path) -> dict[str, Any]:
    """The checkpoint's `G_ema` as nested dicts of tensors and numbers."""
    with path.open("rb") as file:
        try:
            content = Reader(file, encoding="latin1").load()
        except Exception as error:  # a damaged pickle can raise anything
            raise InputError(
                f"{path} is truncated, unsafe or not a checkpoint "
                f"({type(error).__name__}). {SUPPORTED}"
            ) from error
    if refusal := _refusal(content):
        raise InputError(f"{path} {refusal}. {SUPPORTED}")
    return content["G_ema"]


def _refusal(content: Any) -> str | None:
    if isinstance(content, tuple) and len(content) == 3:
        return "is a TensorFlow-era checkpoint; convert it with NVIDIA's legacy.py"
    generator = content.get("G_ema") if isinstance(content, dict) else None
    if not isinstance(generator, dict) or not isinstance(generator.get("synthesis"), dict):
        return "holds no generator under G_ema"
    synthesis = generator["synthesis"]
    if "input" in synthesis:
        return "is a StyleGAN3 checkpoint"
    if generator.get("c_dim"):
        return "holds a conditional generator"
    if generator.get("img_channels") != 3:
        return "holds a generator of images that are not RGB"
    if "b4" not in synthesis or synthesis["b4"].get("architecture") != "skip":
        return "holds a generator without StyleGAN2's skip architecture"
    return None
