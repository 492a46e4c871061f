import io
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageCms

from stylemend.dataset.sources import sample_path
from stylemend.degradations.base import collate
from stylemend.degradations.composition import Composition
from stylemend.degradations.tasks import PAPER_TASKS, linear_tasks, standard_tasks
from stylemend.images import encode, read_image, resize
from stylemend.mender.clues import Damage
from stylemend.restoration.problem import Problem
from stylemend.tensors import Draws, to_batch

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"
TINY = DATA / "stylegan2_tiny.pkl"
TASKS = PAPER_TASKS | linear_tasks([0.05, 0.1, 0.2, 0.4, 0.8], 0.5) | standard_tasks(64)


def examples(page):
    """The code blocks of a page of the docs."""
    return re.findall(r"(?s)```\w+\n(.*?)```", (ROOT / "docs" / f"{page}.md").read_text())


def assert_matches(actual, expected, tolerance=1e-4):
    torch.testing.assert_close(actual.reshape(expected.shape), expected, rtol=0, atol=tolerance)


def assert_gradient_matches(actual, expected):
    assert (actual - expected).norm() < 1e-4 * expected.norm()


def portrait(side=64, number=0):
    """A real face, framed a little differently for each number."""
    shift = 4 * number % 120
    photo = read_image(sample_path("astronaut.png"))[shift // 4 :, 60 + shift :]
    return resize(photo[:240, :240], side)


def jpeg(image, quality, **options):
    return np.array(Image.open(io.BytesIO(encode(image, "JPEG", quality=quality, **options))))


def make_problem(task, models, numbers=(0,)):
    """Each image's target and random stream depend on its number alone."""
    degradation, side, device = Composition.of(TASKS[task]), models.resolution, models.device
    drawn = [degradation.draw(side, np.random.default_rng(n)) for n in numbers]
    targets = [
        degradation.apply(portrait(side, n), each, np.random.default_rng(n))
        for n, each in zip(numbers, drawn, strict=True)
    ]
    parameters, draws = collate(drawn, device), Draws(numbers, device)
    return Problem(to_batch(targets, device), side, degradation, parameters, draws, models)


class Recorded:
    """Plays back given draws in place of `Draws`."""

    def __init__(self, *draws):
        self.draws = iter(draws)

    def normal(self, *shape):
        draw = next(self.draws)
        assert draw.shape[1:] == shape
        return draw

    uniform = normal


@contextmanager
def serve(answer, with_headers=False):
    """A loopback server. `answer(path)` gives a status, headers and a body, or None to hang up."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if (
                reply := answer(self.path, self.headers) if with_headers else answer(self.path)
            ) is None:
                return
            status, headers, body = reply
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def swapped_profile():
    """sRGB with its red and blue primaries exchanged."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return profile.replace(b"rXYZ", b"----").replace(b"bXYZ", b"rXYZ").replace(b"----", b"bXYZ")


def damage_of(damaged):
    (target,) = damaged.targets.values()
    drawn = collate([target.drawn], "cpu")
    return Damage.of(damaged.target, target.degradation, drawn, damaged.resolution)
