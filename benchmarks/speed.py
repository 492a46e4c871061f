"""Time `robust` beside the authors' way of running it, on StyleGAN2 with random weights.

Each side runs in a process of its own. A few steps of each phase are timed and scaled to the
paper's 150; what a batch costs besides its steps is included, and the first run's warm-up and
compilation are shown apart. `other_costs.py` then times the rest of a study. Needs no download and
no installation.
"""

import argparse
import json
import math
import platform
import resource
import statistics
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

sys.path.insert(
    0, str(Path(__file__).parents[1] / "src")
)  # a bare CUDA image has only the checkout

import numpy as np
import other_costs
import random_weights
import torch
from random_problems import RandomModels, make_problem
from torch.utils.flop_counter import FlopCounterMode

from stylemend.degradations.tasks import PAPER_TASKS
from stylemend.devices import tuned
from stylemend.restoration import acceleration
from stylemend.restoration.methods import Robust
from stylemend.restoration.models import Models
from stylemend.restoration.solve import solve
from stylemend.restoration.trial import now

TASKS = ["upsampling-M", "denoising-M", "deartifacting-M", "inpainting-M", "UNAP"]
PAPER_STEPS = 150
UNTIMED_STEPS = acceleration.WARM_UP_STEPS + 1  # counted as the phase's set-up

Result = dict[str, Any]


def peak_gb(device: torch.device) -> float:
    if device.type == "cuda":
        return torch.cuda.max_memory_reserved() / 1e9
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def time_ours(options: argparse.Namespace) -> Result:
    device = tuned(torch.device(options.device))
    dtype = acceleration.choose_dtype(options.precision, device)
    models = RandomModels("random", options.resolution, Path(), device, dtype, options.compile)
    batch = options.batch or acceleration.batch_size_for(device, options.resolution)
    steps, tasks = UNTIMED_STEPS + options.steps, {}
    for task in options.tasks:
        marks: list[float] = []

        def mark(_: str, step: int, last: int, marks: list[float] = marks) -> None:
            if step in (UNTIMED_STEPS, last):
                marks.append(now(device))

        problem, start = make_problem(task, models, batch), now(device)
        for _ in solve(Robust(steps=1), problem):
            pass
        warm = now(device)
        for phase in solve(Robust(steps), replace(problem, report=mark)):
            assert phase.images.isfinite().all() and not phase.skipped.any()
        per_step = [(b - a) / options.steps for a, b in zip(marks[::2], marks[1::2], strict=True)]
        seconds = now(device) - warm + (PAPER_STEPS - steps) * sum(per_step)
        tasks[task] = {
            "seconds_per_image": seconds / batch,
            "seconds_per_step": [each / batch for each in per_step],
            "warm_up_seconds": warm - start,
        }
    settings = {"precision": str(dtype), "batch": batch, "compiled": options.compile}
    return {**settings, "peak_memory_gb": peak_gb(device), "tasks": tasks}


def baseline_runner(resolution: int, device: torch.device) -> Callable[[str, int], Iterator[float]]:
    import baseline

    generator = baseline.on_device(random_weights.stylegan2(resolution), device)
    lpips = baseline.make_lpips(*random_weights.vgg16(), device)

    def run(task: str, steps: int) -> Iterator[float]:
        problem = make_problem(task, Models("unused", resolution, Path(), device), batch=1)
        target = problem.target.contiguous()
        return baseline.restore(generator, lpips, problem.degrade, target, problem.mask, steps)

    return run


def gflop_per_step(run: Iterator[float]) -> float:
    with FlopCounterMode(display=False) as counter:
        next(run)
    return counter.get_total_flops() / 1e9


def time_baseline(options: argparse.Namespace) -> Result:
    import baseline

    device, tasks = torch.device(options.device), {}
    start_run = baseline_runner(options.resolution, device)
    for task in options.tasks:
        run, per_step, gflop = start_run(task, 1 + options.steps), [], []
        start = now(device)
        for _ in range(3):
            gflop.append(gflop_per_step(run))  # doubles as the phase's warm-up
            times = [now(device)]
            for _ in range(options.steps):
                next(run)
                times.append(now(device))
            per_step.append(float(statistics.median(np.diff(times))))
        tasks[task] = {
            "seconds_per_image": PAPER_STEPS * sum(per_step),
            "seconds_per_step": per_step,
            "gflop_per_step": gflop,
            "warm_up_seconds": now(device) - start - options.steps * sum(per_step),
        }
    return {"lpips": baseline.LPIPS_SOURCE, "peak_memory_gb": peak_gb(device), "tasks": tasks}


