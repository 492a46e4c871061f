"""SSIM, identity, whole-image FID and pyiqa's metrics, through `stylemend.score`."""

import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import scipy
import torch
from helpers import jpeg, portrait
from hypothesis import given
from hypothesis import strategies as st
from skimage.metrics import structural_similarity
from torch.nn import functional as F

import stylemend
from stylemend.errors import InputError
from stylemend.faces.align import align, face_quad
from stylemend.faces.detect import load_detector
from stylemend.images import read_image, resize
from stylemend.metrics import from_pyiqa, patch_fid
from stylemend.tensors import to_batch
from stylemend.weights.register import REGISTER


@given(st.integers(16, 70), st.integers(1, 95))
def test_ssim_is_scikit_images(side, quality):
    truth, other = portrait(side), jpeg(portrait(side), quality)
    wang = {"gaussian_weights": True, "use_sample_covariance": False}
    expected = structural_similarity(truth, other, channel_axis=2, **wang)
    scores = stylemend.score(to_batch([other]), to_batch([truth]), "ssim")
    assert scores["ssim"].item() == pytest.approx(expected, abs=1e-9)


@pytest.fixture(scope="module")
def recogniser(weights, tmp_path_factory):
    """A weights folder with dlib's model, from the copy in a package that only the tests use."""
    folder, package = tmp_path_factory.mktemp("dlib"), find_spec("face_recognition_models")
    for name, source in (
        ("landmarks", weights),
        ("face-recognition", Path(package.origin).with_name("models")),
    ):
        (folder / REGISTER[name].file).symlink_to(source / REGISTER[name].file)
    return folder


def test_identity_tells_a_persons_smile_from_other_people(recogniser, outside_data):
    detector = load_detector("dlib", recogniser)

    def face(path):
        photo = resize(read_image(path), 512)
        return resize(align(photo, face_quad(detector.find(photo)[0])), 256)

    files = sorted((outside_data / "photos/london-smiling").glob("*.jpg"))
    smiling = to_batch([face(file) for file in files])
    neutral = to_batch(
        [face(next(outside_data.glob(f"photos/london/{f.name[:3]}_*"))) for f in files]
    )
    both = torch.cat([smiling, smiling.roll(1, 0)]), neutral.repeat(2, 1, 1, 1)
    same, others = stylemend.score(*both, "identity", weights=recogniser)["identity"].chunk(2)
    assert len(same) == 6 and same.max() < min(0.6, others.min()) and others.mean() > 0.6


def test_identity_scores_a_ruined_result_and_skips_a_truth_with_no_face(recogniser):
    face, blank = portrait(128), np.zeros((128, 128, 3), np.uint8)
    pairs = to_batch([face, blank, face]), to_batch([face, face, blank])
    same, ruined, faceless = stylemend.score(*pairs, "identity", weights=recogniser)["identity"]
    assert same == 0 and ruined > 0.6 and faceless.isnan()


def test_fid_is_the_usual_formula_on_whole_images(monkeypatch, weights):
    def network(x):
        assert x.shape[1:] == (3, 299, 299)
        return F.adaptive_avg_pool2d(x, (1, 2)).flatten(1)

    monkeypatch.setattr(patch_fid, "load_inception", lambda *_: network)
    sets = [to_batch([portrait(32, n) for n in range(i, 30, 2)]) for i in (0, 1)]
    sets[0] = (sets[0] * 200).round() / 255
    a, b = (network(F.interpolate(x * 2 - 1, 299, mode="bilinear")).double().numpy() for x in sets)
    first, second = np.cov(a.T), np.cov(b.T)
    expected = np.square(a.mean(0) - b.mean(0)).sum()
    expected += np.trace(first + second - 2 * scipy.linalg.sqrtm(first @ second).real)
    assert stylemend.score(*sets, "fid")["fid"].item() == pytest.approx(expected, rel=1e-4)


def test_pyiqas_metrics_score_and_keep_their_weights_with_ours(tmp_path, monkeypatch, outside_data):
    from pyiqa.utils import download_util

    def unreachable(*_, **__):
        raise OSError("no route")

    pair = to_batch([jpeg(portrait(256), 20)]), to_batch([portrait(256)])
    scores = stylemend.score(*pair, ["psnr", "pyiqa:psnr"], weights=tmp_path)
    assert scores["pyiqa:psnr"].item() == pytest.approx(scores["psnr"].item(), abs=1e-3)

    monkeypatch.setattr(download_util, "download_url_to_file", unreachable)
    with pytest.raises(InputError, match=r"no route.*`weights` stage"):
        from_pyiqa.fetch("niqe", tmp_path)
    parameters = outside_data / "reference" / "niqe_modelparameters.mat"
    monkeypatch.setattr(
        download_util, "download_url_to_file", lambda _, to, **__: shutil.copy(parameters, to)
    )
    assert from_pyiqa.fetch("niqe", tmp_path) == [tmp_path / "pyiqa/niqe" / parameters.name]
    monkeypatch.setattr(download_util, "download_url_to_file", unreachable)
    shutil.copy(parameters, tmp_path)
    scores = stylemend.score(*pair, ["niqe", "pyiqa:niqe"], weights=tmp_path)
    assert scores["pyiqa:niqe"].item() == pytest.approx(scores["niqe"].item())
