"""Looking a photograph over: its faces, what is wrong with it, and what is to be done."""

from dataclasses import dataclass

import numpy as np

from stylemend.errors import InputError
from stylemend.faces.align import quad_side, whole_quad
from stylemend.faces.search import every_face
from stylemend.images import MAX_PIXELS
from stylemend.photos import damage
from stylemend.photos.boxes import Box
from stylemend.photos.files import Photograph
from stylemend.photos.guide import has_large_hole, is_blurred
from stylemend.photos.mending import Mending
from stylemend.photos.networks import Networks
from stylemend.photos.options import Options
from stylemend.photos.scratches import looks_cracked
from stylemend.photos.tone import Fading, Tone

MIN_ALIGNED_SIDE = 16
SMALLEST_GUIDED = 80  # pixels of the output. A smaller face has no room for the prior's detail


@dataclass(frozen=True)
class Face:
    quad: np.ndarray
    tiles: list[Box]  # none if it needs nothing that the whole picture does not get
    is_guided: bool
    note: str


@dataclass(frozen=True)
class Survey:
    of_picture: Mending
    tiles: list[Box]
    of_faces: Mending
    faces: list[Face]
    fading: Fading | None  # that is to be undone
    notes: list[str]
    advice: list[str]  # notes that the user can act on

    @property
    def changes_anything(self) -> bool:
        photo, scale = self.of_picture.photo, self.of_picture.options.scale
        has_tiles = self.tiles or any(face.tiles for face in self.faces)
        return bool(has_tiles or self.fading or scale > 1 or photo.damaged.any())


def find_faces(photo: Photograph, options: Options, networks: Networks) -> list[np.ndarray]:
    height, width = photo.damaged.shape
    if height * width * options.scale**2 > MAX_PIXELS:
        raise InputError(
            f"at that scale it would pass {MAX_PIXELS // 10**6} megapixels. Give a lower --scale"
        )
    if not options.aligned:
        return every_face(photo.pixels, networks.detector)
    if width != height or width < MIN_ALIGNED_SIDE:
        raise InputError(
            f"an aligned face is a square of {MIN_ALIGNED_SIDE} px or more, not {width}x{height}. "
            "Leave out --aligned"
        )
    return [whole_quad(width)]


def survey(
    photo: Photograph, quads: list[np.ndarray], options: Options, networks: Networks
) -> Survey:
    numbers = range(1, len(quads) + 1) if options.faces is None else options.faces
    if max(numbers, default=0) > len(quads):
        raise InputError(f"it has no face {max(numbers)}. Add --dry-run to see their numbers")
    chosen, whole, gauge = [quads[n - 1] for n in numbers], Box.of(photo.pixels), networks.gauge
    in_faces = damage.of_faces(photo, chosen, gauge, options) if chosen else None
    if options.aligned and in_faces:
        elsewhere = in_faces
    else:
        elsewhere = damage.of_picture(photo, in_faces, gauge, options)
    tone = Tone.of(photo.pixels)
    of_picture = Mending(photo, elsewhere, tone, options)
    of_faces = Mending(photo, in_faces or elsewhere, tone, options)
    tiles = [] if options.faces_only or (options.aligned and chosen) else of_picture.tiles(whole)

    # Faces are treated alike, so the middle one decides whether the prior is needed.
    side = float(np.median([quad_side(quad) for quad in chosen] or [0]))
    is_soft = side * options.scale >= SMALLEST_GUIDED and (
        (options.strength > 0.5 and of_faces.damage.reduction * options.scale > 1)
        or (of_faces.is_needed_everywhere and is_blurred(of_faces.damage, side))
    )
    is_served = bool(tiles) and of_faces.damage == elsewhere
    faces = []
    for number, quad in enumerate(quads, 1):
        may_guide = number in numbers and options.steps > 0 and options.strength > 0
        is_guided = may_guide and (is_soft or has_large_hole(photo, quad))
        is_own = is_guided or (number in numbers and not is_served)
        own_tiles = of_faces.tiles(Box.around(quad).within(whole)) if is_own else []
        state = of_faces.damage if number in numbers else "not chosen"
        note = f"{quad_side(quad):.0f} px, {state}."
        if is_guided and own_tiles:
            note += f" Its detail is guessed by the prior {networks.prior_label}."
        faces.append(Face(quad, own_tiles, is_guided and bool(own_tiles), note))

    fading = Fading.of(photo.pixels, tone)
    notes, advice = [f"The picture is {tone or 'in colour'}, {elsewhere}."], []
    if not quads:
        notes.append("No face was found. One in profile, or under 20 px, is missed.")
    if (pages := photo.stored.header.get_n_pages()) > 1:
        advice.append(f"Its file has {pages} pages. Try saving the others as files of their own.")
    if not options.fade and fading.is_visible:
        advice.append("It looks faded. Try --fade.")
    is_marked = options.scratches or photo.damaged.any()
    if not is_marked and looks_cracked(photo, quads, gauge):
        advice.append("It looks cracked. Try --scratches.")
    return Survey(
        of_picture, tiles, of_faces, faces, fading if options.fade else None, notes, advice
    )
