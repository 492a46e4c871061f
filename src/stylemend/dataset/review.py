"""The user's keep and drop decisions: a CSV with the columns `file` and `decision`."""

import csv
import io
import unicodedata
from collections.abc import Iterable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path

from stylemend.errors import InputError
from stylemend.text.spreadsheets import from_text

MAX_BYTES = 20_000_000
DECISIONS = {"keep": True, "drop": False}


def create_if_absent(path: Path) -> None:
    with suppress(FileExistsError), path.open("x") as file:
        file.write("file,decision\n")


def read_decisions(path: Path) -> dict[str, bool]:
    """Whether to keep each file that has a decision."""
    if not path.exists():
        return {}
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB.")
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    decisions: dict[str, bool] = {}
    for line, file, decision in _rows(path, text):
        if decision not in DECISIONS:
            raise InputError(f"{path}, line {line}: '{decision}' should be keep or drop.")
        if not file:
            raise InputError(f"{path}, line {line}: the decision names no file.")
        if decisions.setdefault(file, DECISIONS[decision]) != DECISIONS[decision]:
            raise InputError(f"{path}, line {line}: {file} is both kept and dropped.")
    return decisions


def _rows(path: Path, text: str) -> Iterable[tuple[int, str, str]]:
    """The header, wherever it is, tells the separator and the columns."""
    for separator in ",;\t|":
        reader = csv.reader(
            io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True
        )
        try:
            rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        except csv.Error as error:
            raise InputError(f"{path}, line {reader.line_num}: {error}.") from None
        for start, (_, header) in enumerate(rows):
            names = [cell.lower() for cell in header]
            if "file" in names and "decision" in names:
                file, decision = names.index("file"), names.index("decision")
                return [
                    (line, from_text(cells[file]), cells[decision].lower())
                    for line, row in rows[start + 1 :]
                    if (cells := _cells(path, line, row, header))[decision] and row != header
                ]
    if text.strip(" \t\r\n,;"):
        raise InputError(f"{path} needs a header row with the columns `file` and `decision`.")
    return []


def _cells(path: Path, line: int, row: list[str], header: list[str]) -> list[str]:
    if len(row) == 1 and row[0].lower().rstrip('" ').endswith(tuple(DECISIONS)):
        raise InputError(f"{path}, line {line}: it is not separated like the header row.")
    return row + [""] * len(header)


def match(decisions: Mapping[str, bool], names: Iterable[str]) -> dict[str, bool]:
    """Decisions by exact name. Letter case matters only where two names differ in nothing else."""
    known, alike = set(names), dict[str, list[str]]()
    for name in known:
        alike.setdefault(_folded(name), []).append(name)
    matched: dict[str, bool] = {}
    for file, keep in decisions.items():
        found = [file] if file in known else sorted(alike.get(_folded(file), []))
        if len(found) != 1:
            close = " or ".join(found or get_close_matches(file, known, n=1))
            hint = f" Did you mean {close}?" if close else ""
            raise InputError(f"The review names {file}, which is not in audit.csv.{hint}")
        if matched.setdefault(found[0], keep) != keep:
            raise InputError(f"The review both keeps and drops {found[0]}.")
    return matched


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
