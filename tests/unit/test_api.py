import random
import re
from typing import TYPE_CHECKING

import numpy as np
import pytest
import torch
from helpers import ROOT, TINY, portrait

import stylemend
from stylemend.degradations import Degradation
from stylemend.errors import InputError
from stylemend.images import encode
from stylemend.tensors import seeded_globals, to_batch

if TYPE_CHECKING:
    from stylemend.restoration.problem import Problem

IMAGES = to_batch([portrait(64, 0), portrait(64, 7)])


@pytest.fixture(scope="module")
def damaged():
    return stylemend.degrade(IMAGES, "motion")


def test_the_readmes_five_lines(weights, tmp_path, monkeypatch, capsys):
    (example,) = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "README.md").read_text())
    assert len(example.split("\n\n")[-1].splitlines()) <= 5
    monkeypatch.chdir(tmp_path)
    (tmp_path / "face.png").write_bytes(encode(portrait(128)))
    exec(example, names := {})
    before = stylemend.score(names["damaged"].target, names["images"], "psnr")["psnr"]
    assert names["scores"]["psnr"] > before + 2 and "lpips" in capsys.readouterr().out


def test_the_seed_alone_decides_the_damage(damaged):
    assert torch.equal(stylemend.degrade(IMAGES, "motion").target, damaged.target)
    assert not torch.equal(stylemend.degrade(IMAGES, "motion", seed=1).target, damaged.target)


@pytest.mark.parametrize("task", ["sr4", "blur", "motion", "box", "random", "grey", "mixed"])
def test_our_methods_descend_on_every_standard_task(weights, task):
    damaged = stylemend.degrade(IMAGES[:1], task)
    with torch.no_grad():  # as a caller's evaluation loop would have it
        plus = stylemend.restore(damaged, "robust-plus", prior=TINY, steps=3)
        paper = stylemend.restore(damaged, "robust", prior=TINY, steps=1)
    scores = [stylemend.score(x, IMAGES[:1], "psnr")["psnr"] for x in (plus, paper)]
    assert scores[0] > scores[1] > 0


def test_a_method_may_be_annotated_with_names_that_only_a_type_checker_imports(damaged):
    def dimmed(problem: Problem, share: float) -> torch.Tensor:
        return problem.target * share

    assert not stylemend.restore(damaged, dimmed, share=0).any()


def test_a_chain_and_a_degradation_of_ones_own():
    chain = [{"operator": "resize", "factor": 2}, {"operator": "jpeg", "quality": 90}]
    assert stylemend.degrade(IMAGES, chain).target.shape == (2, 3, 32, 32)

    class Dim(Degradation):
        def draw(self, resolution, rng):
            return {"gains": np.array([1, 0.5, 0])}

        def model(self, x, drawn, draws):
            return x * drawn["gains"][:, :, None, None]

    expected = IMAGES * torch.tensor([1, 0.5, 0])[:, None, None]
    assert (stylemend.degrade(IMAGES, Dim()).target - expected).abs().max() < 0.51 / 255


def test_a_method_gets_seeded_global_generators_and_the_caller_keeps_theirs(damaged):
    def sampler(problem):
        return torch.rand_like(problem.target) * np.random.rand() * random.random()

    def next_values():
        return torch.rand(1).item(), np.random.rand(), random.random()

    with seeded_globals(5):
        undisturbed = next_values()
    with seeded_globals(5):
        first = stylemend.restore(damaged, sampler)
        assert next_values() == undisturbed
    assert torch.equal(stylemend.restore(damaged, sampler), first)
    assert not torch.equal(stylemend.restore(damaged, sampler, seed=1), first)


