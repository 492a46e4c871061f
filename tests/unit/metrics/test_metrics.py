import numpy as np
import pytest
import scipy.linalg
import torch
from hypothesis import given
from hypothesis import strategies as st

from stylemend.dataset.sources import sample_path
from stylemend.images import read_image
from stylemend.metrics.case import Case, Judges, Unscorable
from stylemend.metrics.niqe import niqe
from stylemend.metrics.patch_fid import Gaussian, load_inception
from stylemend.metrics.pixels import decibels
from stylemend.weights.register import REGISTER

CPU = torch.device("cpu")


@given(st.integers(9, 200), st.integers(1, 50), st.integers(0, 99))
def test_the_distance_is_frechets(samples, batch, seed):
    rng = np.random.default_rng(seed)
    a, b = (rng.normal(size=(samples, 6)) @ rng.normal(size=(6, 6)) + shift for shift in (0, 3))
    cov_a, cov_b = np.cov(a.T), np.cov(b.T)
    spread = np.trace(cov_a + cov_b - 2 * scipy.linalg.sqrtm(cov_a @ cov_b).real)
    fitted = [Gaussian.fit(torch.from_numpy(x).split(batch)) for x in (a, b)]
    expected = np.square(a.mean(0) - b.mean(0)).sum() + spread
    assert fitted[0].distance(fitted[1]) == pytest.approx(expected, rel=1e-5)


def test_fewer_crops_than_features_still_give_a_real_number():
    crops = torch.randn(5, 2048, generator=torch.Generator().manual_seed(0)).double()
    assert Gaussian.fit([crops]).distance(Gaussian.fit([crops + 0.5])) == pytest.approx(2048 / 4)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_papers_inception_loads_from_its_real_format(tmp_path, monkeypatch):
    from pyiqa.archs import inception

    with monkeypatch.context() as patch:
        patch.setattr(inception, "load_pretrained_network", lambda *_: None)
        state = inception.fid_inception_v3().state_dict()
    # Without this, random layers would lose the image long before the last one.
    state = {k: v * 2.4 if k.endswith("conv.weight") else v for k, v in state.items()}
    torch.save(
        state, tmp_path / REGISTER["inception-fid"].file, _use_new_zipfile_serialization=False
    )
    images = torch.rand(2, 3, 299, 299, generator=torch.Generator().manual_seed(0))
    monkeypatch.setattr(
        inception, "FID_WEIGHTS_URL", str(tmp_path / REGISTER["inception-fid"].file)
    )
    expected = inception.InceptionV3().eval()(images, True, True)[0].flatten(1)
    features = load_inception("fid", tmp_path, CPU)(2 * images - 1)
    assert features.shape == (2, 2048) and not torch.allclose(*features, rtol=1e-3)
    torch.testing.assert_close(features, expected, rtol=1e-3, atol=1e-4)


def test_psnr():
    black = np.zeros((4, 4, 3), np.uint8)
    assert decibels(black, black + 51) == pytest.approx(20 * np.log10(5))


def test_niqe_and_where_it_has_no_value(outside_data):
    case = Case(None, None, Judges(outside_data / "reference", CPU))
    astronaut = read_image(sample_path("astronaut.png"))
    assert niqe(case, astronaut) == pytest.approx(3.0624, abs=1e-3)
    for image, reason in ((astronaut[:191], "192 px"), (np.full_like(astronaut, 7), "flat")):
        with pytest.raises(Unscorable, match=reason):
            niqe(case, image)
