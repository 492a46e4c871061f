"""From a config to jobs, and to the settings that each stage's results depend on.

Each function here gives a rule one plain dict. Snakemake reruns the rule when that dict changes,
and the same values go into the key of each image's entry in the store.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from stylemend.config.loading import Config, plugin_version, task_stages
from stylemend.dataset.manifest import read_manifest
from stylemend.dataset.review import read_decisions
from stylemend.dataset.sources import SAMPLES, list_photos
from stylemend.degradations.tasks import COMPOSED_TASKS, is_linear
from stylemend.errors import InputError
from stylemend.restoration.methods import BUILT_IN
from stylemend.store.entries import digest, file_digest, signature

Settings = dict[str, Any]

# Raise a stage's number when its results change, and they are recomputed.
VERSIONS = {"align": 1, "truth": 1, "degrade": 1, "score": 1}


@dataclass(frozen=True)
class Run:
    """One method with one choice of its settings."""

    method: str
    tasks: list[str]
    entry: str = ""
    settings: Settings = field(default_factory=dict)
    version: int | str = 0
    weights: tuple[str, ...] = ()
    steps: int = 0  # for each image, to estimate a job's length
    predictions: str = ""  # a folder, in place of an entry point


def runs(config: Config) -> dict[str, Run]:
    """By name: the method's, or `method@value` for each value of a baseline's grid."""
    return {name: run for m in config["methods"] for name, run in _runs_of(m, config).items()}


def _runs_of(method: str, config: Config) -> dict[str, Run]:
    stages = task_stages(config)
    tasks = [task for task in config["tasks"] if task in config["only"].get(method, [task])]
    if custom := config["custom_methods"].get(method):
        if custom["predictions"]:
            return {method: Run(method, tasks, predictions=custom["predictions"])}
        version = plugin_version(f"custom_methods.{method}.entry", custom["entry"])
        weights = BUILT_IN["robust"].weights
        return {method: Run(method, tasks, custom["entry"], custom["settings"], version, weights)}

    base = BUILT_IN.get(method, BUILT_IN["robust"])
    settings, weights = dict(config.get(method.replace("-", "_"), {})), base.weights
    if base is BUILT_IN["robust"]:
        changes = {k: v for k, v in config["variants"].get(method, {}).items() if v is not None}
        settings = {"steps": config["steps"], "rates": config["rates"], **changes}
    grid: dict[str, Settings] = {method: {}}
    if method == "pulse":
        grid = {f"pulse@{value:g}": {"geodesic": value} for value in settings.pop("grid")}
    elif method == "lbrgm":
        grid = {
            f"lbrgm@{a:g}_{b:g}": {"lambda_map": a, "lambda_lat": b}
            for a, b in settings.pop("grid")
        }
    elif method == "ddrm":
        tasks = [task for task in tasks if is_linear(stages[task])]
        weights = ("ddrm-network",) if settings["network"] else weights
    steps = settings["steps"] * base.phases
    return {
        name: Run(method, tasks, base.entry, settings | value, base.version, weights, steps)
        for name, value in grid.items()
    }


def photo_count(config: Config) -> int:
    dataset = config["dataset"]
    if dataset["source"] == "flickr":
        return dataset["flickr"]["hits"] * len(dataset["flickr"]["queries"])
    if dataset["source"] == "manifest":
        return len(read_manifest(Path(dataset["path"])))
    return len(list_photos(Path(dataset["path"])) if dataset["source"] == "folder" else SAMPLES)


def image_count(config: Config) -> int:
    """An estimate, to size jobs with: no face has been found yet."""
    dataset = config["dataset"]
    if not dataset["count"] or dataset["source"] == "manifest":
        return max(1, photo_count(config))
    return dataset["count"] * (
        len(dataset["flickr"]["queries"]) if dataset["source"] == "flickr" else 1
    )


def folder_signature(folder: str | Path) -> str:
    """Changes when an image is added, removed or replaced."""
    root = Path(folder)
    return digest([(str(p.relative_to(root)), signature(p)) for p in list_photos(root)])


def collect(config: Config) -> Settings:
    dataset = config["dataset"]
    settings = {"source": dataset["source"], "path": dataset["path"]}
    if dataset["source"] == "flickr":
        settings["flickr"] = {k: v for k, v in dataset["flickr"].items() if k != "pause"}
    elif dataset["source"] == "folder":
        settings["files"] = folder_signature(dataset["path"])
    elif dataset["source"] == "manifest":
        manifest = Path(dataset["path"])
        folder = Path(dataset["photos"] or manifest.parent)
        files = [signature(folder / face["photo"]) for face in read_manifest(manifest)]
        settings |= {"photos": str(folder), "files": digest(file_digest(manifest), files)}
    return settings


def align(config: Config) -> Settings:
    dataset = config["dataset"]
    detector = "manifest" if dataset["source"] == "manifest" else dataset["detector"]
    if dataset["aligned"] and detector != "manifest":
        detector = "none"
    weights = {"dlib": ["landmarks"], "facexlib": ["retinaface", "face-parser"]}.get(detector, [])
    return {
        "detector": detector,
        "nudity_detector": dataset["nudity_detector"],
        "weights": weights,
        "version": VERSIONS["align"],
    }


def review_file(config: Config) -> Path:
    return Path(config["dataset"]["review"] or Path(config["results"], "dataset", "review.csv"))


def select(config: Config) -> Settings:
    dataset = config["dataset"]
    if dataset["review"] and not Path(dataset["review"]).is_file():
        raise InputError(f"Config key 'dataset.review': there is no file {dataset['review']}.")
    chosen_already = dataset["source"] == "manifest"
    return {
        "thresholds": dataset["thresholds"] if dataset["filter"] and not chosen_already else {},
        "count": None if chosen_already else dataset["count"],
        "queries": dataset["flickr"]["queries"] if dataset["source"] == "flickr" else [""],
        "decisions": read_decisions(review_file(config)),
    }


def truth(config: Config) -> Settings:
    return {"resolution": config["resolution"], "version": VERSIONS["truth"]}


def degrade(config: Config, task: str) -> Settings:
    custom = config["custom_tasks"].get(task)
    plugin = custom and plugin_version(f"custom_tasks.{task}.entry", custom["entry"])
    return {
        "task": task,
        "stages": task_stages(config)[task],
        "seed": config["seed"],
        "version": plugin or VERSIONS["degrade"],
    }


def restore(config: Config, run: Run) -> Settings:
    return {
        "entry": run.entry,
        "settings": run.settings,
        "version": run.version,
        "seed": config["seed"],
        "precision": config["precision"],
    }


def predictions(run: Run, task: str) -> Settings:
    folder = Path(run.predictions, task)
    return {"folder": str(folder), "files": folder_signature(folder)}


def pfid(config: Config) -> Settings:
    return {**config["pfid"], "seed": config["seed"], "version": VERSIONS["score"]}


def score(config: Config, task: str, all_runs: dict[str, Run]) -> Settings:
    """Which metrics each method gets. Costly ones go only where a table shows them."""
    metrics = list(dict.fromkeys(["accuracy", *config["metrics"]]))
    methods: Settings = {"input": {"runs": ["input"]}}
    for name, run in all_runs.items():
        if task in run.tasks:
            methods.setdefault(run.method, {"runs": []})["runs"].append(name)
    for method, plan in methods.items():
        is_variant = method in config["variants"]
        no_niqe = is_variant or task in COMPOSED_TASKS
        plan["final"] = [m for m in metrics if not (m == "niqe" and no_niqe)]
        cheap = [m for m in metrics if m in ("accuracy", "fidelity", "psnr")]
        with_pfid = method == "robust" and "pfid" in metrics
        plan["earlier"] = [] if is_variant else cheap + ["pfid"] * with_pfid
    needs = {metric for plan in methods.values() for metric in plan["final"]}
    weights = ["vgg16"] + ["niqe"] * ("niqe" in needs)
    weights += [f"inception-{config['pfid']['inception']}"] * ("pfid" in needs)
    settings = {"methods": methods, "weights": weights, "version": VERSIONS["score"]}
    return settings | ({"pfid": pfid(config)} if "pfid" in needs else {})


def summary(config: Config) -> Settings:
    shown = ("prior", "resolution", "seed", "tasks", "methods", "metrics", "pfid")
    dataset = config["dataset"]
    # FFHQ was collected from Flickr in 2018.
    too_early = dataset["source"] == "flickr" and dataset["flickr"]["uploaded_from"] < "2019"
    return {key: config[key] for key in (*shown, "variants")} | {
        "in_training_data": dataset["in_training_data"] or too_early
    }
