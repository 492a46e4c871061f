"""A table as CSV and as LaTeX, and the wording that the report shares with them."""

from dataclasses import asdict, fields

from stylemend.metrics.catalogue import METRICS
from stylemend.report.tables import Cell, Table
from stylemend.text.spreadsheets import to_csv

LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "\n": " "}
)


def lines_of(cell: Cell, metric: str) -> list[str]:
    """The value, then what qualifies it."""
    decimals = METRICS[metric].decimals
    absent = "missing" if cell.missing else "n/a"
    lines = [absent if cell.mean is None else f"{cell.mean:.{decimals}f}"]
    if cell.low is not None:
        lines.append(f"{cell.low:.{decimals}f} to {cell.high:.{decimals}f}")
    if cell.missing and cell.images:
        lines.append(f"only {cell.images} of {cell.images + cell.missing} images")
    if cell.published:
        lines.append(f"published {cell.published}")
    return lines


def as_csv(table: Table, context: str) -> bytes:
    """`context` names the prior, data and settings."""
    rows = (
        {"task": task, "metric": metric, **asdict(column), **asdict(cell), "context": context}
        for task, groups in table.rows.items()
        for metric, cells in groups.items()
        for column, cell in zip(table.columns, cells, strict=True)
    )
    columns = ["task", "metric", "method", "phase", *(field.name for field in fields(Cell))]
    return to_csv([*columns, "context"], rows)


def as_latex(table: Table, context: str) -> bytes:
    """Needs the packages booktabs and adjustbox."""
    width = len(table.columns)
    arrows = {
        m: r"$\uparrow$" if METRICS[m].higher_is_better else r"$\downarrow$" for m in table.metrics
    }
    groups = [rf"\multicolumn{{{width}}}{{c}}{{{METRICS[m].heading} {arrows[m]}}}" for m in arrows]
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
    ).encode(errors="replace")


def _escape(text: str) -> str:
    return text.translate(LATEX_ESCAPES)


def _line(first: str, cells: list[str]) -> str:
    return " & ".join([first, *cells]) + r" \\"


def _cell(cell: Cell, metric: str) -> str:
    value, *notes = lines_of(cell, metric)
    value = {1: rf"\textbf{{{value}}}", 2: rf"\underline{{{value}}}"}.get(cell.rank or 0, value)
    stacked = r"\\".join([value, *(rf"{{\tiny {note}}}" for note in notes)])
    return rf"\shortstack{{{stacked}}}"
