"""Sharing the machine: which card a job holds, and how many cores there really are."""

import ctypes
import logging
import os
import platform
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from stylemend.errors import InputError
from stylemend.files import folder_name

if TYPE_CHECKING:
    import torch

log = logging.getLogger(__name__)

NO_GPU = "device is 'cuda', but no GPU is visible. Check CUDA_VISIBLE_DEVICES, or choose 'cpu'."


def real_cores() -> int:
    """The cores this process may use, within a container's CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = Path("/sys/fs/cgroup/cpu.max")
    quota, period = limits.read_text().split() if limits.exists() else ("max", "")
    return min(cores or 1, 1 << 30 if quota == "max" else max(1, int(quota) // int(period)))


def visible_cards() -> list[str]:
    """Identifiers of the GPUs we may use, found without starting CUDA."""
    if shutil.which("nvidia-smi") is None:
        present = []
    else:
        query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
        done = subprocess.run(query, capture_output=True, text=True, check=False)
        present = done.stdout.split() if done.returncode == 0 else []
    if (listed := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return present
    cards = [card.strip() for card in listed.split(",")]
    end = next((i for i, card in enumerate(cards) if card in ("", "-1", "NoDevFiles")), None)
    return cards[:end]  # CUDA too stops at the first invalid entry


@contextmanager
def hold_card(cards: list[str]) -> Iterator[str]:
    """Wait for a card that no other job on this machine holds, and hold it."""
    if len(cards) == 1 and "SLURM_JOB_ID" in os.environ:
        yield cards[0]  # Slurm isolates its jobs, and may call every job's card "0"
        return
    # Not $TMPDIR, which can differ between jobs or be shared between machines.
    folder = Path(os.environ.get("STYLEMEND_LOCKS") or _local_folder())
    locks = {c: FileLock(folder / f"stylemend-{os.getuid()}-{folder_name(c)}.lock") for c in cards}
    waiting = False
    while True:
        for card, lock in locks.items():
            try:
                held = lock.acquire(blocking=False)
            except Timeout:
                continue
            with held:
                yield card
            return
        if not waiting:
            log.info("Every GPU is held by another job; waiting for one.")
        waiting = True
        time.sleep(0.5)


def _local_folder() -> str:
    return "/tmp" if os.access("/tmp", os.W_OK) else tempfile.gettempdir()


@contextmanager
def claim(wanted: str, granted: int = 1) -> Iterator["torch.device"]:
    """Set this process up for one job on `cpu`, `cuda` or `auto`. Call it before CUDA starts.

    With `auto`, a job that the scheduler `granted` no GPU runs on the CPU. It changes process-wide
    settings, so it is for the command line and the workflow's jobs; the library calls `choose`.
    """
    cards = [] if wanted == "cpu" or (wanted == "auto" and not granted) else visible_cards()
    if not cards:
        if wanted == "cuda":
            raise InputError(NO_GPU)
        yield tuned(choose("cpu"))
        return
    with hold_card(cards) as card:
        os.environ["CUDA_VISIBLE_DEVICES"] = card
        if (device := choose(wanted)).type == "cpu":
            log.warning("PyTorch cannot use GPU %s, so this job runs on the CPU.", card)
        yield tuned(device)


def choose(wanted: str) -> "torch.device":
    import torch

    if wanted != "cpu" and torch.cuda.is_available():
        return torch.device("cuda")
    if wanted == "cuda":
        raise InputError(NO_GPU)
    return torch.device("cpu")


def repeatable(device: "torch.device") -> AbstractContextManager[None]:
    """Within this block the same seed gives the same bytes, and float32 means float32."""
    import torch

    if device.type == "cpu":
        return nullcontext()
    return torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)


def tuned(device: "torch.device") -> "torch.device":
    """Apply the process-wide settings for working on `device`."""
    import torch

    torch.set_num_threads(min(torch.get_num_threads(), real_cores()))
    if device.type == "cuda":
        torch.backends.cudnn.deterministic = True  # as `repeatable` does, for good
        torch.backends.cudnn.allow_tf32 = False
        # Fragmentation would otherwise double what a recorded step holds.
        os.environ.setdefault("PYTORCH_CUDA_ALLOC_CONF", "expandable_segments:True")
    elif platform.libc_ver()[0] == "glibc":
        # By default each large tensor is mapped afresh, and the page faults outweigh the sums.
        trim_threshold, mmap_threshold = -1, -3
        for option in (trim_threshold, mmap_threshold):
            ctypes.CDLL(None).mallopt(option, 1 << 30)
    return device
