"""`mend` on one tile of a photograph, through the damage that the gauge has read."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.fft import next_fast_len

from stylemend.degradations.base import collate
from stylemend.degradations.composition import Composition
from stylemend.degradations.downsampling import Rescale
from stylemend.degradations.evidence import Evidence
from stylemend.faces.align import quad_side, whole_quad
from stylemend.mender import clues
from stylemend.mender.network import Network
from stylemend.photos.boxes import Box, resized
from stylemend.photos.damage import Damage
from stylemend.photos.files import Photograph
from stylemend.photos.options import Options
from stylemend.photos.tone import Tone, brightness
from stylemend.restoration.mend import USUAL_TRUST, Trust, mended
from stylemend.tensors import Draws, to_batch, to_images

TILE = 640  # of the network's pixels a side, without the margins
MOST_ENLARGING = 8  # `mend` can make up no more than this. The rest is Lanczos's


@dataclass(frozen=True)
class Guide:
    face: np.ndarray  # aligned
    quad: np.ndarray

    def drawn(self, box: Box, size: tuple[int, int]) -> np.ndarray:
        """As it lies in that box of the photo, in a picture of that width and height."""
        quad = (self.quad - box[:2]) * size / box.size
        side = min(len(self.face), max(1, round(quad_side(quad))))
        corners = (np.float32(each[:3] - 0.5) for each in (whole_quad(side), quad))
        face, matrix = resized(self.face, (side, side)), cv2.getAffineTransform(*corners)
        return cv2.warpAffine(face, matrix, size, None, cv2.INTER_LANCZOS4, cv2.BORDER_REPLICATE)


@dataclass(frozen=True)
class Mending:
    photo: Photograph
    damage: Damage
    tone: Tone | None
    options: Options

    @property
    def zoom(self) -> float:
        """The network's pixels for each of the photo's."""
        return min(self.options.scale, MOST_ENLARGING / self.damage.reduction)

    @property
    def is_needed_everywhere(self) -> bool:
        return self.damage.is_visible or self.options.scale > 1

    def tiles(self, area: Box) -> list[Box]:
        """Where nothing else is wrong, only those with masked pixels."""
        if self.is_needed_everywhere:
            return list(area.tiles(TILE / self.zoom))
        return [tile for tile in area.tiles(TILE / 2) if self.photo.damaged[tile.slices].any()]

    def restored(self, tile: Box, network: Network, guide: Guide | None) -> np.ndarray:
        """The tile at the output's scale."""
        scale, strength, box = self.options.scale, self.options.strength, self.with_margin(tile)
        small, large = (self._size(box, zoom) for zoom in (1 / self.damage.reduction, self.zoom))
        original, device = resized(box.cut(self.photo.pixels), small), network.device
        pixels = np.dstack([brightness(original)] * 3) if self.tone else original
        holes = resized(box.cut(self.photo.damaged) * np.uint8(255), small)
        seen = Evidence(to_batch([pixels], device), (to_batch([holes], device) < 0.3).float())

        chain = self._chain(small, large)
        damage = clues.Damage(chain, seen, collate([{}], device), large[::-1])
        drawn = to_batch([guide.drawn(box, large)], device) if guide else None
        result = mended(network, damage, drawn, Draws([self.options.seed], device), self._trust())
        if small != large and strength < 0.5:
            # Detail that is finer than the shrunk copy's is a guess.
            proved = Composition((Rescale(small[::-1]), Rescale(large[::-1])))
            result = result.lerp(proved.expected(result, {}), 1 - 2 * strength)

        (picture,) = to_images(result)
        if self.tone and chain.stages:
            picture = self.tone.given_back(picture, original, 1.5)
        elif self.tone:
            toned = self.tone.given_back(picture, original, 1.5)
            picture = np.where(holes[..., None] > 0, toned, original)
        return resized(picture, box.scaled(scale).size)[tile.seen_from(box).scaled(scale).slices]

    def _trust(self) -> Trust:
        # The filter lets grain through, unless the picture was shrunk.
        unrefined = self._by_strength(0, 1 / 3, 1 / 2) * (self.damage.reduction > 1)
        return Trust(self._by_strength(0, USUAL_TRUST.guided, 1), unrefined)

    def _by_strength(self, least: float, usual: float, most: float) -> float:
        return float(np.interp(self.options.strength, (0, 0.5, 1), (least, usual, most)))

    def _chain(self, small: tuple[int, int], large: tuple[int, int]) -> Composition:
        if not self.is_needed_everywhere:
            return Composition(())
        # Taking the blur for more than was read sharpens more, and soon draws halos.
        told = replace(self.damage, blur=self.damage.blur * self._by_strength(0.8, 1, 1.06))
        told = replace(told, noise=told.noise * self.damage.reduction / told.reduction)
        shrinking = [Rescale(small[::-1])] if small != large else []
        jpeg = [self.damage.jpeg] if self.damage.jpeg else []
        return Composition((*shrinking, *told.stages(self.damage.reduction), *jpeg))

    def with_margin(self, tile: Box) -> Box:
        margin = math.ceil(max(24 / self.zoom, 8 * self.damage.reduction))
        box = tile.grown(margin).within(Box.of(self.photo.pixels))
        if self.damage.reduction > 1:
            return box
        subsampling = self.damage.jpeg.subsampling if self.damage.jpeg else ()
        return box.on_grid(self.photo.grid, 8 * math.lcm(2, *subsampling))

    def _size(self, box: Box, zoom: float) -> tuple[int, int]:
        if self.damage.reduction == 1:
            return box.scaled(round(zoom)).size
        width, height = (next_fast_len(max(8, round(zoom * side)), True) for side in box.size)
        return width, height
