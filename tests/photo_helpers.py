"""Most tests of `stylemend restore` take the tiny random prior: they are about files."""

import numpy as np
from helpers import TINY, portrait
from PIL import Image

from stylemend.dataset.sources import sample_path
from stylemend.images import read_image, to_bytes

QUICK = {"prior": str(TINY), "resolution": 64, "steps": 3, "device": "cpu"}
CROP = {**QUICK, "aligned": True, "noise": 10}
ASTRONAUT = read_image(sample_path("astronaut.png"))
FACE = Image.fromarray(portrait())


def noisy(image, sigma):
    return to_bytes((image + np.random.default_rng(0).normal(0, sigma, image.shape)) / 255)


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return {"exif": tags}
