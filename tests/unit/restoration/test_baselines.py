import copy
import math
from dataclasses import replace

import pytest
import torch
from helpers import make_problem, portrait
from torch.nn import functional as F

from stylemend.degradations.composition import Composition
from stylemend.degradations.target import Target
from stylemend.degradations.tasks import standard_tasks
from stylemend.restoration import ddrm, lbrgm, pulse
from stylemend.restoration.models import Models
from stylemend.restoration.optimiser import Adam
from stylemend.restoration.problem import Problem
from stylemend.tensors import Draws, to_batch, to_images

BLACK, GREY = torch.zeros(1, 3, 4, 4), torch.full((1, 3, 4, 4), 0.2)


def test_pulse_data_term():
    assert pulse.data_term(GREY, BLACK, 0.002).item() == pytest.approx(100 * 0.04)
    close = (GREY / 10).requires_grad_()
    floor = pulse.data_term(close, BLACK, 0.002)
    assert floor.item() == pytest.approx(0.2) and not torch.autograd.grad(floor, close)[0].any()


def test_pulse_geodesic_term():
    # Two of the four ordered pairs are a right angle apart.
    assert pulse.geodesic_term(3 * torch.eye(2)[None]).item() == pytest.approx(8 * math.pi**2)
    # It takes the vectors as they are: (1, 0) and (3, 0) are 2 apart, with a sum of 4.
    unequal = torch.tensor([[[1.0, 0], [3, 0]]])
    assert pulse.geodesic_term(unequal).item() == pytest.approx(32 * (2 * math.atan(0.5)) ** 2)


def test_pulse_schedule():
    factors = pulse.schedule(200)[[0, 45, 90, 135, 180, 190]].tolist()
    assert factors == pytest.approx([0.1, 0.55, 1, 0.55, 0.1, 0.0505], abs=1e-5)


def test_pulse_fits_w_before_its_activation(tiny):
    w = tiny.prior.map(torch.randn(50_000, 32, generator=torch.Generator().manual_seed(5)))
    before = torch.where(w < 0, 5 * w, w)
    mean, deviation = pulse.gaussian_fit(tiny.prior)
    assert ((mean - before.mean(0)).abs() < 0.03 * deviation).all()
    torch.testing.assert_close(deviation, before.std(0), rtol=0.03, atol=0)


def test_pulse_keeps_each_priors_fit_and_redoes_a_damaged_one(tiny, tmp_path, monkeypatch):
    fits, kept, other = [], pulse.kept_gaussian_fit.__wrapped__, copy.deepcopy(tiny.prior)
    other.mapping[0].bias += 1
    monkeypatch.setattr(
        pulse, "gaussian_fit", lambda p: fits.append(p) or (torch.rand(2), torch.rand(2))
    )
    first = kept(tiny.prior, tmp_path)
    (file,) = tmp_path.iterdir()
    assert all(map(torch.equal, first, kept(tiny.prior, tmp_path), strict=True))
    file.write_bytes(b"cut")
    kept(tiny.prior, tmp_path), kept(other, tmp_path), kept(other, file / "not a folder")
    assert fits == [tiny.prior, tiny.prior, other, other]


def test_pulse_descends_on_its_spheres(tiny):
    (phase,) = pulse.restore(make_problem("upsampling-XS", tiny), steps=20)
    torch.testing.assert_close(phase.latent.norm(dim=2), Draws([0]).normal(10, 32).norm(dim=2))
    assert phase.losses[-1] < phase.losses[0] * 0.7


def test_lbrgm_terms():
    data = lbrgm.data_term(GREY, BLACK, lpips=torch.tensor([0.5]))
    assert data.item() == pytest.approx(13.005 * 0.04 + 2.5014 * 0.5, rel=1e-4)
    w, mapped = torch.tensor([[[1.0, 2], [3, 4]]]), torch.tensor([[1.0, 1]])
    regulariser = lbrgm.prior_term(w, mapped, torch.tensor([[2.0, 0]]), 30, 0.4)
    assert regulariser.item() == pytest.approx(30 * (0 + 1 + 4 + 9) / 4 + 0.4 * 2)


def test_lbrgm_starts_from_each_images_best_candidate(tiny):
    best = lbrgm.best_start(make_problem("NP", tiny, [1, 2]), 9, cost=lambda z: z[:, 0])
    assert torch.equal(best[:, 0], Draws([1, 2]).normal(9, 32)[..., 0].amin(1))


def test_lbrgm_gives_the_same_without_a_search_once_it_knows_its_starts(tiny):
    memos, results = [{}, {}], []
    for searches in (True, False):
        reported = []
        problem = make_problem("NP", tiny, [1, 2])
        problem = replace(problem, memos=memos, report=lambda *step, to=reported: to.append(step))
        results += lbrgm.restore(problem, steps=2, candidates=3)
        assert (("start", 1, 3) in reported) == searches
    assert torch.equal(results[0].images, results[1].images)


