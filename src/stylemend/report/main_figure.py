"""The figure for a paper: chosen faces under each method, with insets, and every pixel kept."""

import io
import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from stylemend.config.loading import refuse, suggestion
from stylemend.images import read_image, resize
from stylemend.report.findings import Findings
from stylemend.report.names import Names, shown_tasks
from stylemend.store.entries import File

SMALLEST_TILE = 256  # smaller pictures have their pixels repeated, so that the labels can be read
MAX_PIXELS = 150_000_000
INSET_SHARE, INSET_COLOURS = 0.42, ((255, 214, 0), (0, 200, 255))
TILE_INCHES, LABEL_POINTS = 1, 7

Inset = tuple[float, float, float]


def main_figure(findings: Findings) -> dict[str, bytes]:
    """Its content as `png` and as `pdf`."""
    study, names = findings.study, Names(findings.study)
    tasks, faces = shown_tasks(study, "figure"), _faces(findings)
    variants = {run.row for run in study.runs.values() if run.is_variant}
    methods = [
        m for m in ["input", *study.rows] if any(m in findings.tasks[t].pictures for t in tasks)
    ]
    methods = [m for m in methods if m not in variants] if len(methods) > 6 else methods
    rows = [
        (
            names.task(task),
            [
                *(
                    findings.tasks[task].pictures.get(m, {}).get("final", {}).get(face)
                    for m in methods
                ),
                findings.truth[face],
            ],
        )
        for task in tasks
        for face in faces
    ]
    side = max(SMALLEST_TILE, study.config.resolution)
    if len(rows) * (len(methods) + 1) * side**2 > MAX_PIXELS:
        refuse("report.figure", "it would have over 150 megapixels. Choose fewer faces or tasks.")
    figure = _laid_out(
        [*map(names.method, methods), "ground truth"], rows, side, study.config.report.figure.insets
    )
    files = {}
    # Journals refuse the Type 3 fonts that are matplotlib's default.
    with matplotlib.rc_context({"pdf.fonttype": 42, "image.composite_image": False}):
        for kind, options in (
            ("png", {"pil_kwargs": {"compress_level": 3}}),
            ("pdf", {"metadata": {"CreationDate": None}}),
        ):
            figure.savefig(buffer := io.BytesIO(), format=kind, **options)
            files[kind] = buffer.getvalue()
    return files


def _faces(findings: Findings) -> list[str]:
    faces = findings.study.config.report.figure.faces or [next(iter(findings.truth))]
    for face in (face for face in faces if face not in findings.truth):
        refuse("report.figure.faces", f"the set has no '{face}'.{suggestion(face, findings.truth)}")
    return faces


def _laid_out(
    headings: list[str],
    rows: list[tuple[str, list[File | None]]],
    side: int,
    insets: Sequence[Inset],
) -> Figure:
    """Its coordinates are the PNG's pixels, from the top left."""
    gap, margin = side // 64, side * 5 // 16
    width, height = (margin + count * (side + gap) - gap for count in (len(headings), len(rows)))
    dpi = side / TILE_INCHES
    figure = Figure((width / dpi, height / dpi), dpi)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0), autoscale_on=False)
    axes.set_axis_off()

    def write(x: float, y: float, text: str, va: str = "center", turned: bool = False) -> None:
        lines = textwrap.fill(text, 17, max_lines=2, placeholder="…")
        turn: Any = {"rotation": 90 * turned, "rotation_mode": "anchor"}
        axes.text(x, y, lines, size=LABEL_POINTS, ha="center", va=va, parse_math=False, **turn)

    for j, heading in enumerate(headings):
        write(margin + j * (side + gap) + side / 2, margin - 2 * gap, heading, "bottom")
    for i, (label, pictures) in enumerate(rows):
        top = margin + i * (side + gap)
        write(margin - 2 * gap, top + side / 2, label, "bottom", turned=True)
        for j, picture in enumerate(pictures):
            left = margin + j * (side + gap)
            if picture is None:
                write(left + side / 2, top + side / 2, "n/a")
                continue
            tile = with_insets(
                resize(read_image(picture.path), side, Image.Resampling.NEAREST), insets
            )
            axes.imshow(
                tile,
                extent=(left, left + side, top + side, top),
                interpolation="none",
                aspect="auto",
            )
    return figure


def with_insets(image: np.ndarray, insets: Sequence[Inset]) -> np.ndarray:
    """Each area is outlined, and magnified in one of the bottom corners."""
    tile, side = image.copy(), len(image)
    inset, line = round(INSET_SHARE * side), max(1, side // 200)
    areas = []
    for (x, y, share), colour in zip(insets, INSET_COLOURS, strict=False):
        size = max(2, round(share * side))
        left, top = (min(max(0, round(place * side - size / 2)), side - size) for place in (x, y))
        areas.append(image[top : top + size, left : left + size])
        _outline(tile[top : top + size, left : left + size], colour, line)
    for area, colour, left in zip(areas, INSET_COLOURS, (0, side - inset), strict=False):
        corner = tile[-inset:, left : left + inset]
        corner[:] = resize(area, inset, Image.Resampling.NEAREST)
        _outline(corner, colour, line)
    return tile


def _outline(area: np.ndarray, colour: tuple[int, int, int], line: int) -> None:
    area[:line] = area[-line:] = area[:, :line] = area[:, -line:] = colour
