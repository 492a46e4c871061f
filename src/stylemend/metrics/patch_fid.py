"""pFID: the Fréchet distance between Inception features of random crops, computed in memory."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.nn import functional as F

from stylemend.errors import InputError
from stylemend.tensors import to_batch
from stylemend.weights.pickles import read_tensors
from stylemend.weights.register import locate

INCEPTION_SIDE = 299
Network = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Gaussian:
    """Mean m and a factor A of the covariance A'A. With few samples, A is much the smaller."""

    mean: Tensor
    factor: Tensor

    @classmethod
    def fit(cls, batches: Iterable[Tensor]) -> "Gaussian":
        """Memory stays flat: QR folds the rows so far into a triangle with the same products."""
        pieces, count, held = [], 0, 0
        for batch in batches:
            pieces.append(F.pad(batch.double(), (1, 0), value=1))
            count, held = count + len(batch), held + len(batch)
            if held > 4 * batch.shape[1]:
                pieces, held = [torch.linalg.qr(torch.cat(pieces), mode="r").R], 0
        # The column of ones takes up the mean, and leaves the other rows centred.
        triangle = torch.linalg.qr(torch.cat(pieces), mode="r").R
        return cls(triangle[0, 1:] / triangle[0, 0], triangle[1:, 1:] / (count - 1) ** 0.5)

    @classmethod
    def load(cls, path: Path, device: torch.device) -> "Gaussian":
        return cls(**load_file(path, str(device)))

    def saved(self) -> bytes:
        return save({name: tensor.cpu().contiguous() for name, tensor in vars(self).items()})

    def distance(self, other: "Gaussian") -> float:
        """The trace of sqrt(A'A B'B) is the sum of AB''s singular values, which is always real."""
        shared = torch.linalg.svdvals((self.factor @ other.factor.T).cpu()).sum().item()
        apart = (self.mean - other.mean).square().sum()
        spread = self.factor.square().sum() + other.factor.square().sum()
        return max(0.0, (apart + spread).item() - 2 * shared)


def load_inception(kind: str, weights: Path, device: torch.device) -> Network:
    """A map from 299 px images in [-1, 1] to 2048 features."""
    path = locate(f"inception-{kind}", weights)
    if kind == "fid":
        try:
            from pyiqa.archs import inception
        except ImportError as error:
            raise InputError(f"pyiqa does not import ({error}): see the `paper` extra.") from error
        # pyiqa's own loader would run code in the file.
        inception.load_pretrained_network = lambda net, _: net.load_state_dict(read_tensors(path))
        with warnings.catch_warnings(action="ignore"):  # it calls torchvision the deprecated way
            network = nn.Sequential(*inception.InceptionV3().blocks, nn.Flatten())
    else:
        from torchvision.models import Inception3

        network = Inception3(aux_logits=False, init_weights=False)
        network.load_state_dict({k: v for k, v in load_file(path).items() if "AuxLogits" not in k})
        network.fc = nn.Identity()  # type: ignore[assignment]
    network.eval().requires_grad_(False)
    layers: list[Any] = list(network.modules())
    for layer in layers:
        if hasattr(layer, "conv") and hasattr(layer, "bn"):  # one pass over memory instead of two
            layer.conv, layer.bn = nn.utils.fuse_conv_bn_eval(layer.conv, layer.bn), nn.Identity()
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def crop_statistics(
    network: Network,
    images: Iterable[tuple[np.ndarray, int]],
    crops: int,
    size: int,
    device: torch.device,
) -> Gaussian:
    """Each image comes with the seed of its crops' places."""
    batch_size = 125 if device.type == "cuda" else 4

    def features() -> Iterable[Tensor]:
        for pixels, seed in images:
            image, rng = to_batch([pixels], device)[0], np.random.default_rng(seed)
            corners = rng.integers(image.shape[-1] - size + 1, size=(crops, 2)).tolist()
            for start in range(0, len(corners), batch_size):
                chosen = corners[start : start + batch_size]
                batch = torch.stack([image[:, y : y + size, x : x + size] for y, x in chosen])
                batch = batch.contiguous(memory_format=torch.channels_last) * 2 - 1
                yield network(F.interpolate(batch, INCEPTION_SIDE, mode="bilinear"))

    with torch.inference_mode():
        return Gaussian.fit(features())