def test_lbrgm_descends(tiny):
    (phase,) = lbrgm.restore(make_problem("upsampling-XS", tiny), 10, 0.05, 0.1, 0.001, 2)
    assert phase.losses[-1] < phase.losses[0] * 0.95


def test_adam_follows_its_rates():
    x = torch.zeros(1, requires_grad=True)
    optimiser = Adam([x], torch.tensor([0.1, 0.5]))
    for _ in range(2):
        optimiser.step(7 * x)
    assert x.item() == pytest.approx(-0.6, abs=1e-5)


MEAN, DEVIATION = 0.2, 0.5


def gaussian_denoiser(x, t):
    """The exact expected noise when every pixel is independently N(MEAN, DEVIATION^2)."""
    signal = ddrm.ALPHA_BAR[t]
    return (1 - signal) ** 0.5 * (x - signal**0.5 * MEAN) / (signal * DEVIATION**2 + 1 - signal)


def sample_halves(tau, steps=1000, eta=0.85):
    """The left half is observed as -0.4, and the right half not at all."""
    known = (torch.arange(100) < 50).float().expand(1, 1, 200, 100)
    x = ddrm.sample(
        gaussian_denoiser, -0.4 * known, lambda x: x * known, tau, Draws([0]), steps, eta, 1
    )
    return x[..., :50], x[..., 50:]


def test_ddrm_samples_the_posterior_of_a_noiseless_observation():
    seen, unseen = sample_halves(tau=0, eta=0)
    assert (seen + 0.4).abs().max() < 0.06 and seen.mean().item() == pytest.approx(-0.4, abs=0.002)
    assert unseen.mean().item() == pytest.approx(MEAN, abs=0.02)
    assert unseen.std().item() == pytest.approx(DEVIATION, abs=0.02)


@pytest.mark.parametrize("steps", [20, 10, 4])
def test_ddrm_finds_the_posterior_mean_under_noise(steps):
    # When the last noisy step is as noisy as the observation, DDRM denoises the observation itself.
    tau = 0.9999 * ddrm.noise_level(1000 // steps)
    seen, unseen = sample_halves(tau, steps)
    posterior_mean = MEAN + (-0.4 - MEAN) * DEVIATION**2 / (DEVIATION**2 + tau**2)
    assert seen.mean().item() == pytest.approx(posterior_mean, abs=0.01)
    assert unseen.mean().item() == pytest.approx(MEAN, abs=0.02)


@pytest.mark.parametrize(
    "task", ["upsampling-S", "gaussian-XS", "inpainting-S", "uncropping", "sr4", "random", "grey"]
)
def test_ddrm_loads_a_diffusers_network_and_respects_the_target(tiny, diffusion_network, task):
    problem = make_problem(task, tiny, [0, 1])
    images = ddrm.restore(problem, steps=50, network=str(diffusion_network))
    assert images.shape == (2, 3, 64, 64)
    # The network is random, so only what the target fixes is of any use.
    fitted = images if task.startswith("gaussian") else problem.degrade(images)
    misfit = (fitted - problem.target).abs()
    assert misfit[problem.target > 0].median() < 0.05


def test_ddrm_loads_attention_under_its_old_names(diffusion_network):
    saved = torch.load(diffusion_network / "diffusion_pytorch_model.bin")
    attention = ddrm.load_network(diffusion_network, torch.device("cpu")).mid_block.attentions[0]
    for old, layer in (("query", attention.to_q), ("proj_attn", attention.to_out[0])):
        assert torch.equal(layer.weight, saved[f"mid_block.attentions.0.{old}.weight"])


@pytest.mark.parametrize("task", ["sr4", "blur", "box", "random", "grey"])
@pytest.mark.parametrize("side", [64, 128])
def test_ddrm_has_each_standard_tasks_svd_and_noise(task, side):
    """On a truth that its 64 px network could draw, the components are as noisy as it is told."""
    small = to_batch([portrait(64) // 2 + 64])
    smooth = task in ("sr4", "blur")
    truth = F.interpolate(small, side, mode="bicubic" if smooth else "nearest", antialias=smooth)
    target = Target.make(to_images(truth)[0], Composition.of(standard_tasks(side)[task]), 0)
    problem = Problem.of([target], [0], Models("unused", side, None, torch.device("cpu")))
    observed, project, tau, back = ddrm._spectrum(problem, 64)
    torch.testing.assert_close(
        project(back(observed)), observed, atol=1e-4 * observed.abs().max(), rtol=0
    )
    error = observed - project(2 * small - 1)
    if task == "grey":  # it has no noise
        assert error.abs().max() < 2 / 255
    else:
        assert (error / tau)[observed != 0].std() == pytest.approx(1, abs=0.1)
