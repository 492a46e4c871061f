"""Checks that need a GPU, and nothing that must be downloaded or installed."""

from dataclasses import replace
from functools import partial

import pytest
import random_weights
import speed
import torch
from helpers import TINY, assert_matches, make_problem

from stylemend import devices, load_prior
from stylemend.mender.network import Network
from stylemend.metrics.lpips import Lpips
from stylemend.metrics.patch_fid import Gaussian
from stylemend.restoration import lbrgm, mend, problem, pulse, robust, robust_plus
from stylemend.restoration.models import Models
from stylemend.tensors import seeded_globals
from stylemend.training.lessons import MendLessons
from stylemend.training.mending import MendTraining
from stylemend.training.recipe import Recipe
from stylemend.training.samples import sample_file, save_sample
from stylemend.weights.register import DRAFTER

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

METHODS = {
    "robust": partial(robust.restore, steps=6),
    "momentum": partial(robust.restore, steps=6, momentum=0.5),
    "robust-plus": partial(robust_plus.restore, steps=24),
    "pulse": partial(pulse.restore, steps=8),
    "lbrgm": partial(lbrgm.restore, steps=8, candidates=3),
}


class Tiny(Models):
    def load_lpips(self):
        return Lpips(*random_weights.vgg16(), self.dtype)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    with devices.claim("cuda") as device:
        yield Tiny(str(TINY), 64, tmp_path_factory.mktemp("weights"), device)


def losses(method, models, task="NAP"):
    phases = METHODS[method](make_problem(task, models, [0, 1]))
    return torch.cat([phase.losses for phase in phases if phase.losses is not None]).cpu()


@pytest.mark.parametrize("space", ["w", "w_plus", "w_plus_plus"])
def test_float32_matches_nvidia(models, reference, space):
    images = load_prior(TINY).cuda().synthesize(reference[f"generator/{space}"].cuda())
    assert_matches(images.cpu(), reference[f"generator/image_{space}"])


def test_the_gpu_follows_the_cpu(models):
    on_cpu = losses("robust", replace(models, device=torch.device("cpu")), "upsampling-XS")
    torch.testing.assert_close(losses("robust", models, "upsampling-XS"), on_cpu, rtol=1e-3, atol=0)


@pytest.mark.parametrize("task", ["NAP", "upsampling-XS", "motion", "blur"])
@pytest.mark.parametrize("method", METHODS)
def test_a_cuda_graph_replays_the_same_steps_with_fresh_noise(models, method, task, monkeypatch):
    replayed = losses(method, models, task)
    monkeypatch.setattr(problem, "replayed", lambda step, generators: step)
    assert torch.equal(replayed, losses(method, models, task))


@pytest.mark.parametrize("task", ["motion", "NAP", "box"])
def test_mend_follows_the_cpu(models, task):
    on_gpu, on_cpu = (
        mend.restore(make_problem(task, replace(models, device=device)), steps=0).cpu()
        for device in (models.device, torch.device("cpu"))
    )
    assert (on_gpu - on_cpu).abs().mean() < 0.01  # each device draws its own noise
    assert mend.restore(make_problem(task, models), steps=12).isfinite().all()


def test_a_drafted_face_follows_the_cpu(models):
    on_gpu, on_cpu = (
        mend.restore(make_problem("upsampling-XS", replace(models, device=device)), drafter=DRAFTER)
        for device in (models.device, torch.device("cpu"))
    )
    assert (on_gpu.cpu() - on_cpu).abs().mean() < 0.01


def test_training_follows_the_cpu(models, tmp_path):
    save_sample(models.prior, 0, 0, tmp_path)
    # Each of the two losses has enough steps to be recorded and replayed.
    recipe = Recipe(1, (8, 8), 12, batch=2, crop=64, rate=0.01, plain_share=0.5, pixel_weight=0.07)
    lessons, curves = MendLessons([sample_file(tmp_path, 0)], recipe, 0), []
    for device in ("cuda", "cpu"):
        with seeded_globals(0):
            network, lpips = Network(recipe.widths).to(device), models.load_lpips().to(device)
        # Earlier tests have started autograd's GPU threads, so a forked helper could not use it.
        curves.append(list(MendTraining(network, lessons, tmp_path / device, lpips).run(helpers=0)))
    assert curves[0] == pytest.approx(curves[1], rel=0.02)


def test_steps_do_not_wait_for_the_device(models):
    def forbid_waiting(phase, step, steps):
        torch.cuda.set_sync_debug_mode("error" if step in (1, 3, 4, 5) else "default")

    phases = robust.restore(replace(make_problem("NAP", models), report=forbid_waiting), steps=6)
    assert all(phase.losses.isfinite().all() for phase in phases)


def test_bfloat16_is_close_and_repeatable(models):
    quick = replace(models, dtype=torch.bfloat16)
    first = losses("robust", quick, "NP")
    assert torch.equal(first, losses("robust", quick, "NP"))
    torch.testing.assert_close(first, losses("robust", models, "NP"), rtol=0.02, atol=0)


def test_fid_agrees_with_the_cpu():
    a, b = torch.randn(2, 3000, 256, generator=torch.Generator().manual_seed(0))
    values = [
        Gaussian.fit(a.to(device).split(100)).distance(Gaussian.fit(b.to(device).split(100)))
        for device in ("cpu", "cuda")
    ]
    assert values[0] == pytest.approx(values[1])


@pytest.mark.parametrize("method", ["robust", "robust-plus"])
def test_one_image_at_1024_fits_in_8_gb(models, method):
    large = speed.RandomModels("random", 1024, models.weights, models.device, torch.bfloat16)
    torch.cuda.empty_cache()
    # The rest of the 8 GB is for CUDA itself.
    torch.cuda.set_per_process_memory_fraction(min(1, 7.3e9 / torch.cuda.mem_get_info()[1]))
    try:
        phases = list(METHODS[method](make_problem("NAP", large)))
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert phases[-1].images.isfinite().all()
