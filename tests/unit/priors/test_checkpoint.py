import os
import pickle
import sys

import pytest
import random_weights
import torch
from helpers import TINY

from stylemend import load_prior
from stylemend.errors import InputError
from stylemend.weights import pickles


class Call:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


@pytest.fixture
def path(tmp_path):
    return tmp_path / "prior.pkl"


def test_functions_that_a_checkpoint_names_are_not_called(path, tmp_path):
    marker = Call(os.mkdir, str(tmp_path / "called"))
    generator = random_weights.stylegan2(16)
    generator["mapping"]["extra"] = [{"deep": marker}]
    random_weights.write_checkpoint(path, {"D": marker, "set": {1}, "G_ema": generator})
    assert load_prior(path).resolution == 16
    assert not (tmp_path / "called").exists()


def test_a_function_inside_a_tensor_is_not_called(path, tmp_path):
    nested = pickle.dumps(Call(os.mkdir, str(tmp_path / "called")), protocol=2)
    path.write_bytes(pickle.dumps({"G_ema": Call(torch.storage._load_from_bytes, nested)}))
    with pytest.raises(InputError, match="unsafe"):
        load_prior(path)
    assert not (tmp_path / "called").exists()


def test_modules_that_a_checkpoint_names_are_not_imported(path):
    path.write_bytes(b"cthis\ns\n.")
    with pytest.raises(InputError, match="no generator"):
        load_prior(path)
    assert "this" not in sys.modules


def test_a_checkpoint_cannot_change_the_reader(path):
    path.write_bytes(b"ctorch._utils\n_rebuild_tensor_v2\n(N}Vmark\nI1\nstb.")
    with pytest.raises(InputError):
        load_prior(path)
    assert not hasattr(pickles._tensor, "mark")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda g: (g, g, g), "TensorFlow-era"),
        (lambda g: {"G": g}, "no generator under G_ema"),
        (lambda g: g.update(c_dim=10), "conditional"),
        (lambda g: g.update(img_channels=1), "not RGB"),
        (lambda g: g["synthesis"].update(input=random_weights.Module()), "StyleGAN3"),
        (lambda g: g["synthesis"]["b4"].update(architecture="resnet"), "skip architecture"),
    ],
)
def test_other_checkpoints_are_refused_by_name(path, change, message):
    generator = random_weights.stylegan2(4)
    random_weights.write_checkpoint(path, change(generator) or {"G_ema": generator})
    with pytest.raises(InputError, match=f"{message}.*Supported: unconditional RGB StyleGAN2"):
        load_prior(path)


@pytest.mark.parametrize("length", [0, 100, 400_000])
def test_a_truncated_checkpoint_is_refused(path, length):
    path.write_bytes(TINY.read_bytes()[:length])
    with pytest.raises(InputError, match="truncated"):
        load_prior(path)
