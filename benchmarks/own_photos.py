"""Score `stylemend restore` with its defaults, and lay its results beside their inputs.

own_photos.py mixed OUT PHOTO...   Each face is aligned at 256 px, and damaged by the task `mixed`.
own_photos.py small OUT PHOTO...   Each is shrunk to between 32 and 64 px, and given --scale 4.
own_photos.py real OUT FACES YARDSTICK   Two folders: damaged faces, and another tool's results.
"""

import sys
import time
from itertools import cycle
from pathlib import Path

import numpy as np
from PIL import Image

import stylemend
from stylemend import devices
from stylemend.decoding import read_photo
from stylemend.faces.align import align, face_quad
from stylemend.faces.detect import load_detector
from stylemend.images import encode, resize
from stylemend.tensors import to_batch, to_images
from stylemend.weights.register import fetch, weights_folder

SIDE = 256
Case = tuple[np.ndarray, np.ndarray]  # an input, and what its result is compared with


def aligned(path: Path) -> np.ndarray:
    if (photo := read_photo(path)).shape[:2] == (SIDE, SIDE):
        return photo
    detector = load_detector("dlib", fetch("landmarks", weights_folder()).parent)
    return resize(align(photo, face_quad(detector.find(photo)[0])), SIDE)


def mixed(paths: list[Path]) -> list[Case]:
    faces = [aligned(path) for path in paths]
    targets = to_images(stylemend.degrade(to_batch(faces), "mixed", seed=0).target)
    return list(zip(targets, faces, strict=True))


def small(paths: list[Path]) -> list[Case]:
    sides = zip(map(aligned, paths), cycle([32, 48, 64]))
    return [(resize(face, side), resize(face, 4 * side)) for face, side in sides]


def real(folders: list[Path]) -> list[Case]:
    files = sorted(folders[0].iterdir())
    return [(read_photo(f), resize(read_photo(folders[1] / f.name), SIDE)) for f in files]


def main(kind: str, folder: Path, paths: list[Path], **options: object) -> None:
    cases = {"mixed": mixed, "small": small, "real": real}[kind](paths)
    metrics = ["lpips", "psnr", *(["identity"] if kind == "mixed" else [])]
    (folder / "inputs").mkdir(parents=True, exist_ok=True)
    scores, columns = [], []
    for number, (damaged, truth) in enumerate(cases):
        (file := folder / "inputs" / f"{number}.png").write_bytes(encode(damaged))
        start, options["scale"] = time.perf_counter(), 4 if kind == "small" else 1
        (outcome,) = stylemend.restore_photos(file, folder / "restored", aligned=True, **options)
        seconds = time.perf_counter() - start
        if outcome.output is None:
            sys.exit(outcome.error)
        pair = damaged, read_photo(outcome.output)
        pair = [resize(each, len(truth), Image.Resampling.BICUBIC) for each in pair]
        found = stylemend.score(to_batch(pair), to_batch([truth] * 2), metrics)
        scores.append([np.array(found[metric], float) for metric in metrics])
        columns.append(np.vstack([resize(each, SIDE) for each in (*pair, truth)]))
        print(number, np.round(scores[-1], 3).tolist(), f"{seconds:.1f} s", *outcome.faces)
    for metric, (before, after) in zip(metrics, np.nanmean(scores, 0), strict=True):
        print(f"{metric}: {before:.3f} before, {after:.3f} after")
    (folder / "beside.png").write_bytes(encode(np.hstack(columns)))


if __name__ == "__main__":
    with devices.claim("auto"):
        main(sys.argv[1], Path(sys.argv[2]), [Path(each) for each in sys.argv[3:]])
