"""A job's log: everything in its file, and progress and errors on the terminal too."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from filelock import FileLock

from stylemend.errors import InputError

log = logging.getLogger("stylemend")

T = TypeVar("T")


@contextmanager
def logged(path: Path, label: str) -> Iterator[None]:
    """Run a job with its log at `path`. Bad input ends it with a message and no traceback."""
    to_file = logging.FileHandler(path, errors="backslashreplace")
    to_file.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    to_terminal = logging.StreamHandler()
    to_terminal.setFormatter(logging.Formatter(f"[{label}] %(message)s"))
    log.handlers, log.propagate = [to_file, to_terminal], False
    log.setLevel(logging.INFO)
    try:
        # A job can outlive a killed Snakemake. Its successor waits here instead of racing it.
        with FileLock(path.with_name(f".{path.name}.lock")):
            yield
    except InputError as error:
        log.error("Error: %s", error)
        sys.exit(1)
    except Exception:
        log.exception("The job failed.")
        sys.exit(1)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


class Progress:
    """Logs how far some work has come, and the time left, every few seconds."""

    def __init__(self, total: float, interval: float = 10) -> None:
        self.total, self.interval = total, interval
        self.start = self.shown = time.monotonic()

    def update(self, done: float, doing: str) -> None:
        now = time.monotonic()
        if now - self.shown >= self.interval and 0 < done < self.total:
            left = (now - self.start) * (self.total - done) / done
            log.info("%s: %.0f%%, about %s left", doing, 100 * done / self.total, duration(left))
            self.shown = now


def tracked(items: Iterable[T], total: int, doing: str) -> Iterator[T]:
    """The items, with `Progress` as they go by."""
    progress = Progress(total)
    for done, item in enumerate(items, 1):
        yield item
        progress.update(done, doing)
