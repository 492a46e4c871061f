"""Reading the config: laying changes over the defaults, and refusing what cannot work."""

from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NoReturn

import yaml
from pydantic import ValidationError

from stylemend import plugins
from stylemend.config import schema
from stylemend.dataset.sources import RESULTS_MARK
from stylemend.degradations import tasks
from stylemend.errors import InputError
from stylemend.restoration.methods import BUILT_IN
from stylemend.store.entries import file_digest
from stylemend.weights.register import PRIORS

Config = dict[str, Any]


def workflow_folder() -> Path:
    """Where the Snakefile and `config.yaml` are: inside a wheel's package, or in the checkout."""
    package = Path(__file__).parents[1]
    return package / "workflow" if (package / "workflow").is_dir() else package.parents[1]


def load(changes: Mapping[str, Any], defaults_file: str | Path | None = None) -> Config:
    """The whole, checked config as plain values, with groups of tasks spelled out."""
    defaults = yaml.safe_load(Path(defaults_file or workflow_folder() / "config.yaml").read_bytes())
    try:
        config = schema.Config(**_merged(defaults, changes)).model_dump(mode="json")
    except ValidationError as error:
        problems = dict(_problems(error, defaults))
        lines = (f"Config key '{key}': {problem}" for key, problem in problems.items())
        raise InputError("\n".join(lines)) from None
    _expand_paths(config)
    _check_dataset(config["dataset"])
    _check_results(Path(config["results"]), config["dataset"]["path"])
    _check_methods(config)
    config["tasks"] = _spell_out("tasks", config["tasks"], config)
    config["only"] = {m: _spell_out(f"only.{m}", t, config) for m, t in config["only"].items()}
    _check_sizes(config)
    return config


def task_stages(config: Config) -> dict[str, list[tasks.Stage]]:
    """Every task that the config knows, whether it runs or not."""
    custom = {
        name: [{"operator": task["entry"], **task["settings"]}]
        for name, task in config["custom_tasks"].items()
    }
    linear = tasks.linear_tasks(config["gaussian_sigmas"], config["uncropping_share"])
    return tasks.PAPER_TASKS | linear | custom


def plugin_version(key: str, entry: str) -> str:
    try:
        return file_digest(plugins.source_file(entry))
    except InputError as error:
        _refuse(key, f"{error}.")


def _merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, Mapping) and isinstance(changes, Mapping)):
        return base if changes is None and isinstance(base, Mapping) else changes
    return {**base, **{str(key): _merged(base.get(key), new) for key, new in changes.items()}}


def _problems(error: ValidationError, defaults: Config) -> Iterator[tuple[str, str]]:
    for problem in error.errors():
        path = [str(part) for part in problem["loc"]]
        if problem["type"] == "extra_forbidden":
            section = defaults
            for part in path[:-1]:
                section = section.get(part) or {}
            yield ".".join(path), f"there is no such setting.{_suggestion(path[-1], section)}"
        elif path[0] in ("batch_size", "compile"):
            others = "a whole number from 1" if path[0] == "batch_size" else "true, false"
            yield path[0], f"it should be {others} or auto, not {problem['input']!r}."
        else:
            yield ".".join(path), f"{problem['msg']} (got {problem['input']!r})."


def _suggestion(name: str, known: Iterable[str]) -> str:
    by_lower_case = {each.lower(): each for each in known}
    close = get_close_matches(name.lower(), by_lower_case, n=1)
    return f" Did you mean '{by_lower_case[close[0]]}'?" if close else ""


def _refuse(key: str, problem: str) -> NoReturn:
    raise InputError(f"Config key '{key}': {problem}") from None


def _expand_paths(config: Config) -> None:
    places = [(config, key) for key in ("results", "weights", "prior")]
    places += [(config["dataset"], key) for key in ("path", "photos", "review")]
    places += [(method, "predictions") for method in config["custom_methods"].values()]
    for section, key in [*places, (config["ddrm"], "network")]:
        if section[key]:
            section[key] = str(Path(section[key]).expanduser())
    if {"{", "}"} & set(config["results"]):
        _refuse("results", "Snakemake cannot write to a folder with braces in its name.")


