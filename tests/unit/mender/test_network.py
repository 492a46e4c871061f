import json

import pytest
import torch
from helpers import TINY
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file
from torch.nn import functional as F

from stylemend.errors import InputError
from stylemend.mender.clues import FACTS, Clues
from stylemend.mender.file import KEY, description, encoded, load_network
from stylemend.mender.network import Network
from stylemend.mender.tiles import in_tiles
from stylemend.tensors import Draws, seeded_globals
from stylemend.weights.register import DRAFTER, MEND_NETWORK


def random_network(widths):
    with seeded_globals(0):
        network = Network(widths)
        for weight in network.levels.parameters():  # so that far pixels count
            torch.nn.init.kaiming_normal_(weight if weight.ndim > 1 else weight[None])
    return network.requires_grad_(False)


def random_clues(height, width):
    return Clues(Draws([0]).uniform(11, height, width), Draws([1]).normal(FACTS))


@settings(max_examples=8)
@given(st.integers(1, 200), st.integers(1, 200), st.integers(1, 4))
def test_tiles_give_the_result_of_one_pass(height, width, levels):
    network, clues = random_network([4] * levels), random_clues(height, width)
    padded = F.pad(clues.maps, (0, -width % 8, 0, -height % 8), "replicate")
    whole = network(clues._replace(maps=padded))[..., :height, :width]
    assert (in_tiles(network, clues, tile=48) - whole).abs().max() < 1e-5 * whole.abs().max()


def test_no_tile_is_larger_than_its_margins_make_it():
    network, sides = random_network([2]), []
    network.register_forward_pre_hook(lambda _, given: sides.extend(given[0].maps.shape[2:]))
    in_tiles(network, random_clues(300, 200), tile=32)
    assert max(sides) == 32 + 2 * network.reach


def test_a_file_gives_back_the_network_and_its_history(tmp_path):
    network, clues = random_network([4, 8]), random_clues(16, 16)
    (path := tmp_path / "mine.safetensors").write_bytes(encoded(network, [{"lessons": 3}]))
    assert description(path)["history"] == [{"lessons": 3}]
    assert (load_network(path)(clues) - network(clues)).norm() < 0.01 * network(clues).norm()


def test_a_file_that_is_not_ours_gets_a_sentence(tmp_path):
    (tmp_path / "cut").write_bytes(MEND_NETWORK.read_bytes()[:100_000])
    save_file(weights := load_file(MEND_NETWORK), tmp_path / "theirs")
    save_file(weights, tmp_path / "later", {KEY: json.dumps({"format": 2})})
    for path, words in (
        (tmp_path / "cut", "damaged"),
        (tmp_path / "theirs", "no network that `train` has made"),
        (TINY, "no network that `train` has made"),
        (tmp_path / "later", "newer stylemend"),
        (tmp_path / "absent", "no file"),
    ):
        with pytest.raises(InputError, match=words):
            load_network(path)


@pytest.mark.parametrize("file", [MEND_NETWORK, DRAFTER], ids=lambda file: file.stem)
def test_the_shipped_networks_are_small_and_say_how_they_were_made(file):
    assert sum(each.stat().st_size for each in file.parent.glob("*.safetensors")) <= 10_000_000
    history = description(file)["history"]
    assert history[0]["start_from"] is None
    for stretch in history:
        assert stretch["prior"] == "mobilestylegan" and "non-commercial" in stretch["prior_licence"]
        assert stretch["seconds"] > 0 and stretch["lessons"] > 0
