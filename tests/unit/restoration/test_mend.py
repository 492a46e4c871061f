from dataclasses import replace

import pytest
import torch
from helpers import TINY, assert_matches, damage_of, examples, make_problem, portrait
from spin import Spin
from torch.nn import functional as F

import stylemend
from stylemend.degradations.blur import GaussianBlur
from stylemend.errors import InputError
from stylemend.mender.clues import Damage
from stylemend.mender.file import load_network
from stylemend.restoration import mend, trial
from stylemend.restoration.methods import Mend
from stylemend.restoration.models import Models
from stylemend.restoration.problem import Problem
from stylemend.tensors import Draws, seeded_globals, to_batch
from stylemend.weights.register import DRAFTER, MEND_NETWORK

FACE = to_batch([portrait(128)])
GREY = torch.full((1, 3, 16, 24), 0.5)


def psnr(x, truth):
    return -10 * (x - truth).square().mean().log10().item()


@pytest.mark.parametrize(
    "task", ["blur", "motion", "random", "deartifacting-M", "denoising-M", Spin(8, 0.025)], ids=str
)
def test_the_network_improves_on_its_own_wiener_filter(weights, task):
    damaged = stylemend.degrade(FACE, task)
    filtered = damage_of(damaged).clues(None, "nothing", Draws([0])).cautious.clamp(0, 1)
    both = torch.cat([filtered, stylemend.restore(damaged, "mend", steps=0)])
    scores = stylemend.score(both, FACE.repeat(2, 1, 1, 1), ["lpips", "psnr"])
    assert scores["lpips"][1] < 0.85 * scores["lpips"][0] and scores["psnr"][1] > scores["psnr"][0]


@pytest.mark.parametrize("side", [256, 512])
def test_only_a_face_that_has_lost_much_needs_a_guide(side):
    def needs(task):
        return damage_of(stylemend.degrade(to_batch([portrait(side)]), task)).needs_guide(side)

    assert all(map(needs, ["box", "inpainting-M", "upsampling-L", "UNAP", "grey"]))
    assert not any(map(needs, ["sr4", "blur", "motion", "random", "deartifacting-M"]))


def test_the_prior_is_fitted_only_where_it_is_needed_and_then_fills_the_hole(tiny):
    for task, is_guided in (("random", False), ("box", True)):
        alone, guided = (mend.restore(make_problem(task, tiny), steps) for steps in (0, 3))
        assert torch.equal(alone, guided) != is_guided
    hole = make_problem("box", tiny).mask == 0
    fitted = mend._fit(make_problem("box", tiny), 3).clamp(0, 1)
    # The random prior's fit is nonsense, which the network relights to suit the hole's edge.
    guided, alone, fitted = (hole * (x - x.mean(1, keepdim=True)) for x in (guided, alone, fitted))
    assert psnr(guided, fitted) > psnr(alone, fitted) + 1


def test_a_larger_face_is_guided_by_a_fit_at_the_earliest_exit(weights):
    models, phases = Models("mobilestylegan", 256, weights, torch.device("cpu")), []
    damaged = stylemend.degrade(face := to_batch([portrait(256)]), "upsampling-M")
    targets = list(damaged.targets.values())
    guide = mend._fit(Problem.of(targets, [0], models, lambda name, *_: phases.append(name)), 6)
    assert len(phases) == 5 and models.sketching.prior.resolution == 128
    assert "prior" not in vars(models) and models.precision_used() == "float32"
    start = models.sketching.prior.synthesize(models.sketching.prior.mean_w[None])
    assert psnr(guide, face) > psnr(F.interpolate(start, 256), face) + 3
    assert models.sketching.sketching is None


@pytest.mark.parametrize(("side", "task"), [(128, "upsampling-S"), (256, "upsampling-M")])
def test_a_face_of_32_px_is_drafted_without_the_prior_and_gains_by_it(weights, side, task):
    damaged = stylemend.degrade(face := to_batch([portrait(side)]), task)
    targets = list(damaged.targets.values())
    people, cats = (Models(p, side, weights, torch.device("cpu")) for p in ("ffhq", "afhqcat"))
    drafted = mend.restore(Problem.of(targets, [0], people))
    assert not people.precision_used()
    plain = mend.restore(Problem.of(targets, [0], people), steps=0)
    assert psnr(drafted, face) > psnr(plain, face) + 0.1
    chosen = mend.restore(Problem.of(targets, [0], cats), drafter=DRAFTER)
    assert torch.equal(chosen, drafted)


def test_our_drafter_is_not_mixed_with_another_prior_or_network(tiny, monkeypatch):
    def is_drafted(prior, **settings):
        fits, models = [], replace(tiny, prior_name=prior)
        monkeypatch.setattr(mend, "_fit", lambda *_: fits.append(1) or to_batch([portrait(64)]))
        mend.restore(make_problem("upsampling-XS", models), **settings)
        return not fits

    assert is_drafted("mobilestylegan") and is_drafted("networks/ffhq.pkl")
    assert not is_drafted("afhqcat") and not is_drafted("ffhq", network=MEND_NETWORK)
    with pytest.raises(InputError, match="is not a drafter"):
        is_drafted("ffhq", drafter=MEND_NETWORK)


