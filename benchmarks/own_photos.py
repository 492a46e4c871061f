"""Damage photos with Pillow and NumPy, restore them with `stylemend restore`, and score the faces.

Usage: own_photos.py OUTPUT_FOLDER PHOTO...   Each photo gets the next kind of damage in turn.
"""

import subprocess
import sys
import time
from itertools import cycle
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw

from stylemend.decoding import read_photo
from stylemend.faces.align import align, face_quad, quad_side
from stylemend.faces.detect import load_detector
from stylemend.images import resize
from stylemend.metrics.case import Judges
from stylemend.metrics.perceptual import distance, embed
from stylemend.photos.files import output_name
from stylemend.weights.register import weights_folder

DAMAGES = [
    {"shrink": 4},  # and enlarged again
    {"quality": 10, "chroma": "4:2:0"},
    {"quality": 15, "chroma": "4:4:4"},
    {"noise": 20},
    {"scratches": 12},
    {"shrink": 2, "noise": 10, "scratches": 6, "quality": 50, "chroma": "4:2:0"},
    {"shrink": 4, "scale": 4},  # left small
]


def damage(photo: np.ndarray, quad: np.ndarray, kinds: dict, stem: Path) -> list[str]:
    """Save the damaged photo, and give the command's arguments for it."""
    rng, image, arguments = np.random.default_rng(0), Image.fromarray(photo), []
    if shrink := kinds.get("shrink"):
        small = image.resize(
            (image.width // shrink, image.height // shrink), Image.Resampling.LANCZOS
        )
        image = small if "scale" in kinds else small.resize(image.size, Image.Resampling.BICUBIC)
        arguments += ["--scale", str(kinds["scale"])] if "scale" in kinds else []
    if noise := kinds.get("noise"):
        noisy = np.asarray(image) + rng.normal(0, noise, photo.shape)
        image = Image.fromarray(noisy.round().clip(0, 255).astype(np.uint8))
    if count := kinds.get("scratches"):
        mask, width = Image.new("L", image.size), round(quad_side(quad) / 60)
        for ends in rng.uniform(quad.min(0), quad.max(0), (count, 2, 2)):
            ImageDraw.Draw(mask).line(ends.ravel().tolist(), 255, width)
        image.paste("white", mask=mask)
        mask.save(f"{stem}-mask.png")
        arguments += ["--mask", f"{stem}-mask.png"]
    path = f"{stem}.jpg" if "quality" in kinds else f"{stem}.png"
    image.save(path, quality=kinds.get("quality"), subsampling=kinds.get("chroma"))
    return [path, *arguments]


def main() -> None:
    folder, gains = Path(sys.argv[1]), []
    folder.mkdir(parents=True, exist_ok=True)
    judges = Judges(weights_folder(), torch.device("cpu"))
    for source, kinds in zip(map(Path, sys.argv[2:]), cycle(DAMAGES)):
        photo = read_photo(source)
        photo = photo[: len(photo) // 4 * 4, : photo.shape[1] // 4 * 4]
        quad = face_quad(load_detector("dlib", judges.weights).find(photo)[0])
        arguments, start = damage(photo, quad, kinds, folder / source.stem), time.perf_counter()
        command = [Path(sys.executable).with_name("stylemend"), "restore", *arguments]
        subprocess.run([*command, "-o", folder / "restored"], check=True)
        seconds, side = time.perf_counter() - start, min(512, round(quad_side(quad)))

        truth, scores = embed(resize(align(photo, quad), side), judges), []
        damaged = Path(arguments[0])
        for path in (damaged, folder / "restored" / output_name(damaged.name)):
            full = np.array(Image.fromarray(read_photo(path)).resize(photo.shape[1::-1]))
            scores.append(distance(resize(align(full, quad), side), truth, judges))
        gains.append(1 - scores[1] / scores[0])
        print(f"{source.name} {kinds}: LPIPS {scores[0]:.3f} to {scores[1]:.3f}, {seconds:.0f} s")
    print(f"mean improvement: {np.mean(gains):.0%}")


if __name__ == "__main__":
    main()
