"""The `restore` stage: one run over a shard of one task's targets, resuming image by image."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stylemend import __version__
from stylemend.config.schema import Config
from stylemend.devices import name_of
from stylemend.files import digest, file_digest, seed_from
from stylemend.images import encode
from stylemend.logs import Progress, log
from stylemend.pipeline import format1, own_code
from stylemend.pipeline.degrade import MakeTargets
from stylemend.pipeline.job import Job, plain
from stylemend.pipeline.weights import hashes_of
from stylemend.restoration.methods import Method
from stylemend.store.entries import File, Index, Made, Maker, Recipe
from stylemend.store.folders import Store
from stylemend.weights.register import weights_folder

if TYPE_CHECKING:
    import torch

    from stylemend.restoration.models import Models
    from stylemend.restoration.solve import Outcome


@dataclass
class Shard(Job[Index]):
    """A run's pictures for every `shards`-th image. Entries go by name, so shares can change."""

    run: str
    task: str
    shard: int | str
    shards: int
    stage, index = "restore", "restored/{run}/{task}/{shard}.json"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.the_run = self.study.runs[self.run]
        self.method, self.source = self.the_run.method, MakeTargets(self.study, self.task)

    @property
    def label(self) -> str:
        return f"{self.rule} for {self.the_run.row}"

    def obtain(self, wanted: dict[str, Recipe], make: Maker) -> Index:
        share = dict(list(wanted.items())[int(self.shard) :: self.shards])
        return self.pictures().obtain(share, make)

    def pictures(self) -> Store:
        return self.store(f"restored/{self.run}/{self.task}")


@dataclass
class RestoreImages(Shard):
    rule = "restore_images"

    def settings(self) -> dict[str, Any]:
        config = self.config
        numbers = {
            "repeat": self.the_run.repeat,
            "revision": self.method.revision_on(self.study.tasks[self.task], config.resolution),
        }
        return {name: number for name, number in numbers.items() if number > 1} | {
            "entry": self.method.entry(),
            "settings": self.method.keywords(),
            "seed": config.seed,
            "precision": config.precision,
            "files": own_code.data_files(self.study.plugin_of(self.the_run), self.folder),
            "shards": self.shards,
        }

    def entry_points(self) -> list[str]:
        return [self.method.entry(), *self.source.entry_points()]

    def work(self) -> Index:
        index = self.obtain(self.recipes(), self._restore)
        files = self.settings()["files"]
        if list(map(file_digest, files)) != self.how["files"]:
            log.warning(
                "A file or folder that the settings name changed during this job, so the next run "
                "will redo it. If the method writes there, list that path under `outputs`."
            )
        return index

    def recipes(self) -> dict[str, Recipe]:
        """For all of the task's images."""
        self.targets, settings = self.read(self.source).entries, self.settings()
        del settings["shards"]
        settings["files"] = [self.hash_of(file) for file in settings["files"]]
        self.how = plain(settings | {"weights": hashes_of(self, self.method.weights())})
        others = own_code.other_files(self.study.plugin_of(self.the_run), self.folder)
        task = self.study.tasks[self.task]
        return {
            name: Recipe(
                self.how | {"target": [target.key, target.hashes]},
                self.code,
                format1.restoration(self.study, self.the_run, self.how, task, name, target, others),
            )
            for name, target in self.targets.items()
        }

    def _restore(self, names: list[str]) -> Iterator[tuple[str, Made | str]]:
        from stylemend.restoration.solve import Request, solve_in_batches

        models, batch_size = tuned_for(self.config, self.method, self.device, len(names))
        log.info("%d images to restore on %s", len(names), name_of(models.device))
        self.memos = {name: self._memo(name) for name in names}
        requests = (
            Request(
                name,
                self.source.load(self.targets[name]),
                restoring_seed(self.config.seed, name, self.task, self.the_run.repeat),
                self.memos[name],
            )
            for name in names
        )
        progress, done, steps = Progress(len(names)), 0, count(1)

        def report(phase: str, step: int, of: int) -> None:
            share = min(1, next(steps) / (self.method.total_steps() or float("inf")))
            batch = min(batch_size, len(names) - done)
            progress.update(done + share * batch, f"{phase} step {step} of {of}")

        for outcomes in solve_in_batches(self.method, requests, models, batch_size, report):
            # Encode first, so that the batch's entries then appear all but at once.
            with ThreadPoolExecutor() as pool:
                made = list(pool.map(lambda outcome: self._made(outcome, models), outcomes))
            yield from zip((outcome.name for outcome in outcomes), made, strict=True)
            done, steps = done + len(outcomes), count(1)
            progress.update(done, "restoring")

    def _memo(self, name: str) -> dict[str, Any]:
        """What another point of the grid has found out about this image, if one has."""
        for run in self.study.grid_of(self.the_run):
            entry = Store(self.folder / "restored" / run.name / self.task).peek(name)
            if entry and run != self.the_run and entry.info.get("memo_for") == self._memo_key(name):
                return dict(entry.info["memo"])
        return {}

    def _memo_key(self, name: str) -> str:
        """All that the result depends on but the grid. Each kind of device draws its own noise."""
        settings = {
            k: v for k, v in self.how["settings"].items() if k not in self.method.grid_point()
        }
        target = self.targets[name]
        return digest(
            self.how | {"settings": settings},
            target.key,
            target.hashes,
            self.code,
            self.device.type,
        )

    def _made(self, outcome: Outcome, models: Models) -> Made | str:
        import torch

        if outcome.failure:
            log.warning("%s was not restored: %s", outcome.name, outcome.failure)
            return outcome.failure
        if outcome.skipped_steps:
            log.warning(
                "%s: %d steps had a non-finite gradient", outcome.name, outcome.skipped_steps
            )
        files = {f"{phase}.png": encode(picture) for phase, picture in outcome.pictures.items()}
        if outcome.losses:
            files["losses.json"] = json.dumps(outcome.losses).encode()
        info = {
            "phases": list(outcome.pictures),
            "seconds": outcome.seconds,
            "skipped_steps": outcome.skipped_steps,
            "target": self.targets[outcome.name].hashes,
            "settings": self.how,
            "prior": Path(self.config.prior).name if "prior" in self.how["weights"] else None,
            "software": {"stylemend": __version__, "torch": str(torch.__version__)},
            "hardware": {
                "device": name_of(models.device),
                "precision": self.method.precision or models.precision_used(),
                "batch_size": outcome.batch_size,
                "compiled": models.compile,
            },
        }
        if memo := self.memos[outcome.name]:
            info |= {"memo": memo, "memo_for": self._memo_key(outcome.name)}
        return Made(files, info)


