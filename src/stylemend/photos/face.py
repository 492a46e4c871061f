"""One face: fit the prior to it on the photograph's own pixel grid, and blend the result back."""

import math
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from stylemend.degradations.base import Degradation
from stylemend.degradations.composition import Composition
from stylemend.degradations.evidence import Evidence, fill, local_mean
from stylemend.degradations.noise import GaussianNoise
from stylemend.logs import Progress
from stylemend.photos.damage import Damage
from stylemend.photos.files import Photograph
from stylemend.photos.options import Options
from stylemend.photos.stages import Placement, Softening, Toning, Unknown, brightness
from stylemend.restoration import robust_plus
from stylemend.restoration.methods import RobustPlus
from stylemend.restoration.models import Models
from stylemend.restoration.problem import Problem
from stylemend.restoration.solve import solve
from stylemend.tensors import Draws, to_batch, to_images


@dataclass(frozen=True)
class Window:
    """A square of the photograph that starts on its JPEG grid. It may reach past the edges."""

    x: int
    y: int
    side: int

    @classmethod
    def around(cls, quad: np.ndarray, grid: tuple[int, int], unit: int) -> "Window":
        x, y = np.floor((quad.min(0) - grid) / unit).astype(int) * unit + grid
        return cls(int(x), int(y), math.ceil((quad.max(0) - (x, y)).max() / unit) * unit)

    def scaled(self, scale: int) -> "Window":
        return Window(self.x * scale, self.y * scale, self.side * scale)

    def overlap(self, image: np.ndarray) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
        """The pixels that it shares with an image, as slices of the image and of the window."""
        starts = (self.y, self.x)
        spans = [
            (max(0, s), min(n, s + self.side)) for s, n in zip(starts, image.shape, strict=False)
        ]
        in_window = (slice(a - s, b - s) for (a, b), s in zip(spans, starts, strict=True))
        return tuple(slice(*span) for span in spans), tuple(in_window)

    def cut(self, image: np.ndarray, device: torch.device) -> Tensor:
        in_image, in_window = self.overlap(image)
        square = np.zeros((self.side, self.side, *image.shape[2:]), np.uint8)
        square[in_window] = image[in_image]
        return to_batch([square], device)


def restore_face(
    canvas: np.ndarray,
    photo: Photograph,
    quad: np.ndarray,
    damage: Damage,
    models: Models,
    options: Options,
) -> None:
    """Paint the restored face onto `canvas`, which is the photograph at the output's scale."""
    device, scale = models.device, options.scale
    # A face far larger than the prior's is fitted on a reduced copy, and corrected at full size.
    reduction = 2 ** max(0, math.floor(math.log2(damage.size / models.resolution)))
    block = 8 * math.lcm(2, *(damage.jpeg.subsampling if damage.jpeg else ()))
    window = Window.around(quad, photo.grid, math.lcm(block, reduction))
    quad = (quad - (window.x, window.y)) / window.side
    known = window.cut(~photo.damaged * np.uint8(255), device)
    evidence = Evidence(fill(window.cut(photo.pixels, device), known), known)
    tone = [Toning.of(evidence.image)] if damage.monochrome else []

    if reduction == 1:
        face = _fit(evidence, quad, damage, tone, models, options)
    else:
        smooth, sharp = local_mean(evidence.image, None, 2), replace(damage, softness=1)
        cleaned = robust_plus.reconcile(
            smooth, _stages(sharp, window.side, 1, device), evidence, {}
        )
        reduced = Evidence(F.avg_pool2d(cleaned, reduction), F.avg_pool2d(known, reduction))
        left = replace(damage, softness=damage.softness / reduction, noise=0, jpeg=None)
        face = _fit(reduced, quad, left, tone, models, options)

    placement = Placement(quad, window.side * scale, device)
    placed, toning = placement.expected(face, {}), Composition(tuple(tone))
    guess = toning.expected(placed, {})
    result = robust_plus.reconcile(guess, _stages(damage, window.side, scale, device), evidence, {})
    result = toning.expected(result, {})
    if tone and options.colour:
        result = brightness(result) + placed - brightness(placed)

    window = window.scaled(scale)
    weight = 1.0 if options.aligned else placement.feathered
    in_canvas, in_window = window.overlap(canvas)
    canvas[in_canvas] = to_images(window.cut(canvas, device).lerp(result, weight))[0][in_window]


def _stages(damage: Damage, side: int, scale: int, device: torch.device) -> Composition:
    stages: list[Degradation] = []
    if scale > 1 or damage.softness > 1:
        stages.append(Softening(side, scale, max(1, damage.softness), device))
    if damage.noise:
        stages.append(GaussianNoise(damage.noise / 255))
    return Composition((*stages, *filter(None, [damage.jpeg])))


def _fit(
    evidence: Evidence,
    quad: np.ndarray,
    damage: Damage,
    tone: list[Toning],
    models: Models,
    options: Options,
) -> Tensor:
    """The aligned face that, placed in the window and damaged, looks like the photograph."""
    side, device = evidence.image.shape[-1], models.device
    placement = Placement(quad, side, device)
    damages, unknown = (
        _stages(damage, side, 1, device).stages,
        Unknown(evidence.known * placement.inside),
    )
    degradation = Composition((placement, *tone, *damages, unknown))
    progress, done = Progress(options.steps, interval=5), count(1)

    def report(*_: object) -> None:
        progress.update(next(done), "  fitting")

    draws = Draws([options.seed], device)
    problem = Problem(evidence.image, models.resolution, degradation, {}, draws, models, report)
    # Its first phase is the fit. Reconciling comes later, on the output's own grid.
    return next(solve(RobustPlus(options.steps, hurry=False), problem)).images
