import pytest
import random_weights
import torch
from helpers import TINY, assert_matches, make_problem

from stylemend import load_prior
from stylemend.errors import InputError
from stylemend.restoration import robust
from stylemend.restoration.latents import extend
from stylemend.restoration.models import Models


def test_mapping_matches_nvidia(tiny, reference):
    assert_matches(tiny.prior.map(reference["generator/z"]), reference["generator/w"])


@pytest.mark.parametrize("space", ["w", "w_plus", "w_plus_plus"])
def test_images_match_nvidia(tiny, reference, space):
    images = tiny.prior.synthesize(reference[f"generator/{space}"])
    assert_matches(images, reference[f"generator/image_{space}"])


def test_each_space_starts_at_the_same_image(tiny, reference):
    latent = reference["generator/w"]
    for space in ("W", "W+", "W++"):
        latent = extend(latent, space, tiny.prior)
        assert_matches(tiny.prior.synthesize(latent), reference["generator/image_w"])
    assert latent.shape[1] == sum(tiny.prior.rows) < 10 * 24


@pytest.mark.parametrize("shape", [(32,), (1, 31), (1, 9, 32), (1, 10, 5, 32)])
def test_a_latent_of_another_shape_is_refused(tiny, shape):
    with pytest.raises(InputError, match=r"\(B, 10, 24, 32\)"):
        tiny.prior.synthesize(torch.zeros(shape))


def test_a_resolution_beyond_the_prior_is_refused():
    with pytest.raises(InputError, match="draws 64 px"):
        load_prior(TINY, resolution=128)


def test_a_checkpoint_like_ffhq_takes_steps_in_every_phase_at_1024(tmp_path, weights):
    generator, path = random_weights.stylegan2(1024), tmp_path / "ffhq.pkl"
    others = {"G": random_weights.stylegan2(1024), "D": random_weights.stylegan2(1024)}
    random_weights.write_checkpoint(path, {**others, "G_ema": generator})
    assert 0.9 < path.stat().st_size / 381_624_121 < 1.1
    models = Models(str(path), 1024, weights, torch.device("cpu"))
    phases = list(robust.restore(make_problem("upsampling-L", models), steps=1))
    assert [p.latent.shape[1:] for p in phases] == [(512,), (18, 512), (5571, 512)]
    assert all(p.images.shape == (1, 3, 1024, 1024) and not p.skipped.any() for p in phases)
    assert phases[2].losses < phases[1].losses < phases[0].losses