def restoring_seed(seed: int, name: str, task: str, repeat: int = 1) -> int:
    return seed_from(seed, name, task, "restore" if repeat == 1 else f"restore {repeat}")


def tuned_for(
    config: Config, method: Method, device: torch.device, images: int
) -> tuple[Models, int]:
    """The config's `auto` choices and the batch size, made for this device and this much work."""
    from stylemend.restoration import acceleration
    from stylemend.restoration.models import Models

    side, batch_size, compile = config.resolution, config.batch_size, config.compile
    if batch_size == "auto":
        batch_size = acceleration.batch_size_for(device, side)
    dtype = acceleration.choose_dtype(config.precision, device)
    if compile == "auto":
        compile = acceleration.repays_compiling(device, dtype, side, images * method.total_steps())
    models = Models(config.prior, side, weights_folder(config.weights), device, dtype, compile)
    return models, min(batch_size, images)


def read_runs(reader: Job[Any], task: str, shards: int) -> dict[str, Index]:
    """Each run's pictures for a task, with its shards joined."""
    runs = {}
    for run in reader.study.runs_on(task):
        parts = [reader.read(Shard(reader.study, run.name, task, i, shards)) for i in range(shards)]
        entries = sorted(item for part in parts for item in part.entries.items())
        runs[run.name] = Index(dict(entries), {k: v for p in parts for k, v in p.failures.items()})
    return runs


def pictures_of(targets: Index, runs: dict[str, Index]) -> dict[str, dict[str, dict[str, File]]]:
    """By run, phase and image, with `input` first."""
    resized = {
        name: entry.file("input.png" if "input.png" in entry.hashes else "target.png")
        for name, entry in targets.entries.items()
    }
    pictures = {"input": {"final": resized}}
    for run, index in runs.items():
        phases = pictures[run] = {}
        for name, entry in index.entries.items():
            for phase in entry.info["phases"]:
                phases.setdefault(phase, {})[name] = entry.file(f"{phase}.png")
        phases.setdefault("final", {})
    return pictures
