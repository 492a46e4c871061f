"""A table as CSV and as LaTeX, and the wording that the report shares with them."""

from dataclasses import asdict, fields

from stylemend.metrics.catalogue import Metric
from stylemend.report.tables import Cell, Table
from stylemend.text.spreadsheets import to_csv

# pdflatex stops at these unless they are written as mathematics.
GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi mathnormal{o} "
    "pi rho varsigma sigma tau upsilon phi chi psi omega"
)
SYMBOLS = {chr(0x3B1 + i): name for i, name in enumerate(GREEK.split())}
SYMBOLS |= {"Δ": "Delta", "Σ": "Sigma", "≤": "leq", "≥": "geq", "≈": "approx", "±": "pm"}
LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "\n": " "}
    | {symbol: f"$\\{name}$" for symbol, name in SYMBOLS.items()}
    | {"[": "{[}", "*": "{*}", "|": r"\textbar{}"}  # the first two would change the \\ before them
)


def value_of(cell: Cell, metric: Metric) -> str:
    if cell.mean is None:
        return "missing" if cell.missing else "n/a"
    spread = "" if cell.spread is None else f" ± {cell.spread:.{metric.decimals}f}"
    return f"{cell.mean:.{metric.decimals}f}{spread}{'†' if cell.missing else ''}"


def lines_of(cell: Cell, metric: Metric) -> list[str]:
    """The value, then what qualifies it."""
    decimals, lines = metric.decimals, [value_of(cell, metric)]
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
    groups = [
        rf"\multicolumn{{{width}}}{{c}}{{{escape(m.heading)} {arrow(m)}}}"
        for m in table.metrics.values()
    ]
    labels = [escape(column.label) for column in table.columns] * len(table.metrics)
    body = [
        latex_line(
            escape(task),
            [_cell(cell, table.metrics[m]) for m, cells in row.items() for cell in cells],
        )
        for task, row in table.rows.items()
    ]
    title = table.title.partition(". ")[2] or table.title
    caption = f"{title}. Best in bold, second best underlined; 95% bootstrap intervals. {context}"
    return "\n".join(
        [
            r"\begin{table*}\centering",
            rf"\caption{{{escape(caption)}}}",
            r"\begin{adjustbox}{max width=\textwidth, max totalheight=0.85\textheight}",
            rf"\begin{{tabular}}{{l{'c' * len(labels)}}}\toprule",
            latex_line("", groups),
            latex_line("Task", labels) + r" \midrule",
            *body,
            r"\bottomrule\end{tabular}\end{adjustbox}\end{table*}",
            "",
        ]
    ).encode(errors="replace")


def escape(text: str) -> str:
    return text.translate(LATEX_ESCAPES)


def latex_line(first: str, cells: list[str]) -> str:
    return " & ".join([first, *cells]) + r" \\"


def arrow(metric: Metric) -> str:
    return r"$\uparrow$" if metric.higher_is_better else r"$\downarrow$"


def marked(cell: Cell, text: str) -> str:
    marks = {1: rf"\textbf{{{escape(text)}}}", 2: rf"\underline{{{escape(text)}}}"}
    return marks.get(cell.rank or 0, escape(text))


def _cell(cell: Cell, metric: Metric) -> str:
    value, *notes = lines_of(cell, metric)
    stacked = r"\\".join([marked(cell, value), *(rf"{{\tiny {note}}}" for note in notes)])
    return rf"\shortstack{{{stacked}}}"
