"""A job's log: everything in its file, and progress and errors on the terminal too."""

import json
import logging
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout, suppress
from itertools import count
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from filelock import FileLock

from stylemend.errors import InputError
from stylemend.files import write_bytes

log = logging.getLogger("stylemend")

T = TypeVar("T")
MOST_WARNINGS = 3  # that a quiet job shows; its log has all


class Status:
    """A job's note to the process that runs the workflow: how far it is, or why it failed."""

    def __init__(self, log: Path) -> None:
        self.path = log.with_name(f".{log.name}.status")

    def write(self, **note: float | str) -> None:
        with suppress(OSError):  # a full disk must not hide the error that it causes
            write_bytes(self.path, json.dumps(note).encode())

    def clear(self) -> None:
        self.path.unlink(missing_ok=True)

    def share(self) -> float:
        return self._read().get("share", 0)

    def error(self) -> str:
        return self._read().get("error", "")

    def _read(self) -> dict[str, Any]:
        with suppress(OSError, ValueError):
            return json.loads(self.path.read_bytes())
        return {}


@contextmanager
def logged(path: Path, label: str, quiet: bool = False) -> Iterator[None]:
    """Run a job with its log at `path`. Bad input ends it with a message and no traceback."""
    status, warnings = Status(path), count()
    to_file = logging.FileHandler(path, errors="backslashreplace")
    to_file.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    to_terminal = logging.StreamHandler()
    clear_line = "\x1b[K" if sys.stderr.isatty() else ""
    to_terminal.setFormatter(logging.Formatter(f"{clear_line}[{label}] %(message)s"))
    if quiet:
        to_terminal.addFilter(
            lambda r: r.levelno == logging.WARNING and next(warnings) < MOST_WARNINGS
        )
        logging.captureWarnings(True)  # those of libraries
        logging.getLogger().handlers = [to_file]
    log.handlers, log.propagate = [to_file, to_terminal], False
    log.setLevel(logging.INFO)
    Progress.status = status
    try:
        # A job can outlive a killed Snakemake. Its successor waits here instead of racing it.
        printing = redirect_stdout(to_file.stream) if quiet else nullcontext()
        with FileLock(path.with_name(f".{path.name}.lock")), printing:
            yield
        status.clear()
    except InputError as error:
        status.write(error=str(error))
        log.error("Error: %s", error)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        status.write(error=f"{type(error).__name__}: {error}")
        log.exception("The job failed.")
        sys.exit(1)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


class Progress:
    """Logs how far some work has come, and the time left, every few seconds."""

    status: ClassVar[Status | None] = None  # of the job that this process is

    def __init__(self, total: float, interval: float = 5) -> None:
        self.total, self.interval = total, interval
        self.start = self.shown = time.monotonic()

    def update(self, done: float, doing: str) -> None:
        now = time.monotonic()
        if now - self.shown >= self.interval and 0 < done < self.total:
            left = (now - self.start) * (self.total - done) / done
            log.info("%s: %.0f%%, about %s left", doing, 100 * done / self.total, duration(left))
            self.shown = now
            if self.status:
                self.status.write(share=done / self.total)


def tracked(items: Iterable[T], total: int, doing: str) -> Iterator[T]:
    """The items, with `Progress` as they go by."""
    progress = Progress(total)
    for done, item in enumerate(items, 1):
        yield item
        progress.update(done, doing)
