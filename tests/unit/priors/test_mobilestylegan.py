import numpy as np
import pytest
import torch
from helpers import DATA, assert_matches

from stylemend import load_prior
from stylemend.restoration.latents import extend
from stylemend.tensors import area_resize


@pytest.fixture(scope="module")
def full(weights):
    return load_prior("mobilestylegan", weights=weights)


def test_it_matches_openvino(full):
    expected = {k: torch.from_numpy(v) for k, v in np.load(DATA / "mobilestylegan.npz").items()}
    assert_matches(full.map(expected["z"]), expected["w"])
    image = full.synthesize(expected["w"])
    assert_matches(area_resize(image, 64), expected["image_mean16"])
    assert_matches(image[..., 448:512, 448:512], expected["image_crop"])
    assert len(full.rows) == 23


def test_an_early_exit_can_still_draw_in_full(full, weights):
    early = load_prior("mobilestylegan", 128, weights)
    w = full.map(torch.randn(1, 512, generator=torch.Generator().manual_seed(0)))
    offsets = {8: torch.full((1, full.widths[8], 8, 8), 0.3)}
    drawn = early.in_full(extend(w, "W+", early), offsets)
    assert_matches(drawn, full.synthesize(w, offsets=offsets))


def grid_strength(images):
    """How much the four pixels of a 2x2 cell differ on average, in grey levels."""
    cells = torch.nn.functional.pixel_unshuffle(images[..., 8:-8, 8:-8].mean(1, keepdim=True), 2)
    return 255 * cells.mean((0, 2, 3)).std()


@pytest.mark.parametrize("side", [128, 256])
def test_an_early_exit_draws_the_same_faces_without_a_grid(full, weights, side):
    early = load_prior("mobilestylegan", side, weights)
    w = full.map(torch.randn(3, 512, generator=torch.Generator().manual_seed(1)))
    images, expected = early.synthesize(w), area_resize(full.synthesize(w), side)
    assert len(early.rows) < len(full.rows)
    others = expected.roll(1, dims=0)
    assert (images - expected).square().mean() < (images - others).square().mean() / 10
    assert grid_strength(images) < grid_strength(expected)


def test_w_plus_plus_styles_each_filter(weights):
    prior = load_prior("mobilestylegan", 128, weights)
    w = prior.mean_w[None]
    latent = extend(extend(w, "W+", prior), "W++", prior)
    image = prior.synthesize(latent)
    assert_matches(image, prior.synthesize(w))
    moved = torch.autograd.grad(image.square().sum(), latent)[0].norm(dim=2) > 0
    assert moved.float().mean() > 0.99