def test_only_a_face_priors_guide_borrows_from_the_other_side(tiny, monkeypatch):
    face = to_batch([portrait(64)])[..., :32]
    face = torch.cat([face, face.flip(3)], 3)
    targets = list(stylemend.degrade(face, "inpainting-M").targets.values())
    monkeypatch.setattr(mend, "_fit", lambda *_: GaussianBlur(1.5).expected(face, {}))
    people, other = (
        mend.restore(Problem.of(targets, [0], replace(tiny, prior_name=prior)))
        for prior in ("ffhq", "churches.pkl")
    )
    assert psnr(people, face) > psnr(other, face) + 0.5


def test_the_drafter_is_left_out_where_the_damage_is_not_what_it_has_learnt():
    face = to_batch([portrait(256)])
    for task in ("upsampling-S", "upsampling-L", "UN", "UA", "UP", "blur", "box"):
        assert not damage_of(stylemend.degrade(face, task)).suits_drafter(), task


def test_a_good_guide_fills_a_hole_with_its_own_detail(weights):
    damage = damage_of(stylemend.degrade(FACE, "box"))
    network, hole = load_network(MEND_NETWORK), 1 - damage.seen.known
    alone, guided = (mend.mended(network, damage, guide, Draws([0])) for guide in (None, FACE))
    assert psnr(guided * hole, FACE * hole) > psnr(alone * hole, FACE * hole) + 6


def test_without_a_guide_nothing_is_drawn_into_a_mere_blot(weights):
    def detail(task):
        restored = stylemend.restore(stylemend.degrade(face, task), "mend", steps=0)
        return (restored - GaussianBlur(2).expected(restored, {}))[..., 8:-8, 8:-8].abs().max()

    face = to_batch([portrait(256)])
    assert detail("UNAP") < 0.025 < detail("upsampling-M")


def test_a_large_picture_with_little_detail_is_solved_smaller_and_gains_by_it(weights, monkeypatch):
    picture, blur = to_batch([portrait(400)])[..., :387, :], GaussianBlur(10)

    def operator(x):
        return blur.expected(x, {})

    blurred = (operator(picture) + 0.02 * Draws([0]).normal(3, 387, 400)).clamp(0, 1)
    stepwise = stylemend.mend(blurred, operator, 0.02)
    monkeypatch.setattr(Damage, "at_half_size", lambda _: None)
    both = torch.cat([stepwise, stylemend.mend(blurred, operator, 0.02)])[..., :384, :384]
    truth = picture[..., :384, :384].repeat(2, 1, 1, 1)
    lpips, decibels = map(stylemend.score(both, truth, ["lpips", "psnr"]).get, ["lpips", "psnr"])
    assert lpips[0] < 0.95 * lpips[1] and decibels[0] > decibels[1] - 0.1


def test_pixels_that_were_not_lost_stay_exact(tiny):
    problem = make_problem("inpainting-M", tiny)
    assert_matches(
        mend.restore(problem, 0) * (problem.mask == 1), problem.target * (problem.mask == 1)
    )


def test_a_result_that_is_held_to_its_jpeg_compresses_more_nearly_to_it(monkeypatch):
    damaged, closeness = stylemend.degrade(FACE, "deartifacting-M"), []
    for share in (0, mend.BOUNDED):
        monkeypatch.setattr(mend, "BOUNDED", share)
        again = stylemend.degrade(stylemend.restore(damaged, "mend"), "deartifacting-M")
        closeness.append(psnr(again.target, damaged.target))
    assert closeness[1] > closeness[0] + 1


@pytest.mark.parametrize("task", ["NP", "motion", "mixed"])
def test_an_image_does_not_depend_on_its_batch(tiny, task):
    together = mend.restore(make_problem(task, tiny, [3, 7]), steps=3)
    assert_matches(together[1], mend.restore(make_problem(task, tiny, [7]), steps=3)[0], 0.01)


def test_a_task_without_a_guide_can_be_timed(tiny):
    assert trial.seconds_for(Mend(), make_problem("random", tiny)) > 0


def test_the_example_of_any_size_and_shape():
    (example,) = (code for code in examples("python") if "stylemend.mend(" in code)
    with seeded_globals(0):
        exec(example, names := {"picture": FACE[..., 3:93, :126]})
    enlarged = F.interpolate(names["small"], scale_factor=2, mode="bicubic")
    assert psnr(names["restored"], names["picture"]) > psnr(enlarged, names["picture"]) + 1


def test_what_is_under_unknown_pixels_does_not_count():
    picture, known = FACE[..., :41, 30:97], Draws([0]).uniform(1, 41, 67) > 0.5
    with torch.inference_mode():
        black, white = (stylemend.mend(picture.where(known, v), known=known) for v in (0, 1))
    assert_matches(black, white)
    assert psnr(black, picture) > 28


@pytest.mark.parametrize("level", [0, 0.5, 1])
def test_a_flat_picture_stays_flat(level):
    assert (stylemend.mend(0 * GREY + level, noise=0.005) - level).abs().max() < 0.03


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"target": GREY[0]}, r"shape \(B, 3, h, w\)"),
        ({"target": GREY * 255}, r"in \[0, 1\]"),
        ({"target": GREY[..., :4]}, "needs 8 px"),
        ({"size": (9000, 9000)}, "64 megapixels"),
        ({"noise": 25}, "scale of"),
        ({"known": GREY}, r"\(1, 1, 16, 24\)"),
        ({"operator": lambda x: x[..., ::2]}, r"\(3, 16, 12\).*Set `size`"),
        ({"operator": torch.Tensor.detach}, "differentiable"),
        ({"network": TINY}, "no network"),
    ],
)
def test_a_mistake_gets_a_sentence(arguments, words):
    with pytest.raises(InputError, match=words):
        stylemend.mend(**{"target": GREY} | arguments)
