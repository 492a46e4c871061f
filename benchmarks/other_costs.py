"""The second half of `speed.py`: the baselines, scoring, and what any job costs before it works."""

import argparse
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from random_problems import RandomModels, make_problem
from safetensors.torch import save_file

from stylemend.devices import tuned
from stylemend.metrics import patch_fid
from stylemend.restoration import acceleration
from stylemend.restoration.methods import Lbrgm, Pulse
from stylemend.restoration.problem import Problem
from stylemend.restoration.solve import solve
from stylemend.restoration.trial import now, seconds_for
from stylemend.tensors import to_images
from stylemend.weights.register import REGISTER

TASK, PAPER_CROPS = "denoising-M", 1000
Costs = dict[str, float]


def timed(work: Callable[[], Any], device: torch.device) -> float:
    start = now(device)
    work()
    return now(device) - start


def first_problem(options: argparse.Namespace, side: int, weights: Path) -> Problem:
    device = tuned(torch.device(options.device))
    dtype = acceleration.choose_dtype(options.precision, device)
    models = RandomModels("random", side, weights, device, dtype, options.compile)
    return make_problem(TASK, models, options.batch or acceleration.batch_size_for(device, side))


def work_costs(options: argparse.Namespace, side: int, weights: Path) -> Costs:
    problem, costs = first_problem(options, side, weights), {}
    for label, method in (
        ("pulse, an image", Pulse()),
        ("lbrgm, an image", Lbrgm()),
        ("lbrgm, at its later settings", Lbrgm(candidates=1)),
    ):
        list(solve(method.shortened(1), problem))
        costs[label] = seconds_for(method, problem) / len(problem.target)
    return costs | scoring_costs(problem.target[:1], weights)


@torch.no_grad()
def scoring_costs(image: torch.Tensor, weights: Path) -> Costs:
    from torchvision.models import Inception3

    side, device = image.shape[-1], image.device
    lpips = RandomModels("random", side, weights, device).lpips
    embedded = lpips.embed(image)
    file = weights / REGISTER["inception-torchvision"].file
    save_file(Inception3(aux_logits=False, init_weights=False).state_dict(), file)
    network = patch_fid.load_inception("torchvision", weights, device)
    crops, images = PAPER_CROPS if image.is_cuda else 16, [(to_images(image)[0], 0)]

    def crop() -> None:
        patch_fid.crop_statistics(network, images, crops, min(128, side // 2), device)

    return {
        "LPIPS, a picture": min(timed(lambda: lpips(image, embedded), device) for _ in range(2)),
        "pFID, 1,000 crops": min(timed(crop, device) for _ in range(2)) * PAPER_CROPS / crops,
    }


def fixed_cost(options: argparse.Namespace, side: int, weights: Path, started: float) -> Costs:
    """From a new process to its first step's end, less what that step takes later on."""
    problem, method = first_problem(options, side, weights), Lbrgm().shortened(1)
    list(solve(method, problem))
    cold = time.time() - started
    warm = timed(lambda: list(solve(method, problem)), problem.target.device)
    return {"a job's start": cold - warm}


def measure(options: argparse.Namespace) -> dict[int, Costs]:
    """Seconds at each side. The start is that of a later job, which finds compiled code on disk."""
    costs: dict[int, Costs] = {side: {} for side in options.sides}
    with TemporaryDirectory() as folder:
        for side in costs:
            costs[side] |= in_new_process(work_costs, options, side, Path(folder))
            costs[side] |= in_new_process(fixed_cost, options, side, Path(folder), time.time())
    return costs


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def show(costs: dict[int, Costs]) -> None:
    print(f"{'seconds':30}" + "".join(f"{f'{side} px':>10}" for side in costs))
    for label in next(iter(costs.values())):
        print(f"{label:30}" + "".join(f"{each[label]:10.2f}" for each in costs.values()))
