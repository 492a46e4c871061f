"""What every degradation provides."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from stylemend.degradations.evidence import Evidence
from stylemend.degradations.inverse import ROUNDING, most_likely
from stylemend.tensors import Draws, QuietDraws, seeded_globals, to_batch, to_images

Parameters = Mapping[str, Any]


class Degradation:
    """A true degradation of 8-bit images, and a differentiable model of it.

    Only `model` is required. The rest follows from it, and can be overridden with something truer.
    """

    can_be_recorded = True  # as a CUDA graph. That is only tried with built-in degradations

    def draw(self, resolution: int, rng: np.random.Generator) -> Parameters:
        """One image's random parameters: strings, numbers or arrays.

        A `mask` is 0 in holes and 1 or 255 elsewhere. `apply` gets it as 8 bits, with 255.
        """
        return {}

    def apply(self, image: np.ndarray, drawn: Parameters, rng: np.random.Generator) -> np.ndarray:
        """Degrade one 8-bit image of shape (H, W, 3). The default rounds what the model gives."""
        draws = Draws([int(rng.integers(2**62))])
        return to_images(self.simulate(to_batch([image]), collate([drawn], "cpu"), draws))[0]

    def model(self, x: Tensor, drawn: Parameters, draws: Draws) -> Tensor:
        """Degrade a batch (B, 3, H, W) near [0, 1].

        Here `drawn` holds the whole batch's parameters: the mask as (B, 1, S, S) in [0, 1],
        numbers as (B, 1, 1, 1), strings as a list, and float arrays stacked as (B, ...).
        """
        raise NotImplementedError

    # Below, the degradation is y = f(x) + n, and `drawn` is the whole batch's, as in `model`.

    def expose(
        self, evidence: Evidence, drawn: Parameters
    ) -> tuple["Degradation | None", Evidence]:
        """Mark the pixels that were visibly destroyed, so that they need no model.

        `evidence` is of y. Returns what is left of the degradation, or None if nothing is, and the
        evidence with `known` set to 0 at those pixels. A mask leaves nothing:

        >>> from stylemend.degradations.masks import Masking
        >>> mask = torch.tensor([1.0, 0.0]).reshape(1, 1, 1, 2)
        >>> rest, seen = Masking().expose(Evidence.exact(mask.repeat(1, 3, 1, 1)), {"mask": mask})
        >>> rest, seen.known.flatten().tolist()
        (None, [1.0, 0.0])
        """
        return self, evidence

    def simulate(self, x: Tensor, drawn: Parameters, draws: Draws) -> Tensor:
        """A differentiable draw of y from x (B, 3, H, W), with fresh noise from `draws`.

        It is `model`, unless a truer one than the paper's exists. The paper's averages blocks of
        pixels, for example, while this takes the filter that was really drawn:

        >>> from stylemend.degradations.downsampling import Downsampling
        >>> step, drawn = torch.tensor([0.0, 0, 1, 1]).expand(1, 3, 4, 4), {"filter": ["bilinear"]}
        >>> [round(f(step, drawn, Draws([0]))[0, 0, 0, 0].item(), 2)
        ...  for f in (Downsampling(2).model, Downsampling(2).simulate)]
        [0.0, 0.14]
        """
        return self.model(x, drawn, draws)

    def expected(self, x: Tensor, drawn: Parameters) -> Tensor:
        """E[y | x]: the mean of `simulate` over its noise, and without any rounding.

        The default is the model with no normal noise. Clamped noise, for one, darkens white:

        >>> from stylemend.degradations.noise import GaussianNoise
        >>> round(GaussianNoise(sigma=0.1).expected(torch.ones(1, 3, 1, 1), {}).mean().item(), 2)
        0.96
        """
        return self.model(x, drawn, QuietDraws([0] * len(x), x.device))

    def noise_free(self, x: Tensor, drawn: Parameters) -> Tensor:
        """f(x): all that is done to x, apart from adding noise and clamping it."""
        return self.expected(x, drawn)

    def noise_level(self, x: Tensor, drawn: Parameters) -> Tensor:
        """The deviation (B,) of the noise n, which the default measures in one draw.

        Whatever a user's own `apply` does and their model does not, such as JPEG, counts as noise.
        """
        with torch.no_grad():
            if isinstance(drawn, Collated) and not self.apply.__module__.startswith("stylemend."):
                images, rng = to_images(x), np.random.default_rng(0)
                with seeded_globals(0):
                    noisy = [
                        self.apply(*pair, rng) for pair in zip(images, drawn.each, strict=True)
                    ]
                clean = self.noise_free(to_batch(images, x.device), drawn).clamp(0, 1)
                variance = (to_batch(noisy, x.device) - clean).square().mean((1, 2, 3))
                return (variance - ROUNDING).relu().sqrt()
            noise = self.simulate(x, drawn, Draws([1] * len(x), x.device)) - self.noise_free(
                x, drawn
            )
        return noise.square().mean((1, 2, 3)).sqrt()

    def undo(self, evidence: Evidence, guess: Tensor, drawn: Parameters) -> Evidence:
        """Turn evidence of y into evidence of x: guess + f^-1(y - expected(guess)).

        `guess` (B, 3, H, W) supplies what f has lost. The result says which pixels y tells anything
        about, and how noisy they are; its `fuse` then corrects the guess. The default finds the
        most likely x numerically. Noise alone is simpler:

        >>> from stylemend.degradations.noise import GaussianNoise
        >>> y, guess = torch.full((1, 3, 1, 1), 0.6), torch.full((1, 3, 1, 1), 0.5)
        >>> of_x = GaussianNoise(sigma=0.1).undo(Evidence.exact(y), guess, {})
        >>> round(of_x.image.mean().item(), 2), round(of_x.variance.mean().item(), 2)
        (0.6, 0.01)
        """
        own = self.noise_level(guess, drawn).square()[:, None, None, None]
        variance = own if evidence.variance is None else own + evidence.variance
        noisy = replace(evidence, variance=variance.expand_as(evidence.image))
        return Evidence.exact(most_likely(lambda x: self.expected(x, drawn), noisy, guess))

    def reconcile(self, evidence: Evidence, guess: Tensor, drawn: Parameters) -> Tensor:
        """Carry the evidence back through f, and correct the guess wherever it is sure."""
        guess = guess.clamp(0, 1)
        return self.undo(evidence, guess, drawn).fuse(guess)


def with_slope(value: Tensor, x: Tensor, slope: Tensor) -> Tensor:
    """`value`, whose derivative with respect to `x` is taken to be `slope`."""
    return value.detach() + (x - x.detach()) * slope.detach()


class Collated(dict[str, Any]):
    """A batch's parameters, which also keeps `each` image's as they were drawn."""

    def __init__(self, stacked: Parameters, each: Sequence[Parameters]) -> None:
        super().__init__(stacked)
        self.each = each


def collate(drawn: Sequence[Parameters], device: torch.device | str) -> Collated:
    """Several images' parameters in the form that `Degradation.model` takes."""

    def stack(values: list[Any]) -> Any:
        if isinstance(values[0], str):
            return values
        if not isinstance(values[0], np.ndarray):
            return torch.tensor(values, device=device).reshape(-1, 1, 1, 1)
        if values[0].dtype == np.uint8:
            return to_batch(values, device)
        stacked = torch.from_numpy(np.stack(values)).to(device)
        return stacked.float() if stacked.is_floating_point() else stacked

    return Collated({name: stack([each[name] for each in drawn]) for name in drawn[0]}, drawn)
