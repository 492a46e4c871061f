"""The loss of colour."""

from dataclasses import dataclass

from torch import Tensor

from stylemend.degradations.base import Degradation, Parameters
from stylemend.degradations.jpeg import RGB_TO_YCBCR
from stylemend.degradations.transforms import mix_channels
from stylemend.tensors import Draws

BRIGHTNESS = RGB_TO_YCBCR[0]


@dataclass(frozen=True)
class Grey(Degradation):
    """Brightness as BT.601 weighs it, in all three channels."""

    def model(self, x: Tensor, drawn: Parameters, draws: Draws) -> Tensor:
        return mix_channels(x, (BRIGHTNESS,) * 3)
