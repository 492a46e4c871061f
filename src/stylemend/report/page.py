"""The `report` stage: one page, with its tables and pictures in files beside it."""

from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any

from stylemend.errors import InputError
from stylemend.images import encode, read_image, resize
from stylemend.pipeline.gather import read_rows
from stylemend.report import caveats
from stylemend.report.figures import Figures, TaskResults
from stylemend.report.pictures import Picture
from stylemend.report.table_files import METRICS, lines_of, write_table
from stylemend.report.tables import Scores, build_tables
from stylemend.store.entries import Index, write_bytes
from stylemend.text.pages import write_page

THUMBNAIL_SIDE = 256
OPEN_TASKS = 8  # a larger run's galleries start folded, and load when opened

Gallery = dict[str, list[tuple[str, Picture, float | None]]]  # by image: label, picture, accuracy


def write_report(
    folder: Path,
    provenance: Mapping[str, Any],
    selection: Index,
    truth: Index,
    tasks: Mapping[str, TaskResults],
    scored: list[Index],
) -> None:
    rows = read_rows(scored)
    scores = Scores(rows)
    context, differences = caveats.context(provenance, selection), caveats.differences(provenance)
    warnings = caveats.warnings(provenance, selection)

    tables = build_tables(scores, list(provenance["variants"]))
    caption = f"{context} Not comparable with published values: {'; '.join(differences)}."
    for table in tables:
        write_table(table, folder / "tables", " ".join([caption, *warnings]))

    figures = []
    for figure in Figures(truth, tasks, provenance):
        write_bytes(
            folder / "figures" / f"{figure.name}.png", encode(figure.pixels, compress_level=6)
        )
        figures.append((figure.name, figure.caption, figure.pixels.shape))

    galleries = {t: _gallery(t, results, truth, scores, provenance) for t, results in tasks.items()}
    shown = {p.sha256: p for g in galleries.values() for row in g.values() for _, p, _ in row}
    with ThreadPoolExecutor() as pool:
        written = pool.map(lambda picture: _thumbnail(picture, folder / "images"), shown.values())
        thumbnails = dict(zip(shown, written, strict=True))

    missing = defaultdict(set)
    for row in rows:
        if "why" in row:
            missing[row["why"]].add(" ".join((row["method"], row["task"], row["image"])))
    write_page(
        folder / "index.html",
        "report/report.html",
        provenance=provenance,
        context=context,
        differences=differences,
        warnings=warnings,
        unusable=selection.failures,
        missing={reason: sorted(where) for reason, where in missing.items()},
        tables=tables,
        metrics=METRICS,
        lines_of=lines_of,
        figures=figures,
        galleries=galleries,
        thumbnails=thumbnails,
        unfolded=len(tasks) <= OPEN_TASKS,
        notice=selection.info["notice"],
    )


def _gallery(
    task: str, results: TaskResults, truth: Index, scores: Scores, provenance: Mapping[str, Any]
) -> Gallery:
    """Ground truth, target, and each method's phases, for the first few images."""
    columns = [("target", "input", "final")]
    for method in provenance["methods"]:
        if method in results.chosen and method not in provenance["variants"]:
            for phase in results.pictures[method]:
                label = f"{method} {'W++' if phase == 'final' else phase}"
                columns.append(
                    (method if phase == "final" and method != "robust" else label, method, phase)
                )
    gallery: Gallery = {}
    for name in islice(results.targets.entries, provenance["report"]["images"]):
        gallery[name] = [("ground truth", Picture.of(truth.entries[name], "truth.png"), None)]
        for label, method, phase in columns:
            if picture := results.pictures[method][phase].get(name):
                if method == "input":
                    picture = Picture.of(results.targets.entries[name], "target.png")
                gallery[name].append(
                    (label, picture, scores.values[method, task, phase, "accuracy"][name])
                )
    return gallery


def _thumbnail(picture: Picture, folder: Path) -> Path:
    """Small pictures stay exact; large ones become JPEGs that link to the original."""
    try:
        image = read_image(picture.path)
    except InputError:
        return picture.path
    if len(image) <= THUMBNAIL_SIDE:
        path, content = folder / f"{picture.sha256[:16]}.png", picture.path.read_bytes()
    else:
        path = folder / f"{picture.sha256[:16]}.jpg"
        content = encode(resize(image, THUMBNAIL_SIDE), "JPEG", quality=92)
    write_bytes(path, content)
    return path
