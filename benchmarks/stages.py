"""Time each stage of the real workflow on any number of made-up photos, with its peak memory.

Further arguments go to Snakemake, as in: stages.py 100 64 metrics --config steps=1
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import yaml

from stylemend.config.loading import workflow_folder
from stylemend.dataset.sources import sample_path
from stylemend.images import encode, read_image, resize


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=int)
    parser.add_argument("side", type=int, help="of each photo, and the resolution")
    parser.add_argument("--detect", action="store_true", help="align them; one in four has a face")
    options, arguments = parser.parse_known_args()
    astronaut, rng = read_image(sample_path("astronaut.png")), np.random.default_rng(0)
    dataset = {"source": "folder", "path": "photos", "aligned": not options.detect}
    with TemporaryDirectory() as name:
        (folder := Path(name, "photos")).mkdir()
        for number in range(options.photos):
            y, x = rng.integers(20, size=2) + np.array(
                [250 * (options.detect and number % 4 > 0), 100]
            )
            photo = resize(astronaut[y : y + 240, x : x + 240], options.side)
            (folder / f"{number}.png").write_bytes(encode(photo))
        config = {"dataset": dataset, "resolution": options.side}
        Path(name, "config.yaml").write_text(yaml.safe_dump(config))
        command = [sys.executable, "-m", "snakemake", "-s", workflow_folder() / "Snakefile"]
        start = time.perf_counter()
        subprocess.run(
            [*command, *arguments, "--cores", "all", "--quiet", "all"], cwd=name, check=True
        )
        print(f"{options.photos} photos of {options.side} px: {time.perf_counter() - start:.0f} s")
        logs = Path(name, "results", "logs")
        for path in sorted(logs.rglob("*.tsv"), key=lambda path: path.stat().st_mtime):
            job = pd.read_csv(path, sep="\t").iloc[0]
            print(f"  {path.relative_to(logs)!s:45}{job.s:8.1f} s{job.max_rss:7.0f} MB")


if __name__ == "__main__":
    main()
