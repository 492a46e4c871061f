import os
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import DATA, TINY

from stylemend.restoration.models import Models
from stylemend.weights import register


def pytest_configure():
    from hypothesis import settings

    settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None)
    settings.load_profile("quick")


@pytest.fixture(scope="session")
def weights():
    """The user's weights folder, with the files that can be downloaded anywhere."""
    folder = register.weights_folder()
    for name in ("mobilestylegan", "vgg16", "inception-torchvision", "landmarks"):
        register.fetch(name, folder)
    return folder


@pytest.fixture(scope="session")
def reference():
    """Values from the authors' code and NVIDIA's."""
    return {name: torch.from_numpy(v) for name, v in np.load(DATA / "method.npz").items()}


@pytest.fixture(scope="session")
def tiny(weights):
    """The 64 px generator with random weights, and the real LPIPS."""
    return Models(str(TINY), 64, weights, torch.device("cpu"))


@pytest.fixture(scope="session")
def outside_data():
    folder = os.environ.get("STYLEMEND_TEST_DATA")
    if not folder:
        pytest.skip("needs other people's photos or NIQE parameters: set STYLEMEND_TEST_DATA")
    return Path(folder).absolute()


@pytest.fixture(scope="session")
def diffusion_network(tmp_path_factory):
    """A tiny random U-Net, saved like google/ddpm-celebahq-256."""
    from diffusers import UNet2DModel

    folder, blocks = tmp_path_factory.mktemp("ddpm"), ("DownBlock2D",) * 3
    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = UNet2DModel(
            sample_size=64,
            block_out_channels=(8, 8, 8),
            layers_per_block=1,
            norm_num_groups=4,
            down_block_types=blocks,
            up_block_types=("UpBlock2D",) * 3,
        )
    network.save_pretrained(folder, safe_serialization=False)
    # The real file is from diffusers 0.0.4, which had other names for attention's weights.
    old = {"to_q": "query", "to_k": "key", "to_v": "value", "to_out.0": "proj_attn"}
    renamed = {
        re.sub("|".join(old), lambda m: old[m[0]], k): v for k, v in network.state_dict().items()
    }
    torch.save(renamed, folder / "diffusion_pytorch_model.bin")
    return folder
