"""The network on a picture of any size and shape, in a bounded amount of memory."""

from itertools import product

import torch
from torch import Tensor
from torch.nn import functional as F

from stylemend.mender.clues import Clues
from stylemend.mender.network import Network

TILE = 768  # pixels a side, without the margins


@torch.no_grad()
def in_tiles(network: Network, clues: Clues, tile: int = TILE) -> Tensor:
    """Tiles overlap by all that the network can see, so the result is as if there were one."""
    height, width = clues.maps.shape[2:]
    restored = clues.maps.new_empty(len(clues.maps), 3, height, width)
    for top, left in product(range(0, height, tile), range(0, width, tile)):
        above, before = min(top, network.reach), min(left, network.reach)
        bottom, right = top + tile, left + tile
        rows = slice(top - above, bottom + network.reach)
        maps = clues.maps[..., rows, left - before : right + network.reach]
        down, across = (-side % network.stride for side in maps.shape[2:])
        part = network(Clues(F.pad(maps, (0, across, 0, down), "replicate"), clues.facts))
        kept = restored[..., top:bottom, left:right]
        kept.copy_(part[..., above:, before:][..., : kept.shape[2], : kept.shape[3]])
    return restored
