"""Time the standard tasks and the scores from Python, and one restoration against its own job."""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import stylemend
from stylemend.config import workflow_folder
from stylemend.dataset.sources import sample_path
from stylemend.degradations.tasks import standard_tasks
from stylemend.devices import real_cores
from stylemend.images import encode, read_image, resize
from stylemend.tensors import to_batch

SIDE, COUNTS = 256, (10, 100)
METRICS = ("psnr", "ssim", "lpips", "identity", "fid", "pyiqa:gmsd")
JOB_SIDE, JOB_IMAGES, JOB_STEPS = 128, 8, 9
RESTORING = f"""
import pathlib, stylemend
from stylemend.images import read_image
from stylemend.tensors import to_batch
images = to_batch([read_image(file) for file in sorted(pathlib.Path("faces").iterdir())])
stylemend.restore(stylemend.degrade(images, "motion"), "robust-plus", steps={JOB_STEPS})
"""


def faces(count: int, side: int) -> list[np.ndarray]:
    photo = read_image(sample_path("astronaut.png"))
    return [resize(photo[n // 10 :, 100 + n % 10 :][:240, :240], side) for n in range(count)]


def timed(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def show_stages() -> None:
    print(f"{f'seconds at {SIDE} px':20}" + "".join(f"{f'{n} images':>12}" for n in COUNTS))
    sets = [to_batch(faces(count, SIDE)) for count in (2, *COUNTS)]
    calls = {task: partial(stylemend.degrade, task=task) for task in standard_tasks(SIDE)}
    calls |= {m: lambda x, m=m: stylemend.score(0.9 * x, x, m) for m in METRICS}
    for name, call in calls.items():
        _, *seconds = (timed(partial(call, images)) for images in sets)  # the first one warms up
        print(f"{name:20}" + "".join(f"{each:12.2f}" for each in seconds), flush=True)


def show_job() -> None:
    """Each in a new process, with the same threads, importing and loading included."""
    with TemporaryDirectory() as name:
        (folder := Path(name, "faces")).mkdir()
        for number, face in enumerate(faces(JOB_IMAGES, JOB_SIDE)):
            (folder / f"{number}.png").write_bytes(encode(face))
        config = {"tasks": ["motion"], "methods": ["robust-plus"], "resolution": JOB_SIDE}
        config |= {"robust_plus": {"steps": JOB_STEPS}}
        config |= {"dataset": {"source": "folder", "path": "faces", "aligned": True}}
        Path(name, "config.yaml").write_text(json.dumps(config))
        run = partial(subprocess.run, cwd=name, check=True, capture_output=True)
        snakemake = [sys.executable, "-m", "snakemake", "-s", workflow_folder() / "Snakefile"]
        threads = ["--set-threads", f"restore_images={real_cores()}"]
        whole = timed(partial(run, [*snakemake, "restore", *threads]))
        job = pd.read_csv(next(Path(name).glob("results/logs/restore/*/*/0.tsv")), sep="\t").s[0]
        call = timed(partial(run, [sys.executable, "-c", RESTORING]))
    print(f"robust-plus, {JOB_STEPS} steps on {JOB_IMAGES} images of {JOB_SIDE} px:")
    print(f"  Python {call:.1f} s; the job {job:.1f} s; the workflow up to that job {whole:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["stages", "job"])
    only = parser.parse_args().only
    if only != "job":
        show_stages()
    if only != "stages":
        show_job()
