"""All that the network is shown of a damaged picture. No task's name is among it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

import torch
from torch import Tensor
from torch.nn import functional as F

from stylemend.degradations.base import Collated
from stylemend.degradations.composition import Composition
from stylemend.degradations.downsampling import Rescale
from stylemend.degradations.evidence import Evidence
from stylemend.degradations.noise import GaussianNoise
from stylemend.degradations.wiener import BRIGHTNESS, COLOUR, Wiener
from stylemend.mender.drafter import COARSE_SIDE
from stylemend.tensors import Draws

Source = Literal["nothing", "network", "prior"]  # of the guess that a round starts from

BOLD = 1 / 25  # the share of the noise that the bolder of two Wiener filters is told of
# Bands of frequency, in cycles a pixel, whose clarity is among the facts.
BANDS = [(BRIGHTNESS, 0.5 / 2 ** (k / 1.5)) for k in range(7)]
BANDS += [(COLOUR, 0.25 / 3**k) for k in range(3)]
FACTS = len(BANDS) + 5 + len(get_args(Source))
# An aligned face's eyes need about 20 cycles a picture, its outline 10, and its colours 7.
EYE_CYCLES, OUTLINE_CYCLES, COLOUR_CYCLES = 20.16, 10, 7.11
DRAFT_CYCLES = 14  # nearly all that the drafter's 32 px can show
DOUBT = 0.002  # the noise that a result at half size is taken to have: half an 8-bit step
FAINT_NOISE = 0.005
USUAL_SIDE = 256  # of the faces that the network learns from


class Clues(NamedTuple):
    # (B, 11, H, W): a cautious estimate, a bold one, the guess, the coverage and fresh noise.
    maps: Tensor
    facts: Tensor  # (B, FACTS), each of about unit size

    @property
    def cautious(self) -> Tensor:
        return self.maps[:, :3]

    def mirrored(self) -> "Clues":
        return Clues(self.maps.flip(3), self.facts)


class Damage:
    """What is `seen` of one picture of `size` (H, W), after the `rest` of its degradation."""

    def __init__(
        self, rest: Composition, seen: Evidence, drawn: Collated, size: Sequence[int]
    ) -> None:
        self.rest, self.seen, self.drawn, self.size = rest, seen, drawn, tuple(size)
        self.wiener = Wiener(rest, drawn, size, seen.image.device)
        self.coverage = self.wiener.coverage(self.seen.known).clamp(max=3)
        clarity = self.wiener.clarity(BANDS)
        self.facts = torch.cat([2 * (clarity / 5).tanh(), _noisiness(self.wiener)])

    @classmethod
    def of(cls, target: Tensor, degradation: Composition, drawn: Collated, side: int) -> "Damage":
        """Strokes and dead pixels show in the target (1, 3, s, s), so they need no model."""
        rest, seen = degradation.expose(Evidence.exact(target.contiguous()), drawn)
        return cls(rest, seen, drawn, (side, side))

    def clues(self, guess: Tensor | None, source: Source, draws: Draws) -> Clues:
        guess = self.wiener.grey if guess is None else guess.clamp(0, 1).contiguous()
        cautious, bold = self.wiener.estimates(self.seen, guess, (1, BOLD))
        estimates = torch.cat([cautious, bold, cautious if source == "nothing" else guess], 1)
        noise = draws.normal(1, *guess.shape[2:])
        maps = torch.cat([estimates.clamp_(-0.5, 1.5), self.coverage, noise], 1)
        sources = maps.new_tensor([source == each for each in get_args(Source)])
        return Clues(maps, torch.cat([self.facts, sources])[None])

    def filtered(self, guess: Tensor) -> Tensor:
        return self.wiener.estimates(self.seen, guess, [1])[0]

    def bounded(self, guess: Tensor) -> Tensor:
        """Corrected by the degradation's own `undo`, which may know bounds that no filter does."""
        return self.rest.reconcile(self.seen, guess, self.drawn)

    def at_half_size(self) -> "Damage | None":
        """The same damage to a smaller picture, if it has left too little detail for this size."""
        if min(self.size) < 1.5 * USUAL_SIDE or self._keeps(EYE_CYCLES / USUAL_SIDE):
            return None
        enlarged_first = Composition((Rescale(self.size), *self.rest.stages))
        return Damage(enlarged_first, self.seen, self.drawn, [side // 2 for side in self.size])

    def of_shrinking_to(self, small: Tensor, side: int | None = None) -> "Damage":
        """The damage that would shrink the full-size picture to `small`, which is nearly exact.

        With a `side`, it is trusted only as far as that many pixels show.
        """
        size = (side, side) if side else small.shape[2:]
        shrinking = Composition((Rescale(size), GaussianNoise(DOUBT)))
        # Shrinking softens. Unless `small` is softened too, the network would sharpen it twice.
        softened = shrinking.stages[0].expected(Rescale(self.size).expected(small, {}), {})
        return Damage(shrinking, Evidence.exact(softened.clamp(0, 1)), self.drawn, self.size)

    def needs_guide(self, face_side: int) -> bool:
        """Whether a face of that side has lost an eye, the detail of both, or its colour."""
        return self._has_hole_or_no_colour(face_side) or not self._keeps(EYE_CYCLES / face_side)

    def suits_drafter(self) -> bool:
        """Whether a face has only been shrunk, to the one size that the drafter has learnt."""
        if self.seen.image.shape[2:] != (COARSE_SIDE, COARSE_SIDE):
            return False
        side = min(self.size)
        is_whole = self._keeps(DRAFT_CYCLES / side) and not self._has_hole_or_no_colour(side)
        return is_whole and self.is_clean_but_coarse()

    def is_clean_but_coarse(self) -> bool:
        """Whether a face has lost its eyes' detail, with hardly more noise than rounding's."""
        is_clean = bool(self.wiener.all_noise < FAINT_NOISE**2)
        return is_clean and not self._keeps(EYE_CYCLES / min(self.size))

    def keeps_outlines(self) -> bool:
        return self._keeps(OUTLINE_CYCLES / USUAL_SIDE)

    def _has_hole_or_no_colour(self, face_side: int) -> bool:
        cells = F.avg_pool2d(self.coverage, max(2, face_side // 64), ceil_mode=True)
        has_hole = F.max_pool2d(cells, 3, 1, 1).min() < 0.02
        return bool(has_hole or self.wiener.clarity([(COLOUR, COLOUR_CYCLES / face_side)]) < -4)

    def _keeps(self, cycles_a_pixel: float) -> bool:
        return bool(self.wiener.clarity([(BRIGHTNESS, cycles_a_pixel)]) >= 0)


def _noisiness(wiener: Wiener) -> Tensor:
    """The noise's strength, colour and coarseness, the shrinking, and whether the noise repeats."""
    shrinking = wiener.noise.new_tensor(wiener.grey.numel() / wiener.signal.numel())
    noise = wiener.noise.flatten()
    ratios = [noise[0] / 0.025**2, noise[1:].mean() / noise[0], noise.mean() / wiener.all_noise]
    logarithms = torch.stack([*ratios, shrinking]).log().clamp(-6, 6) / 3
    return torch.cat([logarithms, 2 * wiener.repeatable_share.clamp(0, 1)[None]])
