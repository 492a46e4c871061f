"""The workflow's jobs without Snakemake, in a process that has torch imported already.

A job runs only if its own index says that it is due, so these runs show that the rule needs none of
Snakemake's memory. They take a second or two.
"""

import os
import signal
import sys
from itertools import count
from multiprocessing import get_context
from pathlib import Path

import torch

from stylemend.config.study import Study
from stylemend.devices import real_cores
from stylemend.errors import InputError
from stylemend.pipeline import orders
from stylemend.pipeline.align import AlignFaces
from stylemend.pipeline.collect import CollectPhotos
from stylemend.pipeline.degrade import MakeTargets
from stylemend.pipeline.gather import GatherMetrics
from stylemend.pipeline.plan import Plan
from stylemend.pipeline.predictions import ImportPredictions
from stylemend.pipeline.prune import prune
from stylemend.pipeline.reference import FitReference
from stylemend.pipeline.report import WriteReport
from stylemend.pipeline.restore import RestoreImages
from stylemend.pipeline.score import ScoreTask
from stylemend.pipeline.select import SelectFaces
from stylemend.pipeline.train import TrainMend
from stylemend.pipeline.truth import MakeTruth
from stylemend.pipeline.weights import FetchPrior, FetchWeights
from stylemend.restoration.methods import Predictions

PROCESSES = get_context("forkserver")
HEAVY = ["quick_runs", "stylemend.restoration.solve", "stylemend.report.page", "torch._dynamo"]
PROCESSES.set_forkserver_preload(HEAVY)


def jobs(study):
    shards = Plan(study).shards
    scoring = [ScoreTask(study, task, shards) for task in study.tasks]
    users = [AlignFaces(study), *scoring, *(run.method for run in study.runs.values())]
    for name in sorted({name for user in users for name in user.weights()}):
        yield FetchPrior(study) if name == "prior" else FetchWeights(study, name)
    yield from (kind(study) for kind in (CollectPhotos, AlignFaces, SelectFaces, MakeTruth))
    yield from (MakeTargets(study, task) for task in study.tasks)
    for run in study.runs.values():
        kind = ImportPredictions if isinstance(run.method, Predictions) else RestoreImages
        yield from (kind(study, run.name, t, i, shards) for t in run.tasks for i in range(shards))
    if FitReference(study).set_metrics:
        yield FitReference(study)
    yield from (*scoring, GatherMetrics(study, shards), WriteReport(study, shards))


def training_jobs(study):
    return FetchPrior(study), FetchWeights(study, "vgg16"), TrainMend(study)


def work(folder, config, stage, kill_after, accept_old_code):
    os.chdir(folder)
    os.setsid()
    sys.dont_write_bytecode = True  # Python would not notice two edits within a second
    sys.stderr = Path("output.txt").open("w", buffering=1, errors="backslashreplace")  # noqa: SIM115
    torch.set_num_threads(max(1, min(8, real_cores()) // 2))  # as a rule does, for equal rounding
    writes = count(1)

    def kill(event, _):
        if event in ("os.rename", "os.remove") and next(writes) == kill_after:
            os.killpg(0, signal.SIGKILL)

    sys.addaudithook(kill)
    orders.begin()
    if accept_old_code:
        orders.add(orders.ACCEPT_OLD_CODE)
    try:
        study = Study.load(config)
        if stage == "prune":
            return prune(study)
        every = list(training_jobs(study) if stage == "train" else jobs(study))
    except InputError as error:
        sys.exit(str(error))
    last = max(i for i, job in enumerate(every) if job.stage == stage)
    for job in every[: last + 1]:
        if (why := job.why_due(accept_old_code)) is not None:
            print(f"due: {job.rule}. {why}", file=sys.stderr)
            job.index_file.unlink(missing_ok=True)
            for made in (job.index_file.parent, job.folder / "logs"):
                made.mkdir(parents=True, exist_ok=True)
            job.execute(str(job.folder / "logs" / "report.log"))


def run(folder, config, stage="report", kill_after=None, accept_old_code=False):
    """The exit code, and what was printed."""
    process = PROCESSES.Process(
        target=work, args=(folder, config, stage, kill_after, accept_old_code)
    )
    process.start()
    process.join()
    return process.exitcode, (folder / "output.txt").read_text()
