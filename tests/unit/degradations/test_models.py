import numpy as np
import pytest
import torch
from helpers import TASKS, Recorded, assert_matches, jpeg, portrait
from hypothesis import given
from hypothesis import strategies as st

from stylemend.degradations import tasks
from stylemend.degradations.base import collate
from stylemend.degradations.composition import Composition
from stylemend.degradations.jpeg import Jpeg, pillow_quantisation
from stylemend.degradations.masks import Strokes
from stylemend.degradations.noise import PhotonNoise
from stylemend.tensors import Draws, to_batch


def check_against(reference, name, model):
    x = reference["prediction"].clone().requires_grad_()
    value = model(x)
    assert_matches(value, reference[f"{name}/value"])
    gradient = torch.autograd.grad((value * reference["cotangent"]).sum(), x)[0]
    assert_matches(gradient, reference[f"{name}/grad"])


def test_the_noise_model_matches_the_authors(reference):
    draws = Recorded(reference["noise/normal"], reference["noise/uniform"])
    model = Composition.of(TASKS["denoising-M"]).model
    check_against(reference, "noise", lambda x: model(x, {}, draws))


def test_the_jpeg_model_matches_the_authors(reference):
    tables = pillow_quantisation(12)
    assert [list(tables.luma_table), list(tables.chroma_table)] == (
        reference["jpeg/tables"].flatten(1).tolist()
    )
    model = Composition.of(TASKS["deartifacting-M"]).model
    check_against(reference, "jpeg", lambda x: model(x, {}, None))


def test_the_jpeg_model_is_close_to_real_jpeg():
    image = portrait(128)
    modelled = Jpeg(12).model(to_batch([image]), {}, None).clamp(0, 1)
    assert 255 * (modelled - to_batch([jpeg(image, 12)])).abs().mean() < 1.5


def test_the_paper_has_31_tasks_composed_in_order():
    assert (len(tasks.SINGLE_TASKS), len(tasks.COMPOSED_TASKS)) == (20, 11)
    assert tasks.PAPER_TASKS["UNAP"].plain() == [
        {"operator": "downsampling", "factor": 8},
        {"operator": "photon-noise", "photons": 24, "dead_share": 0.16},
        {"operator": "jpeg", "quality": 12},
        {"operator": "strokes", "count": 9},
    ]


@pytest.mark.parametrize("task", TASKS)
def test_every_task_is_seeded_and_its_model_agrees_with_it(task):
    degradation, image = Composition.of(TASKS[task]), portrait(512)
    drawn = degradation.draw(512, np.random.default_rng(0))
    target, again = (degradation.apply(image, drawn, np.random.default_rng(1)) for _ in range(2))
    assert target.dtype == np.uint8 and np.array_equal(target, again)
    assert len(target) == 512 // TASKS[task].shrinks_by

    x = to_batch([image]).requires_grad_()
    modelled = degradation.model(x, collate([drawn], "cpu"), Draws([0]))
    assert modelled.shape[2:] == target.shape[:2]
    assert abs(modelled.clamp(0, 1).mean() - target.mean() / 255) < 0.025
    gradient = torch.autograd.grad(modelled.sum(), x)[0]
    assert gradient.isfinite().all() and gradient.any()


@given(st.sampled_from([6, 24, 96]), st.floats(0.04, 0.64), st.integers(0, 99))
def test_photon_noise_has_the_stated_statistics(photons, dead_share, seed):
    grey = np.full((128, 128, 3), 102, np.uint8)
    noisy = PhotonNoise(photons, dead_share).apply(grey, {}, np.random.default_rng(seed)) / 255
    alive = noisy[noisy.any(axis=2)]
    assert 1 - len(alive) / 128**2 == pytest.approx(dead_share, abs=0.02)
    assert alive.mean() == pytest.approx(0.4, abs=0.012)
    assert alive.var() == pytest.approx(0.4 / photons, rel=0.12)


@given(st.integers(0, 10**6))
def test_a_stroke_ends_in_corner_regions_and_has_its_width(seed):
    mask = Strokes(1).draw(100, np.random.default_rng(seed))["mask"]
    outer = np.r_[:38, 62:100]
    assert mask.shape == (100, 100) and mask[np.ix_(outer, outer)].min() == 0
    assert np.pi * 4**2 / 4 < (1 - mask / 255).sum() < 8.3 * 150


@pytest.mark.parametrize("task", ["denoising-XS", "denoising-XL", "gaussian-M"])
def test_similar_images_get_the_same_noise_from_one_seed(task):
    degradation, image = Composition.of(TASKS[task]), portrait().clip(60, 250)
    a, b = (degradation.apply(x, {}, np.random.default_rng(0)) for x in (image, image + 2))
    assert (b >= a).all() and (b - a).mean() < 2.5
