"""The report: one page, with its tables and pictures in files beside it."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from stylemend.images import encode
from stylemend.metrics.catalogue import MIN_FID_SAMPLES
from stylemend.report import caveats
from stylemend.report.figures import Figures
from stylemend.report.findings import Findings
from stylemend.report.galleries import gallery, thumbnail
from stylemend.report.main_figure import main_figure
from stylemend.report.main_table import MainTable
from stylemend.report.names import MOST_TASKS, Names
from stylemend.report.table_files import as_csv, as_latex, lines_of, value_of
from stylemend.report.tables import Scores, build_tables
from stylemend.text.pages import render_page


def build(findings: Findings, folder: Path) -> dict[str, bytes]:
    """Its files, by their paths from the `folder` that they will lie in."""
    study, selection, images = findings.study, findings.selection, len(findings.truth)
    of_the_set = (name for name, metric in study.metrics.items() if metric.of_the_set)
    samples = {name: images * study.config.crops_of(name)[0] for name in of_the_set}
    unranked = {name for name, count in samples.items() if count < MIN_FID_SAMPLES}
    scores = Scores(findings.scores, study.metrics, unranked)
    used = caveats.precisions(study, findings.provenance)
    context, differences = caveats.context(study, selection, used), caveats.differences(study, used)
    warnings = caveats.warnings(study, selection, used)

    main, tables = (
        MainTable.of(study, scores, images),
        build_tables(scores, list(study.runs.values())),
    )
    caption = f"{context} Not comparable with published values: {'; '.join(differences)}."
    caption = " ".join([caption, *warnings])
    files = {"tables/main.csv": main.as_csv(caption), "tables/main.tex": main.as_latex(caption)}
    for table in tables:
        files[f"tables/{table.name}.csv"] = as_csv(table, caption)
        files[f"tables/{table.name}.tex"] = as_latex(table, caption)

    files |= {f"figures/main.{kind}": content for kind, content in main_figure(findings).items()}
    figures = []
    for figure in Figures(findings):
        files[f"figures/{figure.name}.png"] = encode(figure.pixels, compress_level=6)
        figures.append((figure.name, figure.caption, figure.pixels.shape))

    galleries = {name: gallery(task, findings, scores) for name, task in findings.tasks.items()}
    shown = (each for faces in galleries.values() for face in faces for each in face.everything)
    pictures = {each.picture.sha256: each.picture for each in shown}
    with ThreadPoolExecutor() as pool:
        thumbnails = dict(zip(pictures, pool.map(thumbnail, pictures.values()), strict=True))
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
        main=main,
        names=Names(study),
        metrics=study.metrics,
        samples=samples,
        unranked=unranked,
        value_of=value_of,
        lines_of=lines_of,
        figures=figures,
        galleries=galleries,
        thumbnails={sha256: name for sha256, (name, _) in thumbnails.items()},
        unfolded=len(galleries) <= MOST_TASKS,  # a larger run's galleries load when opened
        notice=selection.notice,
    )
    return files
