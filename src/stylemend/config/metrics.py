"""The metrics that a config asks for: the built-in ones, pyiqa's and the user's own."""

import runpy
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from stylemend.config.loading import refuse, suggestion
from stylemend.config.schema import Config
from stylemend.metrics.catalogue import METRICS, PYIQA, Metric

OTHER_NAMES = {"lpips": "accuracy"}


def metrics_named(names: list[str], config: Config) -> dict[str, Metric]:
    groups = {metric.group or name for name, metric in METRICS.items()}
    for name in set(config.custom_metrics) & {*METRICS, *groups, *OTHER_NAMES}:
        refuse(f"custom_metrics.{name}", "that name is taken.")
    found: dict[str, Metric] = {}
    for name in names:
        if not (metrics := dict(_meant_by(OTHER_NAMES.get(name, name), config))):
            known = [*sorted(groups), *config.custom_metrics, f"{PYIQA}NAME"]
            refuse("metrics", f"there is no metric '{name}'. The metrics are {', '.join(known)}.")
        found |= metrics
    return found


def _meant_by(name: str, config: Config) -> Iterator[tuple[str, Metric]]:
    if name.startswith(PYIQA):
        yield name, _of_pyiqa(name.removeprefix(PYIQA))
    elif own := config.custom_metrics.get(name):
        keywords = {"entry": own.entry, "settings": own.settings}
        yield (
            name,
            Metric(name, own.decimals, "custom:score", (), own.higher_is_better, keywords=keywords),
        )
    else:
        yield from ((n, metric) for n, metric in METRICS.items() if name == (metric.group or n))


def _of_pyiqa(name: str) -> Metric:
    known = _pyiqas_metrics()
    if name not in known:
        refuse("metrics", f"pyiqa has no metric '{name}'.{suggestion(name, known)}")
    if "fid" in name or name == "inception_score":
        refuse("metrics", f"pyiqa's {name} takes whole folders. Use our `fid` instead.")
    higher = not known[name].get("lower_better")
    weights, keywords = (f"pyiqa-{name}",), {"name": name}
    return Metric(f"{name} (pyiqa)", 3, "from_pyiqa:score", weights, higher, keywords=keywords)


@cache
def _pyiqas_metrics() -> dict[str, Any]:
    """Read from its own list, since importing the package would import torch."""
    if not (spec := find_spec("pyiqa")) or not spec.origin:
        refuse("metrics", "pyiqa is not installed: see the `paper` extra.")
    file = Path(spec.origin).with_name("default_model_configs.py")
    return runpy.run_path(str(file))["DEFAULT_CONFIGS"]
