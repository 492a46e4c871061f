"""The report: one page, with its tables and pictures in files beside it."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

from stylemend.images import encode, read_image, resize
from stylemend.metrics.catalogue import METRICS
from stylemend.report import caveats
from stylemend.report.figures import Figures
from stylemend.report.findings import Findings, TaskResults
from stylemend.report.table_files import as_csv, as_latex, lines_of
from stylemend.report.tables import Scores, build_tables
from stylemend.store.entries import File
from stylemend.text.pages import render_page

THUMBNAIL_SIDE = 256
OPEN_TASKS = 8  # a larger run's galleries start folded, and load when opened

Gallery = dict[str, list[tuple[str, File, float | None]]]  # by image: label, picture, accuracy


def build(findings: Findings, folder: Path) -> dict[str, bytes]:
    """Its files, by their paths from the `folder` that they will lie in."""
    study, selection, scores = findings.study, findings.selection, Scores(findings.scores)
    used = caveats.precisions(study, findings.provenance)
    context, differences = caveats.context(study, selection, used), caveats.differences(study, used)
    warnings, files = caveats.warnings(study, selection, used), {}

    tables = build_tables(scores, list(study.runs.values()))
    caption = f"{context} Not comparable with published values: {'; '.join(differences)}."
    for table in tables:
        files[f"tables/{table.name}.csv"] = as_csv(table, " ".join([caption, *warnings]))
        files[f"tables/{table.name}.tex"] = as_latex(table, " ".join([caption, *warnings]))

    figures = []
    for figure in Figures(findings):
        files[f"figures/{figure.name}.png"] = encode(figure.pixels, compress_level=6)
        figures.append((figure.name, figure.caption, figure.pixels.shape))

    galleries = {name: _gallery(task, findings, scores) for name, task in findings.tasks.items()}
    shown = {p.sha256: p for g in galleries.values() for row in g.values() for _, p, _ in row}
    with ThreadPoolExecutor() as pool:
        thumbnails = dict(zip(shown, pool.map(_thumbnail, shown.values()), strict=True))
    files |= dict(thumbnails.values())

    missing = defaultdict(set)
    for row in findings.scores:
        if row["why"]:
            missing[row["why"]].add(" ".join((row["method"], row["task"], row["image"])))
    files["index.html"] = render_page(
        folder,
        "report/report.html",
        provenance=findings.provenance,
        context=context,
        differences=differences,
        warnings=warnings,
        unusable=selection.unusable,
        missing={reason: sorted(where) for reason, where in missing.items()},
        tables=tables,
        metrics=METRICS,
        lines_of=lines_of,
        figures=figures,
        galleries=galleries,
        thumbnails={sha256: name for sha256, (name, _) in thumbnails.items()},
        unfolded=len(galleries) <= OPEN_TASKS,
        notice=selection.notice,
    )
    return files


def _gallery(results: TaskResults, findings: Findings, scores: Scores) -> Gallery:
    """Ground truth, target, and each method's phases, for the first few images."""
    columns = [("target", "input", "final")]
    for run in findings.study.runs.values():
        if results.chosen.get(run.row) == run.name and not run.is_variant:
            for phase in results.pictures[run.row]:
                label = f"{run.row} {run.method.last_phase if phase == 'final' else phase}"
                columns.append((label.strip(), run.row, phase))
    gallery: Gallery = {}
    for name, target in islice(
        results.targets.entries.items(), findings.study.config.report.images
    ):
        gallery[name] = [("ground truth", findings.truth[name], None)]
        for label, row, phase in columns:
            if picture := results.pictures[row][phase].get(name):
                accuracy = scores.values[row, results.task.name, phase, "accuracy"][name]
                shown = target.file("target.png") if row == "input" else picture
                gallery[name].append((label, shown, accuracy))
    return gallery


def _thumbnail(picture: File) -> tuple[str, bytes]:
    """Small pictures stay exact; large ones become JPEGs that link to the original."""
    image, stem = read_image(picture.path), f"images/{picture.sha256[:16]}"
    if len(image) <= THUMBNAIL_SIDE:
        return f"{stem}.png", picture.path.read_bytes()
    return f"{stem}.jpg", encode(resize(image, THUMBNAIL_SIDE), "JPEG", quality=92)
