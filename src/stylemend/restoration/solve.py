"""Running a method. Every front end reaches a method through `solve`."""

import gc
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import torch

from stylemend import plugins
from stylemend.degradations.target import Target
from stylemend.errors import InputError
from stylemend.files import seed_from
from stylemend.logs import log
from stylemend.restoration.methods import Custom, Method
from stylemend.restoration.models import Models
from stylemend.restoration.problem import Phase, Problem, Report
from stylemend.tensors import seeded_globals, to_images


def solve(method: Method, problem: Problem) -> Iterator[Phase]:
    """Each phase of a method on a batch, checked and timed. The last is its result."""
    models, device = problem.models, problem.target.device

    def clock() -> float:
        if device.type == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter() - models.loading_seconds

    with _seeding(method, 0, device):
        function = plugins.with_settings(method.entry(), method.keywords(), models.plugins)
    seed = seed_from(problem.draws.seeds)
    with _seeding(method, seed, device):
        start, result = clock(), function(problem)
        for phase in (
            result if isinstance(result, Iterator | list | tuple) else [Phase("final", result)]
        ):
            _check(phase, (len(problem.target), 3, problem.resolution, problem.resolution))
            yield replace(phase, seconds=clock() - start)
            start = clock()


def _seeding(method: Method, seed: int, device: torch.device) -> AbstractContextManager[None]:
    """Ported samplers draw from the global generators. Our own methods never do."""
    return seeded_globals(seed, device) if isinstance(method, Custom) else nullcontext()


def _check(phase: Phase, wanted: tuple[int, ...]) -> None:
    if not isinstance(phase, Phase) or not isinstance(phase.images, torch.Tensor):
        given = type(getattr(phase, "images", phase)).__name__
        raise InputError(
            f"A method returns a tensor, or yields `Phase` objects. This gave a {given}."
        )
    if phase.images.shape != wanted:
        raise InputError(f"The method gave shape {tuple(phase.images.shape)}, not {wanted}.")


class Request(NamedTuple):
    name: str
    target: Target
    seed: int
    memo: dict[str, Any]  # the method may read it and add to it


@dataclass
class Outcome:
    """One image's pictures and history, phase by phase. Its last picture is named `final`."""

    name: str
    batch_size: int
    pictures: dict[str, np.ndarray] = field(default_factory=dict)
    losses: dict[str, list[float]] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    skipped_steps: int = 0
    failure: str = ""


def solve_in_batches(
    method: Method, requests: Iterable[Request], models: Models, batch_size: int, report: Report
) -> Iterator[list[Outcome]]:
    """Any number of targets of one task. Running out of GPU memory halves the batch."""
    rest, waiting = iter(requests), list[Request]()
    while waiting := [*waiting, *islice(rest, max(0, batch_size - len(waiting)))]:
        batch = waiting[:batch_size]
        # Compiled code is made for one batch size, so a short batch repeats its last image.
        padding = [batch[-1]] * (batch_size - len(batch)) if models.compile else []
        if outcomes := _outcomes(method, batch + padding, models, report):
            del waiting[: len(batch)]
            yield outcomes[: len(batch)]
        elif batch_size == 1:
            raise InputError("The GPU has too little free memory for one image.")
        else:
            gc.collect()
            torch.cuda.empty_cache()
            batch_size //= 2
            log.warning("Out of GPU memory; going on with batches of %d.", batch_size)


def _outcomes(
    method: Method, batch: list[Request], models: Models, report: Report
) -> list[Outcome] | None:
    """None if the batch does not fit in memory."""
    names, targets, seeds, memos = zip(*batch, strict=True)
    outcomes = [Outcome(name, len(batch)) for name in names]
    try:
        problem = replace(Problem.of(targets, seeds, models, report), memos=memos)
        for phase in solve(method, problem):
            for i, (outcome, picture) in enumerate(
                zip(outcomes, to_images(phase.images), strict=True)
            ):
                outcome.pictures[phase.name] = picture
                outcome.seconds[phase.name] = phase.seconds / len(batch)
                if phase.losses is not None:
                    outcome.losses[phase.name] = phase.losses[:, i].tolist()
                if phase.skipped is not None:
                    outcome.skipped_steps += int(phase.skipped[i])
                if phase.diverged(i) and not outcome.failure:
                    outcome.failure = f"diverged in phase {phase.name}"
    except torch.OutOfMemoryError:
        return None
    for outcome in outcomes:
        outcome.pictures["final"] = outcome.pictures.popitem()[1]
    return outcomes
