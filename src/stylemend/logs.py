"""A job's log: everything in its file, and progress and errors on the terminal too."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from resource import RUSAGE_CHILDREN, RUSAGE_SELF, getrusage

from filelock import FileLock

from stylemend.errors import InputError

log = logging.getLogger("stylemend")


@contextmanager
def logged(file: str) -> Iterator[None]:
    """Run a job with `file` as its log. Bad input ends it with a message and no traceback."""
    path = Path(file)
    label = "/".join(path.with_suffix("").parts[::-1][: path.parts[::-1].index("logs")][::-1])
    to_file = logging.FileHandler(path, errors="backslashreplace")
    to_file.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    to_terminal = logging.StreamHandler()
    to_terminal.setFormatter(logging.Formatter(f"[{label}] %(message)s"))
    log.handlers, log.propagate = [to_file, to_terminal], False
    log.setLevel(logging.INFO)
    start = time.monotonic()
    try:
        # A job can outlive a killed Snakemake. Its successor waits here instead of racing it.
        with FileLock(path.with_name(f".{path.name}.lock")):
            yield
        # In the file only: it is for sizing cluster jobs.
        log.removeHandler(to_terminal)
        log.info("Done in %.1f s with at most %d MB.", time.monotonic() - start, _peak_mb())
    except InputError as error:
        log.error("Error: %s", error)
        sys.exit(1)
    except Exception:
        log.exception("The job failed.")
        sys.exit(1)


def _peak_mb() -> int:
    """Of this process, or of its largest worker."""
    peak = max(getrusage(who).ru_maxrss for who in (RUSAGE_SELF, RUSAGE_CHILDREN))
    return peak >> (20 if sys.platform == "darwin" else 10)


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