def test_a_method_that_is_a_class_is_made_once(damaged):
    made = []

    class Scaled:
        def __init__(self, gain):
            made.append(gain)

        def __call__(self, problem):
            return problem.target * made[0]

    assert torch.equal(stylemend.restore(damaged, Scaled, gain=1, batch_size=1), damaged.target)
    assert made == [1]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (
            lambda d: stylemend.degrade(IMAGES[0], "blur"),
            r"shape \(B, 3, S, S\).*not \(3, 64, 64\)",
        ),
        (lambda d: stylemend.degrade(IMAGES[..., :32], "blur"), r"not \(2, 3, 64, 32\)"),
        (lambda d: stylemend.degrade(IMAGES.numpy(), "blur"), "torch tensor, not a ndarray"),
        (lambda d: stylemend.degrade(IMAGES.byte(), "blur"), "Divide by 255"),
        (lambda d: stylemend.degrade(IMAGES * 2 - 1, "blur"), r"in \[0, 1\], and runs from -"),
        (lambda d: stylemend.degrade(IMAGES * torch.nan, "blur"), "runs from nan"),
        (lambda d: stylemend.degrade(IMAGES, "blurr"), "Did you mean 'blur'"),
        (lambda d: stylemend.degrade(IMAGES, "upsampling-M"), "needs resolution 128"),
        (
            lambda d: stylemend.degrade(IMAGES, [{"operator": "jpeg"}]),
            "'task.0.quality': it is missing",
        ),
        (lambda d: stylemend.degrade(IMAGES, "blur", names="aa"), "2 different names"),
        (lambda d: stylemend.restore(d.target, "robust"), "what `degrade` gives"),
        (lambda d: stylemend.restore(d, "robustplus"), "The methods are robust, robust-plus"),
        (lambda d: stylemend.restore(d, "robust", step=1), "Setting 'step'.*Did you mean 'steps'"),
        (lambda d: stylemend.restore(d, "robust", steps=0), "Setting 'steps'"),
        (lambda d: stylemend.restore(d, "ddrm"), "ddrm cannot do the task motion"),
        (lambda d: stylemend.restore(d, lambda p: p.target, gain=2), "unexpected.*'gain'"),
        (lambda d: stylemend.restore(d, lambda p: p.target.numpy()), "This gave a ndarray"),
        (lambda d: stylemend.restore(d, lambda p: p.target / 0), "0 was not restored"),
        (lambda d: stylemend.score(IMAGES[:1], IMAGES), "same shape"),
        (lambda d: stylemend.score(IMAGES, IMAGES, ["snr"]), "no metric 'snr'.*psnr"),
        (lambda d: stylemend.score(IMAGES, IMAGES, ["fidelity"]), "pass `damaged`"),
        (lambda d: stylemend.score(IMAGES, IMAGES, ["l1"], d), "tasks with a mask"),
        (lambda d: stylemend.score(IMAGES, IMAGES, ["pyiqa:sim"]), "Did you mean 'ssim'"),
    ],
)
def test_a_mistake_gets_a_sentence(damaged, call, words):
    with pytest.raises(InputError, match=words):
        call(damaged)


def test_a_method_keeps_settings_named_like_ours_and_may_run_in_inference_mode():
    @torch.inference_mode()
    def own(problem, weights=0):
        return problem.adjoint(problem.target) * weights

    with torch.inference_mode():
        damaged = stylemend.degrade(IMAGES, [{"operator": "gaussian-blur", "sigma": 0.1}])
    assert torch.equal(stylemend.restore(damaged, own, weights=1), IMAGES)


def test_two_metrics_each_get_the_module_beside_them(tmp_path):
    own = {}
    for number, name in enumerate(("first", "second")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "namesake.py").write_text(f"VALUE = {number}")
        (tmp_path / name / "m.py").write_text("import namesake\nf = lambda a, b: namesake.VALUE")
        own[name] = {"entry": f"{tmp_path / name}/m.py:f", "higher_is_better": True}
    scores = stylemend.score(IMAGES, IMAGES, list(own), custom_metrics=own)
    assert [values.tolist() for values in scores.values()] == [[0, 0], [1, 1]]
