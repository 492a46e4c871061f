"""A method for tests: it notes its job's card, and holds it until a file named `go` appears."""

import os
import time
from pathlib import Path

from stylemend.restoration import robust


def restore(problem, **settings):
    job = os.environ.get("SLURM_JOB_ID", os.getpid())
    Path(f"holds-{job}-{os.environ['CUDA_VISIBLE_DEVICES']}").touch()
    deadline = time.monotonic() + 120
    while not Path("go").exists() and time.monotonic() < deadline:
        time.sleep(0.1)
    return robust.restore(problem, **settings)


def wait_for_holders(folder, process, count):
    """The card of each job that is waiting."""
    while len(holders := list(folder.glob("holds-*"))) < count:
        assert process.poll() is None, (folder / "output.txt").read_text()[-6000:]
        time.sleep(0.1)
    return dict(holder.name.split("-", 2)[1:] for holder in holders)
