# What a job asks of the machine, and the checks made once when a run starts.
from pathlib import Path

from filelock import FileLock, Timeout

from stylemend import cards, devices
from stylemend.pipeline import preflight

CARDS = [] if CONFIG.device == "cpu" else cards.visible()


def wants_gpu(wildcards):
    """On a cluster the cards are elsewhere, so only the config can tell."""
    return int(bool(CARDS) if workflow.local_exec else CONFIG.device != "cpu")


def all_cores(wildcards):
    return min(workflow.cores, devices.real_cores()) if workflow.local_exec else 8


def compute_cores(wildcards):
    """A GPU job needs few. On a CPU, two jobs side by side beat one on all cores."""
    if not workflow.local_exec:
        return 4
    cores = all_cores(wildcards)
    return max(1, min(4, cores // len(CARDS)) if CARDS else cores // 2)


def memory(base_mb, bytes_per_pixel=0):
    """Grows with the resolution, and by the same again with each retry."""
    needed = base_mb + bytes_per_pixel * CONFIG.resolution**2 // 2**20
    return lambda wildcards, attempt: needed * attempt


def minutes(needed):
    return lambda wildcards, attempt: int(needed + 10) * attempt


def train_minutes(wildcards, attempt):
    """Allows 400 pictures of 64 px a minute. On a GPU, reviews run while lessons are prepared."""
    recipe = CONFIG.train
    batches = recipe.lessons * (1 if wants_gpu(wildcards) else 1 + recipe.reviews)
    return minutes(batches * recipe.batch * (recipe.crop / 64) ** 2 / 400)(wildcards, attempt)


def restore_minutes(wildcards, attempt):
    """Allows 0.3 s a step at 1024 px on a GPU, ten times what an H100 takes uncompiled."""
    seconds = (0.3 if wants_gpu(wildcards) else 30) * (max(CONFIG.resolution, 256) / 1024) ** 2
    steps = STUDY.runs[wildcards.run].method.total_steps() or 500
    return minutes(IMAGES / SHARDS * steps * seconds / 60)(wildcards, attempt)


def jobs_at_once(wildcards):
    """For `estimate`. A cluster's is not ours to know, so it counts the hours of one GPU."""
    if not workflow.local_exec:
        return 1
    if working := [] if CONFIG.device == "cpu" else cards.visible():
        return min(len(working), workflow.global_resources.get("gpu").value or len(working))
    return all_cores(wildcards) // compute_cores(wildcards)


def prepare(jobs):
    """Take the results folder, and check once all that these jobs will need."""
    # Unlike Snakemake's own lock, this one dies with its process.
    global results_lock
    Path(RESULTS).mkdir(parents=True, exist_ok=True)
    results_lock = FileLock(Path(RESULTS, ".lock"))
    try:
        results_lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is writing to {RESULTS}.") from None
    if workflow.local_exec:
        # `--cores 8` on a smaller machine must not start eight jobs.
        workflow.register_resource("_cores", all_cores(None))
        if CONFIG.device != "cpu" and any("gpu" in job.rule.resources for job in jobs):
            for line in preflight.check_gpus(CONFIG.device):
                logger.warning(line)
    preflight.check_jobs(PLAN, [job for job in map(ours, jobs) if job])


# Without --cores, use all that there are. On a cluster this is Snakemake's own default.
if workflow.resource_settings.cores is None:
    workflow.resource_settings.cores = sys.maxsize
    workflow.register_resource("_cores", sys.maxsize)
