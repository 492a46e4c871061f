"""The table for a paper: a row for each method, and a column for each task and metric."""

from dataclasses import asdict, dataclass, fields
from statistics import fmean

from stylemend.config.metrics import metrics_named
from stylemend.config.study import Study
from stylemend.metrics.catalogue import Metric
from stylemend.report.names import Names, shown_tasks
from stylemend.report.table_files import arrow, escape, latex_line, marked, value_of
from stylemend.report.tables import Cell, Column, Scores, spread_of
from stylemend.text.spreadsheets import to_csv

USUAL = ("psnr", "ssim", "accuracy")
MEAN = "(mean)"  # no task can have this name
PUBLISHED = "Published by Poirier-Ginter and Lalonde (2023), on their own images at 1024 px"


@dataclass(frozen=True)
class MainTable:
    tasks: list[str]  # and MEAN, if there are several
    metrics: dict[str, Metric]
    rows: dict[str, dict[tuple[str, str], Cell]]  # by method, then by task and metric
    caption: str
    names: Names

    @classmethod
    def of(cls, study: Study, scores: Scores, images: int) -> MainTable:
        config, tasks = study.config, shown_tasks(study, "table")
        usual = [name for name in USUAL if name in study.metrics]
        metrics = metrics_named(config.report.table.metrics or usual, config)
        methods = [
            m
            for m in ["input", *study.rows]
            if any((m, t, "final", "accuracy") in scores.values for t in tasks)
        ]
        columns = {
            (t, n): [scores.cell(t, n, Column(m, m)) for m in methods]
            for t in tasks
            for n in metrics
        }
        if len(tasks) > 1:
            for name in metrics:
                each_methods = zip(*(columns[task, name] for task in tasks), strict=True)
                columns[MEAN, name] = [
                    _mean(scores, m, tasks, name, cells)
                    for m, cells in zip(methods, each_methods, strict=True)
                ]
            tasks = [*tasks, MEAN]
        columns = {key: scores.ranked(cells, key[1]) for key, cells in columns.items()}
        rows = {m: {key: cells[i] for key, cells in columns.items()} for i, m in enumerate(methods)}
        caption = (
            f"Restoring {images} {'image' if images == 1 else 'images'} at {config.resolution} px."
        )
        caption += " Bold is best."
        if any(cell.spread is not None for cells in columns.values() for cell in cells):
            caption += " ± is over repeats."
        return cls(tasks, metrics, rows, config.report.table.caption or caption, Names(study))

    @property
    def published(self) -> dict[str, list[str]]:
        """For each method that has any published value here."""
        rows = {m: [cell.published for cell in row.values()] for m, row in self.rows.items()}
        return {method: values for method, values in rows.items() if any(values)}

    @property
    def notes(self) -> list[str]:
        """What a reader must know, whatever the caption."""
        notes, shown, run = [], len(set(self.tasks) - {MEAN}), len(self.names.study.tasks)
        if any(c.missing and c.images for row in self.rows.values() for c in row.values()):
            notes.append("† Some images have no score, and are left out.")
        if shown < run and not self.names.study.config.report.table.tasks:
            notes.append(f"These are {shown} of the run's {run} tasks.")
        return notes

    def heading(self, task: str) -> str:
        return "Mean" if task == MEAN else self.names.task(task)

    def as_csv(self, context: str) -> bytes:
        rows = (
            {"method": method, "task": task, "metric": metric, **asdict(cell), "context": context}
            for method, row in self.rows.items()
            for (task, metric), cell in row.items()
        )
        return to_csv(
            ["method", "task", "metric", *(f.name for f in fields(Cell)), "context"], rows
        )

    def as_latex(self, context: str) -> bytes:
        """Needs the packages booktabs and adjustbox."""
        width, names = len(self.metrics), self.names
        span, starts = width * len(self.tasks), range(2, 2 + width * len(self.tasks), width)
        tasks = [rf"\multicolumn{{{width}}}{{c}}{{{escape(self.heading(t))}}}" for t in self.tasks]
        metrics = [f"{escape(names.metric(n))} {arrow(m)}" for n, m in self.metrics.items()]
        caption = escape(" ".join([self.caption, *self.notes]))
        lines = [
            "% Needs \\usepackage{booktabs,adjustbox}.",
            f"% {' '.join(context.split())}",
            r"\begin{table*}\centering\setlength{\tabcolsep}{3pt}",
            rf"\caption{{{caption}}}\label{{{names.study.config.report.table.label}}}",
            r"\begin{adjustbox}{max width=\textwidth}",
            rf"\begin{{tabular}}{{l{'c' * span}}}\toprule",
            latex_line("", tasks),
            "".join(rf"\cmidrule(lr){{{start}-{start + width - 1}}}" for start in starts),
            latex_line("Method", metrics * len(self.tasks)) + r" \midrule",
        ]
        for method, row in self.rows.items():
            cells = [_narrow(cell, self.metrics[m]) for (_, m), cell in row.items()]
            lines.append(latex_line(escape(names.method(method)), cells))
        if self.published:
            lines.append(rf"\midrule\multicolumn{{{span + 1}}}{{l}}{{\emph{{{PUBLISHED}}}}} \\")
        for method, values in self.published.items():
            lines.append(latex_line(f"{method} (published)", [value or "--" for value in values]))
        lines.append(r"\bottomrule\end{tabular}\end{adjustbox}\end{table*}")
        return "\n".join([*lines, ""]).encode(errors="replace")


def _narrow(cell: Cell, metric: Metric) -> str:
    """With its spread beneath it, since the table is wide."""
    value, _, spread = value_of(cell, metric).partition(" ")
    if not spread:
        return marked(cell, value)
    lines = rf"{marked(cell, value)}\\[-4pt]{{\scriptsize {escape(spread)}}}"
    return rf"\begin{{tabular}}[t]{{@{{}}c@{{}}}}{lines}\end{{tabular}}"


def _mean(
    scores: Scores, method: str, tasks: list[str], metric: str, cells: tuple[Cell, ...]
) -> Cell:
    """A method that left a task out has none."""
    means = [cell.mean for cell in cells if cell.mean is not None]
    if len(means) < len(cells):
        return Cell()
    repeats = zip(*(scores.repeats(method, task, "final", metric) for task in tasks), strict=True)
    images, missing = (sum(getattr(cell, key) for cell in cells) for key in ("images", "missing"))
    return Cell(
        fmean(means), images=images, missing=missing, spread=spread_of(list(map(fmean, repeats)))
    )
