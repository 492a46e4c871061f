"""The `restore` stage: one method over one task's targets, batch by batch, resuming per image."""

import gc
import json
import platform
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch

from stylemend import __version__, plugins
from stylemend.degradations.composition import Composition, collate
from stylemend.errors import InputError
from stylemend.images import encode, read_image
from stylemend.logs import Progress, log
from stylemend.pipeline.degrade import read_drawn
from stylemend.restoration import acceleration
from stylemend.restoration.models import Models
from stylemend.restoration.problem import Phase, Problem
from stylemend.store.entries import Entry, Index, Store, digest, seed_from
from stylemend.tensors import Draws, to_batch, to_images
from stylemend.weights.register import weights_folder


@dataclass
class Outcome:
    """One image's pictures and history, phase by phase."""

    pictures: dict[str, np.ndarray] = field(default_factory=dict)
    losses: dict[str, list[float]] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    skipped_steps: int = 0
    failure: str = ""


def solve(method: Callable[[Problem], Any], problem: Problem) -> list[Outcome]:
    """Run a method on a batch. Its last phase is named `final`."""
    outcomes = [Outcome() for _ in problem.target]
    start, result = time.perf_counter(), method(problem)
    for phase in [Phase("final", result)] if isinstance(result, torch.Tensor) else result:
        wanted = (len(outcomes), 3, problem.resolution, problem.resolution)
        if phase.images.shape != wanted:
            raise InputError(f"The method gave shape {tuple(phase.images.shape)}, not {wanted}.")
        pictures = to_images(phase.images)  # waits for the device
        seconds = (time.perf_counter() - start) / len(outcomes)
        for i, outcome in enumerate(outcomes):
            outcome.pictures[phase.name], outcome.seconds[phase.name] = pictures[i], seconds
            if phase.losses is not None:
                outcome.losses[phase.name] = phase.losses[:, i].tolist()
            if phase.skipped is not None:
                outcome.skipped_steps += int(phase.skipped[i])
            if _diverged(phase, i) and not outcome.failure:
                outcome.failure = f"diverged in phase {phase.name}"
        start = time.perf_counter()
    for outcome in outcomes:
        outcome.pictures["final"] = outcome.pictures.pop(list(outcome.pictures)[-1])
    return outcomes


def _diverged(phase: Phase, i: int) -> bool:
    values = [phase.images[i]] + ([] if phase.latent is None else [phase.latent[i]])
    never_moved = (
        phase.skipped is not None
        and phase.losses is not None
        and phase.skipped[i] == len(phase.losses)
    )
    return bool(never_moved) or not all(each.isfinite().all() for each in values)


