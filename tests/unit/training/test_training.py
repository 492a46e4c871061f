from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch
from helpers import portrait
from hypothesis import given
from hypothesis import strategies as st

from stylemend.errors import InputError
from stylemend.mender.drafter import Drafter
from stylemend.mender.network import Network
from stylemend.tensors import Draws, seeded_globals
from stylemend.training.drafting import DraftLessons, DraftTraining
from stylemend.training.lessons import LAG, MendLessons, Order
from stylemend.training.memory import LESSONS_A_REVIEW, Memory
from stylemend.training.mending import MendTraining, grid_loss, pixel_loss
from stylemend.training.muon import orthogonal
from stylemend.training.recipe import Recipe
from stylemend.training.samples import sample_file, save_sample

RECIPE = Recipe(1, (8, 8), 4, batch=1, crop=64, rate=0.02, plain_share=0.5, pixel_weight=0.07)


@pytest.fixture(scope="module")
def lessons(tmp_path_factory):
    np.save(
        file := tmp_path_factory.mktemp("samples") / "0.npy", [portrait(256, n) for n in (0, 1)]
    )
    return MendLessons([file], RECIPE, seed=0)


@pytest.fixture
def training(tiny, tmp_path):
    def training(lessons, name="checkpoint"):
        with seeded_globals(0):
            return MendTraining(
                Network(lessons.recipe.widths), lessons, tmp_path / name, tiny.lpips
            )

    return training


def test_a_sample_depends_on_its_seed_and_has_a_lookalike(tiny, tmp_path):
    def sample(seed, number):
        save_sample(tiny.prior, seed, number, tmp_path)
        return np.load(sample_file(tmp_path, number)).astype(float)

    first, again, second, other = sample(0, 0), sample(0, 0), sample(0, 1), sample(1, 0)
    assert np.array_equal(first, again) and not np.array_equal(first, other)
    assert 0 < np.abs(first[0] - first[1]).mean() < np.abs(first[0] - second[0]).mean()


@given(st.integers(0, 10**6))
def test_a_lesson_is_finite_and_follows_from_its_number(lessons, number):
    lesson, again = lessons[Order(number)], lessons[Order(number)]
    assert all(x.isfinite().all() for x in lesson) and lesson.facts.abs().max() <= 2
    assert torch.equal(lesson.maps, again.maps)


def test_a_second_round_has_the_first_ones_pictures_and_starts_from_its_guesses(lessons):
    first = lessons[Order(2)]
    second = lessons[Order(2 + LAG, guesses=first.truth)]
    assert torch.equal(second.truth, first.truth.flip(3))
    assert torch.equal(second.maps[:, 6:9], second.truth)


def test_training_that_is_stopped_ends_with_the_same_weights(lessons, training):
    # The last lessons are second rounds of some from before the stop.
    lessons = replace(lessons, recipe=replace(RECIPE, lessons=LAG + 5, plain_share=0.95))
    whole, stopped, done = training(lessons, "whole"), training(lessons), LAG + 1
    losses = list(whole.run(helpers=0))
    assert list(islice(stopped.run(helpers=1), done)) == losses[:done]
    stopped.save()
    resumed = training(lessons)
    assert list(resumed.run(helpers=0)) == losses[done:]
    assert all(
        map(torch.equal, resumed.network.parameters(), whole.network.parameters(), strict=True)
    )


@pytest.mark.parametrize(("count", "reviews"), [(60, 0), (20, 3)])
def test_the_network_learns(lessons, training, count, reviews):
    lesson = replace(lessons, recipe=replace(RECIPE, batch=2))[Order(1)]

    class Repeated(MendLessons):
        def __getitem__(self, order):
            return lesson

    recipe = replace(RECIPE, lessons=count, reviews=reviews, plain_share=1)
    pupil = training(Repeated([], recipe, 0))
    before = pixel_loss(lesson.clues.cautious - lesson.truth).mean()
    list(pupil.run(helpers=0))
    assert pixel_loss(pupil.network(lesson.clues) - lesson.truth).mean() < 0.9 * before


@given(st.integers(0, 3), st.integers(1, 60))
def test_reviews_mix_whole_rows_of_the_latest_lessons(reviews, count):
    memory = Memory(reviews, 0, torch.device("cpu"))
    for number in range(count):
        rows = 4 * number + torch.arange(4)
        batches = list(memory.review([rows, -rows]))
        assert len(batches) == min(reviews, number)
        for first, second in batches:
            assert len(first) == 4 and torch.equal(first, -second)
            assert all(0 <= number - row // 4 < reviews * LESSONS_A_REVIEW for row in first)


def test_a_grid_costs_far_more_than_noise_of_the_same_strength():
    noise = Draws(range(4)).normal(3, 64, 64)
    grid = noise[:1, :, :8, :8].repeat(4, 1, 8, 8)
    assert grid_loss(grid, 8) > 100 * grid_loss(noise, 8)


def test_divergence_is_an_error_and_is_not_saved(lessons, training):
    pupil = training(lessons)
    pupil.network.think[0].bias.data[0] = torch.inf
    with pytest.raises(InputError, match="diverged"):
        list(pupil.run(helpers=0))
    assert not pupil.checkpoint.exists()


@pytest.mark.parametrize("shape", [(4, 30), (30, 4)])
def test_an_orthogonal_step_keeps_the_directions_at_length_one(shape):
    left, _, right = torch.linalg.svd(matrix := Draws([0]).normal(*shape)[0], full_matrices=False)
    torch.testing.assert_close(orthogonal(matrix[None])[0], left @ right, rtol=0, atol=2e-3)
    assert not orthogonal(0 * matrix[None]).any()


def test_the_drafter_learns_to_beat_plain_enlarging(lessons, tmp_path):
    faces = DraftLessons(lessons.samples, replace(RECIPE, lessons=60, batch=2), seed=0)
    with seeded_globals(0):
        drafter = Drafter([16, 16])
    (moved,) = replace(faces, seed=1)[0]
    before = (drafter(moved) - moved).abs().mean()
    list(DraftTraining(drafter, faces, tmp_path / "checkpoint").run(helpers=0))
    assert (drafter(moved) - moved).abs().mean() < 0.97 * before
