"""Score methods on a folder of aligned faces: `configs/quality.yaml`, with its means printed."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd

from stylemend.config import workflow_folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faces")
    parser.add_argument("output", type=Path)
    parser.add_argument("--resolution", type=int, default=128)
    parser.add_argument("--tasks", nargs="+")
    parser.add_argument("--runs", nargs="+", dest="methods")
    parser.add_argument("--metrics", nargs="+")
    options = vars(parser.parse_args())
    faces, output = options.pop("faces"), options.pop("output").absolute()
    changes = {key: value for key, value in options.items() if value}
    changes |= {"dataset": {"path": faces}, "pfid": {"crop_size": options["resolution"] // 2}}
    settings = [f"{key}={json.dumps(value)}" for key, value in changes.items()]
    command = [sys.executable, "-m", "snakemake", "metrics", "--cores", "all"]
    command += ["--snakefile", str(workflow_folder() / "Snakefile")]
    command += ["--configfile", str(workflow_folder() / "configs" / "quality.yaml")]
    subprocess.run([*command, "--config", f"results={output}", *settings], check=True)
    scores = pd.read_csv(output / "metrics.csv", keep_default_na=False, na_values=[""])
    means = scores.pivot_table("value", ["metric", "method", "phase"], "task", sort=False)
    print(means.assign(mean=means.mean(axis=1)).round(3).to_string())


if __name__ == "__main__":
    main()
