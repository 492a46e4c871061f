"""The three latent spaces. Each starts from copies of the one before."""

import torch
from torch import Tensor

from stylemend.priors import Prior

SPACES = ("W", "W+", "W++")


def extend(latent: Tensor, space: str, prior: Prior) -> Tensor:
    """A new variable in `space` that draws the same image as `latent`, from the space before."""
    latent = latent.detach()
    if space == "W":  # one vector, (B, D)
        extended = latent.clone()
    elif space == "W+":  # one for each layer, (B, L, D)
        extended = latent[:, None].repeat(1, len(prior.rows), 1)
    else:  # one for each filter of each layer, (B, sum(rows), D)
        extended = latent.repeat_interleave(torch.tensor(prior.rows, device=latent.device), dim=1)
    return extended.requires_grad_()
