"""A table as CSV and as LaTeX, and the wording that the report shares with them."""

from dataclasses import asdict, fields
from pathlib import Path

from stylemend.report.tables import Cell, Table
from stylemend.store.entries import write_bytes
from stylemend.text.spreadsheets import write_csv

METRICS = {  # heading, decimals
    "accuracy": ("Accuracy (LPIPS)", 3),
    "fidelity": ("Fidelity (LPIPS)", 3),
    "pfid": ("Realism (pFID)", 1),
    "psnr": ("PSNR (dB)", 2),
    "niqe": ("NIQE", 2),
    "l1-accuracy": ("Accuracy (L1)", 4),
    "l1-fidelity": ("Fidelity (L1)", 4),
    "l1-authenticity": ("Authenticity (L1)", 4),
}
LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "\n": " "}
)


def lines_of(cell: Cell, metric: str) -> list[str]:
    """The value, then what qualifies it."""
    decimals = METRICS[metric][1]
    absent = "missing" if cell.missing else "n/a"
    lines = [absent if cell.mean is None else f"{cell.mean:.{decimals}f}"]
    if cell.low is not None:
        lines.append(f"{cell.low:.{decimals}f} to {cell.high:.{decimals}f}")
    if cell.missing and cell.images:
        lines.append(f"only {cell.images} of {cell.images + cell.missing} images")
    return lines + [f"published {cell.published}"] * bool(cell.published)


def write_table(table: Table, folder: Path, context: str) -> None:
    """`context` names the prior, data and settings."""
    rows = (
        {"task": task, "metric": metric, **asdict(column), **asdict(cell), "context": context}
        for task, groups in table.rows.items()
        for metric, cells in groups.items()
        for column, cell in zip(table.columns, cells, strict=True)
    )
    columns = ["task", "metric", "method", "phase", *(field.name for field in fields(Cell))]
    write_csv(folder / f"{table.name}.csv", [*columns, "context"], rows)
    write_bytes(folder / f"{table.name}.tex", latex(table, context).encode(errors="replace"))


def latex(table: Table, context: str) -> str:
    """Needs the packages booktabs and adjustbox."""
    width = len(table.columns)
    arrows = {m: r"$\uparrow$" if m == "psnr" else r"$\downarrow$" for m in table.metrics}
    groups = [rf"\multicolumn{{{width}}}{{c}}{{{METRICS[m][0]} {arrows[m]}}}" for m in arrows]
    labels = [_escape(column.label) for column in table.columns] * len(table.metrics)
    body = [
        _line(_escape(task), [_cell(cell, m) for m, cells in row.items() for cell in cells])
        for task, row in table.rows.items()
    ]
    title = table.title.partition(". ")[2] or table.title
    caption = f"{title}. Best in bold, second best underlined; 95% bootstrap intervals. {context}"
    return "\n".join(
        [
            r"\begin{table*}\centering",
            rf"\caption{{{_escape(caption)}}}",
            r"\begin{adjustbox}{max width=\textwidth, max totalheight=0.85\textheight}",
            rf"\begin{{tabular}}{{l{'c' * len(labels)}}}\toprule",
            _line("", groups),
            _line("Task", labels) + r" \midrule",
            *body,
            r"\bottomrule\end{tabular}\end{adjustbox}\end{table*}",
            "",
        ]
    )


def _escape(text: str) -> str:
    return text.translate(LATEX_ESCAPES)


def _line(first: str, cells: list[str]) -> str:
    return " & ".join([first, *cells]) + r" \\"


def _cell(cell: Cell, metric: str) -> str:
    value, *notes = lines_of(cell, metric)
    value = {1: rf"\textbf{{{value}}}", 2: rf"\underline{{{value}}}"}.get(cell.rank or 0, value)
    stacked = r"\\".join([value, *(rf"{{\tiny {note}}}" for note in notes)])
    return rf"\shortstack{{{stacked}}}"