def device_name(device: str) -> str:
    if device == "cuda":
        return torch.cuda.get_device_name()
    kind = torch.backends.cpu.get_cpu_capability()
    return f"CPU ({platform.machine()}, {kind}, {torch.get_num_threads()} threads)"


def compare(options: argparse.Namespace) -> Result:
    theirs = other_costs.in_new_process(time_baseline, options)
    ours = other_costs.in_new_process(time_ours, options)
    speedups = {
        task: theirs["tasks"][task]["seconds_per_image"] / ours["tasks"][task]["seconds_per_image"]
        for task in options.tasks
    }
    return {
        "device": device_name(options.device),
        "torch": torch.__version__,
        "resolution": options.resolution,
        "geomean_speedup": math.prod(speedups.values()) ** (1 / len(speedups)),
        "speedups": speedups,
        "baseline": theirs,
        "ours": ours,
    }


def show(result: Result) -> None:
    ours = result["ours"]
    print(f"{result['device']}, torch {result['torch']}, {result['resolution']} px")
    print(f"ours: {ours['precision']}, batch {ours['batch']}, compiled: {ours['compiled']}")
    print(f"baseline's LPIPS: {result['baseline']['lpips']}\n")
    print(f"{'':26}{'s/image':>9}{'ms/step: W':>12}{'W+':>8}{'W++':>8}{'warm-up s':>11}")
    for task, speedup in result["speedups"].items():
        for side, label in (("baseline", task), ("ours", f"  {speedup:.2f}x")):
            row = result[side]["tasks"][task]
            steps = "".join(f"{1000 * each:8.1f}" for each in row["seconds_per_step"])
            image, warm_up = row["seconds_per_image"], row["warm_up_seconds"]
            print(f"{label:17}{side:9}{image:9.1f}    {steps}{warm_up:11.1f}")
    for side in ("baseline", "ours"):
        print(f"peak memory, {side}: {result[side]['peak_memory_gb']:.1f} GB")
    print(f"geometric mean speed-up: {result['geomean_speedup']:.2f}x\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], help="default: a GPU if there is one")
    parser.add_argument("--resolution", type=int, help="default: 1024 on a GPU, 256 on a CPU")
    parser.add_argument("--tasks", nargs="+", default=TASKS, choices=PAPER_TASKS, metavar="TASK")
    parser.add_argument("--steps", type=int, help="timed steps a phase")
    parser.add_argument("--batch", type=int, help="default: what a job would choose")
    parser.add_argument("--precision", default="auto", choices=["auto", "float32", "bfloat16"])
    parser.add_argument(
        "--compile", action=argparse.BooleanOptionalAction, help="default: as a long job would"
    )
    parser.add_argument("--only", choices=["robust", "others"], help="leave out the other half")
    parser.add_argument("--sides", type=int, nargs="+", default=[128, 1024], help="for the others")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    options = parser.parse_args()
    options.device = options.device or ("cuda" if torch.cuda.is_available() else "cpu")
    options.resolution = options.resolution or {"cuda": 1024, "cpu": 256}[options.device]
    options.steps = options.steps or {"cuda": 15, "cpu": 4}[options.device]
    if options.compile is None:
        device = torch.device(options.device)
        dtype = acceleration.choose_dtype(options.precision, device)
        options.compile = acceleration.repays_compiling(device, dtype, 1024, 10**6)
    result = {} if options.only == "others" else compare(options)
    if result and not options.json:
        show(result)
    if options.only != "robust":
        result["others"] = other_costs.measure(options)
        if not options.json:
            other_costs.show(result["others"])
    if options.json:
        print(json.dumps(result))


if __name__ == "__main__":
    main()
