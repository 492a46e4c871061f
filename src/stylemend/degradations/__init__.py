"""True degradations and their differentiable models."""

from stylemend.degradations.base import Degradation
from stylemend.degradations.composition import Composition

__all__ = ["Composition", "Degradation"]