def _check_dataset(dataset: Config) -> None:
    source, path = dataset["source"], dataset["path"]
    if source in ("samples", "flickr"):
        if path:
            _refuse("dataset.path", f"'{source}' takes no path. Set dataset.source to folder.")
    elif not path:
        _refuse("dataset.path", f"it is needed when dataset.source is {source}.")
    elif not (Path(path).is_dir() if source == "folder" else Path(path).is_file()):
        _refuse("dataset.path", f"there is no {source} at {path}.")


def _check_results(results: Path, dataset_path: str | None) -> None:
    """Snakemake deletes a job's outputs before it starts, so they must be ours."""
    if (
        dataset_path
        and Path(dataset_path).resolve() == (results / "dataset/manifest.json").resolve()
    ):
        _refuse("dataset.path", "this run would overwrite it. Copy it out of the results first.")
    taken = [
        name for name in ("report", "metrics.csv", "dataset/review") if (results / name).exists()
    ]
    if taken and not any((results / ours).exists() for ours in (RESULTS_MARK, "dataset/faces")):
        _refuse("results", f"{results / taken[0]} is not stylemend's. Choose another folder.")


def _check_methods(config: Config) -> None:
    known = ["input", *BUILT_IN]
    for section in ("variants", "custom_methods"):
        for name in config[section]:
            if name in known:
                _refuse(f"{section}.{name}", "that name is taken.")
            known.append(name)
    for name, method in config["custom_methods"].items():
        if bool(method["entry"]) == bool(method["predictions"]):
            _refuse(f"custom_methods.{name}", "give either `entry` or `predictions`.")
    for key in ("methods", "only"):
        for name in config[key]:
            if name not in known:
                _refuse(key, f"there is no method '{name}'.{_suggestion(name, known)}")
    config["methods"] = [name for name in dict.fromkeys(config["methods"]) if name != "input"]


def _spell_out(key: str, names: list[str], config: Config) -> list[str]:
    built_in = task_stages({**config, "custom_tasks": {}})
    groups = {"single": list(tasks.SINGLE_TASKS), "composed": list(tasks.COMPOSED_TASKS)}
    groups["ablated"] = [t for t in tasks.SINGLE_TASKS if t.endswith(("-XS", "-M", "-XL"))]
    for kind in (*tasks.DEGRADATIONS, "gaussian"):
        groups[kind] = [f"{kind}-{level}" for level in tasks.LEVELS]
    groups |= {name: [name] for name in built_in}
    for name in config["custom_tasks"]:
        if name in groups:
            _refuse(f"custom_tasks.{name}", "that name is taken.")
        groups[name] = [name]
    for name in names:
        if name not in groups:
            _refuse(key, f"there is no task '{name}'.{_suggestion(name, groups)}")
    return list(dict.fromkeys(task for name in names for task in groups[name]))


def _check_sizes(config: Config) -> None:
    resolution, prior, stages = config["resolution"], config["prior"], task_stages(config)
    if resolution & (resolution - 1):
        _refuse("resolution", f"it should be a power of two, not {resolution}.")
    if prior not in PRIORS and not Path(prior).is_file():
        _refuse("prior", f"'{prior}' is no file and none of {', '.join(PRIORS)}.")
    if resolution > PRIORS.get(prior, resolution):
        _refuse("resolution", f"{prior} draws at most {PRIORS[prior]} px.")
    for task in config["tasks"]:
        if resolution < (needed := tasks.min_resolution(stages[task])):
            _refuse(
                "tasks",
                f"{task} would leave under {tasks.MIN_TARGET_SIDE} px at resolution {resolution}. "
                f"It needs resolution {needed} or more.",
            )
    if "pfid" in config["metrics"] and config["pfid"]["crop_size"] > resolution:
        _refuse("pfid.crop_size", f"it is larger than the resolution, {resolution}.")
