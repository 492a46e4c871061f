"""The paper's multi-resolution loss."""

from torch import Tensor
from torch.nn import functional as F

from stylemend.metrics.lpips import Lpips
from stylemend.tensors import Draws, area_resize

MAX_SCALES = 6
MIN_SIDE = 16
L1_WEIGHT = 0.1


def pyramid(x: Tensor) -> list[Tensor]:
    """The image and its halvings: at most six, and none below 16 px."""
    levels = [x]
    while len(levels) <= MAX_SCALES and levels[-1].shape[-1] > MIN_SIDE:
        levels.append(F.avg_pool2d(levels[-1], 2))
    return levels


class MultiScaleLoss:
    """LPIPS at each level of the pyramid but the last, plus 0.1 L1 at the last.

    `scales` is `all`, or for the ablations one LPIPS term, at `full` or `quarter` size.
    """

    def __init__(
        self, lpips: Lpips, target: Tensor, mask: Tensor | None, draws: Draws, scales: str = "all"
    ) -> None:
        self.lpips, self.draws = lpips, draws
        self.targets = pyramid(target)
        depth = len(self.targets) - 1
        quarter = 2 if depth >= 2 else 0
        self.levels = {"all": list(range(depth)), "full": [0], "quarter": [quarter]}[scales]
        self.holes = None if mask is None else pyramid(1 - area_resize(mask, target.shape[-1]))
        if mask is None:
            self.embedded = {level: lpips.embed(self.targets[level]) for level in self.levels}

    def __call__(self, degraded: Tensor) -> Tensor:
        """Each image's loss, (B,)."""
        images = pyramid(degraded)
        loss = L1_WEIGHT * (images[-1] - self.targets[-1]).abs().mean((1, 2, 3))
        for level in self.levels:
            loss = loss + self._perceptual(images[level], level)
        return loss

    def _perceptual(self, image: Tensor, level: int) -> Tensor:
        if self.holes is None:
            return self.lpips(image, self.embedded[level])
        # The same noise fills both images' holes, so that VGG does not fix on their black edges.
        filling = self.holes[level] * (self.draws.normal(*image.shape[1:]) + 0.5) / 2
        return self.lpips(image + filling, self.lpips.embed(self.targets[level] + filling))
