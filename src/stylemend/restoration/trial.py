"""Timing a method from a few of its steps."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import median

import torch

from stylemend.restoration.methods import Method
from stylemend.restoration.problem import Problem
from stylemend.restoration.solve import solve


def now(device: torch.device) -> float:
    if device.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def seconds_for(method: Method, problem: Problem) -> float:
    """For the whole method on this batch, once its networks are loaded and warm.

    Each phase's usual step counts for all of its steps, and whatever else was done counts once.
    """
    device = problem.target.device
    # A GPU spends a phase's first three steps on recording it.
    short = method.shortened(8 if device.type == "cuda" else 4)
    marks: list[tuple[str, int, float]] = []

    def mark(phase: str, step: int, steps: int) -> None:
        marks.append((phase, step, now(device)))

    start = now(device)
    for _ in solve(short, replace(problem, report=mark)):
        pass
    spent = now(device) - start
    if short == method or not marks:  # it may take no steps on this task
        return spent
    return spent + _step_seconds(marks) * (method.total_steps() / len(marks) - 1)


def _step_seconds(marks: Sequence[tuple[str, int, float]]) -> float:
    gaps = defaultdict(list)
    for (_, _, before), (phase, step, after) in pairwise(marks):
        if step > 1:  # a phase's first step comes with its set-up
            gaps[phase].append(after - before)
    return sum(median(each) * (len(each) + 1) for each in gaps.values())
