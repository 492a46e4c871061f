"""Sharing the machine: which card a job holds, and how many cores there really are."""

import ctypes
import logging
import os
import platform
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from stylemend import cards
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


@contextmanager
def hold_card(identifiers: list[str]) -> Iterator[str]:
    """Wait for a card that no other job on this machine holds, and hold it."""
    # Not $TMPDIR, which can differ between jobs or be shared between machines.
    folder = Path(os.environ.get("STYLEMEND_LOCKS") or _local_folder())
    locks = {
        c: FileLock(folder / f"stylemend-{os.getuid()}-{_lock_name(c)}.lock") for c in identifiers
    }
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


def _lock_name(identifier: str) -> str:
    """The same however the card is named. Slurm may call each of its jobs' cards "0"."""
    if card := cards.named(identifier):
        return card.uuid
    return folder_name(os.environ.get("SLURM_JOB_ID", "") + "-" + identifier)


def _local_folder() -> str:
    return "/tmp" if os.access("/tmp", os.W_OK) else tempfile.gettempdir()


@contextmanager
def claim(wanted: str, granted: int = 1) -> Iterator["torch.device"]:
    """Set this process up for one job on `cpu`, `cuda` or `auto`. Call it before CUDA starts.

    With `auto`, a job that the scheduler `granted` no GPU runs on the CPU. It changes process-wide
    settings, so it is for the command line and the workflow's jobs; the library calls `choose`.
    """
    visible = [] if wanted == "cpu" or (wanted == "auto" and not granted) else cards.visible()
    if not visible:
        if wanted == "cuda":
            raise InputError(NO_GPU)
        yield tuned(choose("cpu"))
        return
    with hold_card(visible) as card:
        os.environ["CUDA_VISIBLE_DEVICES"] = card
        _limit_fragmentation()
        yield tuned(choose(wanted))


def choose(wanted: str) -> "torch.device":
    """The GPU if a kernel runs on it. Only `auto` may end on the CPU instead, and says why."""
    import torch

    if wanted == "cpu":
        return torch.device("cpu")
    try:
        torch.ones(1, device="cuda").sum().item()
        return torch.device("cuda")
    except (RuntimeError, AssertionError) as error:  # a build without CUDA asserts
        faults = [
            cards.why_unusable(card, str(error).partition("\n")[0]) for card in cards.visible()
        ]
    if wanted == "cuda":
        raise InputError(faults[0] if faults else NO_GPU)
    if faults:
        log.warning("%s Running on the CPU.", faults[0])
    return torch.device("cpu")


def name_of(device: "torch.device") -> str:
    import torch

    return torch.cuda.get_device_name() if device.type == "cuda" else f"CPU ({platform.machine()})"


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
        _limit_fragmentation()
    else:
        _keep_freed_memory(1 << 30)
    return device


@contextmanager
def reusing_memory() -> Iterator[None]:
    """What `tuned` does for a CPU's memory, for the length of a library call."""
    _keep_freed_memory(1 << 30)
    try:
        yield
    finally:
        _keep_freed_memory(32 << 20)  # where glibc settles by itself once it has seen large tensors


def _keep_freed_memory(up_to: int) -> None:
    """By default each large tensor is mapped afresh, and the page faults outweigh the sums."""
    if platform.libc_ver()[0] == "glibc":
        libc, trim_threshold, mmap_threshold = ctypes.CDLL(None), -1, -3
        for option in (trim_threshold, mmap_threshold):
            libc.mallopt(option, up_to)
        libc.malloc_trim(0)


def _limit_fragmentation() -> None:
    """It would double what a recorded step holds. This counts only before the first allocation."""
    os.environ.setdefault("PYTORCH_CUDA_ALLOC_CONF", "expandable_segments:True")
