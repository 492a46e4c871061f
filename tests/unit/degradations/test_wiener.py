import numpy as np
import pytest
import scipy.fft
import torch
from helpers import portrait
from hypothesis import given
from hypothesis import strategies as st

from stylemend.degradations import Degradation, wiener
from stylemend.degradations.base import collate
from stylemend.degradations.blur import GaussianBlur, MotionBlur
from stylemend.degradations.composition import Composition
from stylemend.degradations.downsampling import Resize
from stylemend.degradations.evidence import Evidence
from stylemend.degradations.jpeg import Jpeg
from stylemend.degradations.noise import GaussianNoise
from stylemend.degradations.transforms import SMALL, dct, inverse_dct
from stylemend.degradations.wiener import BRIGHTNESS, Wiener
from stylemend.tensors import to_batch

NOISE = GaussianNoise(0.03)


class Mosaic(Degradation):
    def model(self, x, drawn, draws):
        return x * (
            torch.arange(x[0, 0].numel()).view(x.shape[2:]) % 3 == torch.arange(3)[:, None, None]
        )


def surveyed(picture, *stages):
    chain, rng = Composition(stages), np.random.default_rng(0)
    drawn = chain.draw(len(picture), rng)
    seen = Evidence.exact(to_batch([chain.apply(picture, drawn, rng)]))
    return Wiener(chain, collate([drawn], "cpu"), picture.shape[:2], torch.device("cpu")), seen


SIDES = st.integers(1, 13) | st.integers(SMALL - 1, SMALL + 4)


@given(SIDES, SIDES)
def test_the_dct_is_scipys_and_has_an_inverse(height, width):
    x = torch.randn(2, height, width, generator=torch.Generator().manual_seed(0))
    expected = torch.from_numpy(scipy.fft.dctn(x.numpy(), axes=(1, 2), norm="ortho"))
    torch.testing.assert_close(dct(x), expected)
    torch.testing.assert_close(inverse_dct(expected), x)


@pytest.mark.parametrize("in_the_target", [300, 0])
@pytest.mark.parametrize("stage", [GaussianBlur(1.2), MotionBlur(7), Resize(2)], ids=repr)
def test_it_solves_the_equation_in_its_docstring(stage, in_the_target, monkeypatch):
    """Against dense matrices, on a picture that is not square."""
    monkeypatch.setattr(wiener, "TOLERANCE", 1e-6)
    monkeypatch.setattr(wiener, "QUICK_ITERATIONS", in_the_target)
    monkeypatch.setattr(wiener, "ITERATIONS", 300 - in_the_target)
    filter, seen = surveyed(portrait(16)[:12], stage, NOISE)
    units = torch.eye(filter.grey.numel()).view(-1, 1, 3, 12, 16)
    pictures = torch.cat([wiener._picture(unit) for unit in units])
    a = (
        torch.cat([wiener._spectrum(filter.sloped(x[None])) for x in pictures])
        .flatten(1)
        .T.double()
    )
    c, noise = filter.power.flatten().double(), filter.noise.expand_as(seen.image).flatten()
    error = wiener._spectrum(seen.image - filter.expected(filter.grey)).flatten().double()
    change = c * (a.T @ torch.linalg.solve(a * c @ a.T + noise.diag(), error))
    (found,) = filter.estimates(seen, filter.grey, [1])
    expected = 0.5 + wiener._picture(change.float().view(1, 3, 12, 16))
    torch.testing.assert_close(found, expected, rtol=0, atol=2e-3)


def test_it_measures_the_noise_and_tells_rounding_from_chance():
    noisy, compressed = (surveyed(portrait(), stage)[0] for stage in (NOISE, Jpeg(10)))
    assert noisy.noise.sqrt().flatten().tolist() == pytest.approx([0.03] * 3, rel=0.1)
    assert noisy.repeatable_share < 0.1 < 0.9 < compressed.repeatable_share


def test_clarity_falls_where_a_blur_takes_the_signal():
    bands = [(BRIGHTNESS, 0.03), (BRIGHTNESS, 0.25)]
    sharp = surveyed(portrait(), NOISE)[0].clarity(bands)
    blurred = surveyed(portrait(), GaussianBlur(2), NOISE)[0].clarity(bands)
    assert blurred[0] == pytest.approx(sharp[0].item(), abs=0.5) and blurred[1] < 0 < sharp[1]


def test_a_mosaic_is_solved_among_pictures(monkeypatch):
    truth, (filter, seen) = to_batch([portrait()]), surveyed(portrait(), Mosaic())
    (solved,) = filter.estimates(seen, filter.grey, [1])
    monkeypatch.setattr(wiener, "ITERATIONS", 0)
    (unsolved,) = filter.estimates(seen, filter.grey, [1])
    assert (solved - truth).abs().mean() < (unsolved - truth).abs().mean() / 2
