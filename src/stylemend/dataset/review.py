"""The user's keep and drop decisions: a CSV with the columns `file` and `decision`."""

import csv
import io
import unicodedata
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache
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


@dataclass
class Matched:
    decisions: dict[str, bool] = field(default_factory=dict)  # by exact name
    absent: list[str] = field(default_factory=list)  # they decide nothing
    problem: str = ""


def match(
    decisions: Mapping[str, bool], names: Iterable[str], earlier: Iterable[str] = ()
) -> Matched:
    """Letter case matters only where two names differ in nothing else.

    A name that is not among `names` is a problem if it looks like a slip for one of them, and was
    never among the `earlier` ones. Otherwise its photo has just left the set.
    """
    known, alike, matched = set(names), dict[str, list[str]](), Matched()
    for name in known:
        alike.setdefault(_folded(name), []).append(name)
    gone = cache(lambda: set(map(_folded, earlier)))
    for file, keep in decisions.items():
        found = [file] if file in known else sorted(alike.get(_folded(file), []))
        if len(found) == 1:
            if matched.decisions.setdefault(found[0], keep) != keep:
                matched.problem = f"The review both keeps and drops {found[0]}."
        elif not found and _folded(file) in gone():
            matched.absent.append(file)
        elif not matched.problem:
            if close := " or ".join(found or _look_alikes(file, known)):
                matched.problem = (
                    f"The review names {file}, which is not in audit.csv. Did you mean {close}? "
                    "If not, delete that row."
                )
            else:
                matched.absent.append(file)
    return matched


def _look_alikes(file: str, names: set[str]) -> list[str]:
    """The name with a slip in it, or without its folder or suffix."""
    shortened = sorted(
        name for name in names if _folded(Path(name).stem) == _folded(Path(file).stem)
    )
    return shortened[:1] or get_close_matches(file, names, n=1)


def _folded(name: str) -> str:
    """A name that is not UTF-8 is typed as audit.csv shows it."""
    return unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode()).casefold()