@dataclass
class Job:
    targets: Index
    settings: Mapping[str, Any]  # the method, its settings and its weights' hashes
    models: Models
    folder: Path
    batch_size: int
    steps: int = 0  # for each image, if known

    @classmethod
    def tuned(
        cls,
        targets: Index,
        settings: Mapping[str, Any],
        folder: Path,
        steps: int,
        config: Mapping[str, Any],
        device: torch.device,
    ) -> "Job":
        """A job with the config's `auto` choices made for this device and this much work."""
        resolution, images = targets.info["resolution"], max(1, len(targets.entries))
        batch_size, compile = config["batch_size"], config["compile"]
        if batch_size == "auto":
            batch_size = acceleration.batch_size_for(device, resolution)
        if compile == "auto":
            compile = acceleration.repays_compiling(device, resolution, images * steps)
        dtype = acceleration.choose_dtype(settings["precision"], device)
        weights = weights_folder(config["weights"])
        models = Models(config["prior"], resolution, weights, device, dtype, compile)
        return cls(targets, settings, models, folder, min(batch_size, images), steps)

    def run(self) -> Index:
        self.store, self.index = Store(self.folder), Index(failures=dict(self.targets.failures))
        pending = [name for name in self.targets.entries if not self._reuse(name)]
        total = len(pending)
        log.info("%d of %d images to restore on %s", total, len(self.targets.entries), self._device)
        self.progress, self.done = Progress(total), 0
        while pending:
            batch = pending[: self.batch_size]
            if self._fits(batch):
                del pending[: len(batch)]
                self.done += len(batch)
            else:
                gc.collect()
                torch.cuda.empty_cache()
                self.batch_size //= 2
                log.warning("Out of GPU memory; going on with batches of %d.", self.batch_size)
        for name, cause in self.index.failures.items():
            log.warning("%s was not restored: %s", name, cause)
        return self.index

    @property
    def _device(self) -> str:
        on_gpu = self.models.device.type == "cuda"
        return torch.cuda.get_device_name() if on_gpu else f"CPU ({platform.machine()})"

    def _key(self, name: str) -> str:
        target = self.targets.entries[name]
        return digest(self.settings, self.models.resolution, target.key, target.hashes)

    def _reuse(self, name: str) -> bool:
        if entry := self.store.get(name, self._key(name)):
            self.index.entries[name] = entry
        return entry is not None

    def _fits(self, names: list[str]) -> bool:
        try:
            self._restore(names)
        except torch.OutOfMemoryError:
            if self.batch_size == 1:
                raise InputError("The GPU has too little free memory for one image.") from None
            return False
        return True

    def _restore(self, names: list[str]) -> None:
        inputs = {}
        for name in names:
            target = self.targets.entries[name]
            try:
                inputs[name] = read_image(target.folder / "target.png"), read_drawn(target)
            except InputError as error:
                self.index.failures[name] = f"target: {error}"
        if not (names := list(inputs)):
            return
        # Compiled code is made for one batch size, so a short batch repeats its last image.
        padded = names + names[-1:] * (self.batch_size - len(names)) * self.models.compile
        device, task, steps_done = self.models.device, self.targets.info["task"], 0

        def report(phase: str, step: int, steps: int) -> None:
            nonlocal steps_done
            steps_done += 1
            share = min(1, steps_done / self.steps) if self.steps else 0
            self.progress.update(self.done + share * len(names), f"{phase} step {step} of {steps}")

        problem = Problem(
            to_batch([inputs[name][0] for name in padded], device),
            self.models.resolution,
            Composition.of(self.targets.info["stages"]),
            collate([inputs[name][1] for name in padded], device),
            Draws(
                [seed_from(self.settings["seed"], name, task, "restore") for name in padded], device
            ),
            self.models,
            report,
        )
        method = plugins.load(self.settings["entry"])
        outcomes = solve(lambda problem: method(problem, **self.settings["settings"]), problem)
        # Encode first, so that the batch's entries then appear all but at once.
        with ThreadPoolExecutor() as pool:
            encoded = list(pool.map(_files, outcomes[: len(names)]))
        for name, outcome, files in zip(names, outcomes, encoded, strict=False):
            if outcome.failure:
                self.index.failures[name] = outcome.failure
            else:
                self.index.entries[name] = self._save(name, outcome, files, len(padded))
        self.progress.update(self.done + len(names), "restoring")

    def _save(self, name: str, outcome: Outcome, files: dict[str, bytes], batch: int) -> Entry:
        if outcome.skipped_steps:
            log.warning("%s: %d steps had a non-finite gradient", name, outcome.skipped_steps)
        return self.store.put(
            name,
            self._key(name),
            files,
            phases=list(outcome.pictures),
            seconds=outcome.seconds,
            skipped_steps=outcome.skipped_steps,
            target=self.targets.entries[name].hashes,
            settings=self.settings,
            prior=Path(self.models.prior_name).name
            if "prior" in self.settings["weights"]
            else None,
            software={"stylemend": __version__, "torch": str(torch.__version__)},
            hardware={
                "device": self._device,
                "precision": str(self.models.dtype).removeprefix("torch."),
                "batch_size": batch,
                "compiled": self.models.compile,
            },
        )


def _files(outcome: Outcome) -> dict[str, bytes]:
    files = {f"{phase}.png": encode(picture) for phase, picture in outcome.pictures.items()}
    return files | ({"losses.json": json.dumps(outcome.losses).encode()} if outcome.losses else {})
