"""The checks made once when a run starts, so that it fails before anything is spent."""

import os
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from stylemend import cards
from stylemend.devices import NO_GPU
from stylemend.errors import InputError
from stylemend.pipeline.job import Job
from stylemend.pipeline.plan import Plan
from stylemend.pipeline.remaining import dataset_bytes, remaining
from stylemend.pipeline.restore import RestoreImages
from stylemend.pipeline.results import ASIDE


def check_gpus(device: str) -> list[str]:
    """Leave only working cards visible to the jobs. Returns what to tell the user."""
    working, faults = cards.check(cards.visible())
    os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(working)
    if working:
        return [f"{fault} It is left out." for fault in faults]
    if device == "cuda":
        raise InputError("\n".join(faults) or NO_GPU)
    return [*faults, "No GPU found: running on the CPU." if not faults else "Running on the CPU."]


def check_jobs(plan: Plan, jobs: Sequence[Job[Any]]) -> None:
    """The key, the weights' sources and the disk, as far as these jobs need them."""

    def problem(job: Job[Any]) -> str:
        try:
            job.check()
        except InputError as error:
            return str(error)
        return ""

    with ThreadPoolExecutor() as pool:
        problems = [*pool.map(problem, jobs), _check_disk(plan, jobs)]
    if any(problems):
        raise InputError("\n".join(filter(None, problems)))


def _check_disk(plan: Plan, jobs: Sequence[Job[Any]]) -> str:
    restoring = {(job.run, job.task) for job in jobs if isinstance(job, RestoreImages)}
    needed = dataset_bytes(plan) if any(job.stage == "degrade" for job in jobs) else 0
    if restoring:
        needed += sum(
            work.bytes for work in remaining(plan) if (work.run.name, work.task) in restoring
        )
    if needed > (free := shutil.disk_usage(plan.config.results).free):
        # Results that were set aside may come back, which takes no space.
        needed -= sum(file.stat().st_size for file in (plan.config.results / ASIDE).rglob("*.png"))
    if needed <= free:
        return ""
    return (
        f"This run will write about {needed / 1e9:.1f} GB, and {plan.config.results} has "
        f"{free / 1e9:.1f} GB free. Choose another `results` folder, or fewer methods or tasks."
    )
