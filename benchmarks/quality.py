"""Score methods on a folder of aligned faces, without Snakemake, so that it runs in a CUDA image.

Besides `robust` at the paper's settings and `robust-plus`, it can rerun `robust` with another seed
and in float32, to see whether reduced precision moves accuracy more than chance does.
"""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "src"))

import numpy as np

from stylemend import devices
from stylemend.degradations.tasks import PAPER_TASKS
from stylemend.images import encode, list_images, read_image, resize
from stylemend.metrics.case import Judges
from stylemend.metrics.patch_fid import make_reference
from stylemend.pipeline.degrade import make_targets
from stylemend.pipeline.restore import Job
from stylemend.pipeline.score import Memo, Scoring
from stylemend.restoration.methods import BUILT_IN
from stylemend.store.entries import Index, Store
from stylemend.weights.register import weights_folder

TASKS = ["upsampling-XS", "upsampling-S", "denoising-S", "denoising-L", "deartifacting-XS"]
TASKS += ["deartifacting-L", "inpainting-XS", "inpainting-L", "NP", "NA"]
RUNS = {  # method, its settings, seed, precision
    "robust": ("robust", {}, 0, "auto"),
    "robust-plus": ("robust-plus", {}, 0, "auto"),
    "robust-seed-1": ("robust", {}, 1, "auto"),
    "robust-float32": ("robust", {}, 0, "float32"),
    "pulse": ("pulse", {"geodesic": 0.01}, 0, "auto"),
    "lbrgm": ("lbrgm", {"lambda_map": 0.1, "lambda_lat": 0.001}, 0, "auto"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faces", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--resolution", type=int, default=128)
    parser.add_argument("--tasks", nargs="+", default=TASKS)
    parser.add_argument("--runs", nargs="+", default=["robust", "robust-plus"], choices=RUNS)
    parser.add_argument("--metrics", nargs="+", default=["accuracy", "psnr", "pfid"])
    options = parser.parse_args()
    folder, side, weights = options.output, options.resolution, weights_folder()
    config = {"prior": "mobilestylegan", "weights": weights, "batch_size": "auto", "compile": False}
    pfid = {"inception": "torchvision", "crops": 100, "crop_size": side // 2, "seed": 0}
    truth, store = Index(info={"resolution": side}), Store(folder / "truth")
    for path in list_images(options.faces):
        files = {"truth.png": encode(resize(read_image(path), side))}
        truth.entries[path.name] = store.put(path.name, "", files)

    table: dict[tuple[str, str], list[float]] = {}
    with devices.claim("auto") as device:
        reference, judges = Index(), Judges(weights, device)
        if "pfid" in options.metrics:
            reference = make_reference(truth, pfid, weights, folder, device)
        for task in options.tasks:
            settings = {"task": task, "stages": PAPER_TASKS[task], "seed": 0}
            targets, runs = make_targets(truth, settings, folder / "targets" / task), {}
            for run in options.runs:
                method, arguments, seed, precision = RUNS[run]
                settings = {"entry": BUILT_IN[method].entry, "settings": arguments, "weights": {}}
                settings |= {"seed": seed, "precision": precision}
                runs[run] = Job.tuned(
                    targets, settings, folder / run / task, 0, config, device
                ).run()
                seconds = [sum(e.info["seconds"].values()) for e in runs[run].entries.values()]
                table.setdefault(("seconds", run), []).append(float(np.mean(seconds)))
            metrics = {"final": options.metrics, "earlier": ["accuracy"]}
            methods = {run: {"runs": [run], **metrics} for run in ["input", *runs]}
            settings, memo = (
                {"methods": methods, "pfid": pfid, "version": 0},
                Memo(folder / "memo.json"),
            )
            values: dict[tuple[str, str], list[float]] = {}
            for row in (
                Scoring(truth, targets, runs, reference, settings, {}, judges, memo)
                .run()
                .info["rows"]
            ):
                name = f"{row['method']} {row['phase']}".removesuffix(" final")
                values.setdefault((row["metric"], name), []).append(row["value"])
            for key, scores in values.items():
                table.setdefault(key, []).append(float(np.mean(scores)))

    print(f"{len(truth.entries)} faces at {side} px; columns: {', '.join(options.tasks)}, mean")
    for (metric, run), row in sorted(table.items()):
        print(f"{metric:9}{run:20}", *(f"{value:8.4g}" for value in (*row, np.mean(row))))


if __name__ == "__main__":
    main()
