"""Reading the config: laying changes over the defaults, and naming each mistake by its key."""

from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NoReturn

import yaml
from pydantic import ValidationError

from stylemend.config.schema import Config, Section
from stylemend.errors import InputError


def workflow_folder() -> Path:
    """Where the Snakefile and `config.yaml` are: inside a wheel's package, or in the checkout."""
    package = Path(__file__).parents[1]
    return package / "workflow" if (package / "workflow").is_dir() else package.parents[1]


def with_defaults(changes: Mapping[str, Any], file: str | Path | None = None) -> dict[str, Any]:
    defaults = yaml.safe_load(Path(file or workflow_folder() / "config.yaml").read_bytes())
    settings = _merged(defaults, changes)
    if isinstance(dataset := settings["dataset"], dict) and isinstance(dataset["path"], str):
        dataset["path"] = located(dataset["path"])
    return settings


def located(path: str) -> str:
    """`configs/...` and `profiles/...` are ours, unless the current folder has its own."""
    ours = path.startswith(("configs/", "profiles/")) and (workflow_folder() / path).exists()
    return str(workflow_folder() / path) if ours and not Path(path).exists() else path


def is_blank(file: Path) -> bool:
    """Whether it holds only comments. Snakemake would refuse it."""
    lines = (line.strip() for line in file.read_bytes().decode("utf-8-sig", "replace").splitlines())
    return all(line in ("", "---") or line.startswith("#") for line in lines)


def typed(settings: Mapping[str, Any]) -> Config:
    return validated(Config, settings)


def validated[S: Section](kind: type[S], settings: Mapping[str, Any], place: str = "") -> S:
    """`place` is the key under which the config has these settings."""
    try:
        return kind(**{str(key): value for key, value in settings.items()})
    except ValidationError as error:
        problems, above = dict(_problems(error, settings, kind)), f"{place}." if place else ""
        lines = (f"Config key '{above}{key}': {problem}" for key, problem in problems.items())
        raise InputError("\n".join(lines)) from None


def refuse(key: str, problem: str) -> NoReturn:
    raise InputError(f"Config key '{key}': {problem}") from None


def suggestion(name: str, known: Iterable[str]) -> str:
    by_lower_case = {each.lower(): each for each in known}
    close = get_close_matches(name.lower(), by_lower_case, n=1)
    return f" Did you mean '{by_lower_case[close[0]]}'?" if close else ""


def _merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, Mapping) and isinstance(changes, Mapping)):
        return base if changes is None and isinstance(base, Mapping) else changes
    return {**base, **{str(key): _merged(base.get(key), new) for key, new in changes.items()}}


def _problems(
    error: ValidationError, settings: Mapping[str, Any], kind: type[Section]
) -> Iterator[tuple[str, str]]:
    for problem in error.errors():
        *above, last = path = [str(part) for part in problem["loc"]]
        if problem["type"] == "extra_forbidden":
            section = settings
            for part in above:
                section = section[part]
            others = [key for key in (section if above else kind.model_fields) if key != last]
            yield ".".join(path), f"there is no such setting.{suggestion(last, others)}"
        elif problem["type"] == "missing" and last.isdecimal():
            yield ".".join(above), f"it has too few values (got {problem['input']!r})."
        elif problem["type"] == "missing":
            yield ".".join(path), "it is missing."
        elif path[0] in ("batch_size", "compile"):
            allowed = "a whole number from 1" if path[0] == "batch_size" else "true, false"
            yield path[0], f"it should be {allowed} or auto, not {problem['input']!r}."
        else:
            message = problem["msg"].removeprefix("Value error, ")
            yield ".".join(path), f"{message} (got {problem['input']!r})."
