# What a job asks of the machine, and the checks made once when a run starts.
from pathlib import Path

from filelock import FileLock, Timeout

from stylemend import devices

CARDS = [] if CONFIG.device == "cpu" else devices.visible_cards()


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


def restore_minutes(wildcards, attempt):
    """Allows 0.3 s a step at 1024 px on a GPU, ten times what an H100 takes uncompiled."""
    seconds = (0.3 if wants_gpu(wildcards) else 30) * (max(CONFIG.resolution, 256) / 1024) ** 2
    steps = STUDY.runs[wildcards.run].method.total_steps() or 500
    return minutes(IMAGES / SHARDS * steps * seconds / 60)(wildcards, attempt)


onstart:
    if workflow.local_exec:
        if CONFIG.device == "cuda" and not CARDS:
            raise WorkflowError(devices.NO_GPU)
        if CONFIG.device == "auto" and not CARDS:
            logger.warning("No GPU found: running on the CPU.")
        # `--cores 8` on a smaller machine must not start eight jobs.
        workflow.register_resource("_cores", all_cores(None))
    # Unlike Snakemake's own lock, this one dies with its process.
    global results_lock
    Path(RESULTS).mkdir(parents=True, exist_ok=True)
    results_lock = FileLock(Path(RESULTS, ".lock"))
    try:
        results_lock.acquire(blocking=False)
    except Timeout:
        raise WorkflowError(f"Another run is writing to {RESULTS}.") from None
