"""Each method, described once. Reading this does not import torch.

A method's fields are its settings, and its function takes them as keywords. Their defaults are
the paper's. The config, the plan and the report learn all that they know of a method from here.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from stylemend.degradations.operators import OPERATORS
from stylemend.degradations.tasks import Task
from stylemend.limits import Count, Limits, NotNegative, Positive, Share


@dataclass(frozen=True)
class Method:
    name: ClassVar[str]
    swept: ClassVar[tuple[str, ...]] = ()  # the settings that its `grid` gives values for
    published: ClassVar[tuple[str, ...]] = ()  # the settings that published scores depend on
    last_phase: ClassVar[str] = ""  # the paper's name for the phase that is saved as `final`
    caveat: ClassVar[str] = ""  # for the report
    pictures: ClassVar[int] = 1  # that it saves of each image
    precision: ClassVar[str] = ""  # if it has its own, whatever the config asks for
    cost_follows_the_task: ClassVar[bool] = False  # and not just the target's size and its mask

    def entry(self) -> str:
        """Its function."""
        return f"stylemend.restoration.{self.name.replace('-', '_')}:restore"

    def keywords(self) -> dict[str, Any]:
        return dict(vars(self))

    def grid_point(self) -> dict[str, Any]:
        """The settings that differ over its grid."""
        return {name: getattr(self, name) for name in self.swept}

    def weights(self) -> tuple[str, ...]:
        return ("prior", "vgg16")

    def revision_on(self, task: Task, resolution: int) -> int:
        """It rises when the results change on some tasks alone, so that only those are redone."""
        return 1

    def can_do(self, task: Task) -> bool:
        return True

    def total_steps(self) -> int:
        """For each image, to estimate a job's length. 0 is unknown."""
        return getattr(self, "steps", 0)

    def shortened(self, steps: int) -> "Method":
        """With about so many steps in each phase, for `estimate` to time."""
        changes: Any = {"steps": min(steps, self.total_steps())} if self.total_steps() else {}
        return replace(self, **changes)

    def given_memos(self) -> "Method":
        """One that costs what this one does once another point of its grid has run."""
        return self

    def smallest_fair_target(self) -> int:
        """The side under which the method loses a part of itself that its rivals keep."""
        return 0


@dataclass(frozen=True)
class Robust(Method):
    name, published, last_phase = "robust", ("steps", "rates"), "W++"
    pictures = 3

    steps: Count = 150
    rates: tuple[Positive, Positive, Positive] = (0.08, 0.02, 0.005)
    momentum: Annotated[float, Limits(ge=0, lt=1)] = 0.0
    scales: Literal["all", "full", "quarter"] = "all"

    def total_steps(self) -> int:
        return self.steps * len(self.rates)

    def shortened(self, steps: int) -> Method:
        return replace(self, steps=min(steps, self.steps))

    def smallest_fair_target(self) -> int:
        return 32 if self.scales == "all" else 0  # at 16 px its loss has only the L1 term


@dataclass(frozen=True)
class RobustPlus(Method):
    name, pictures = "robust-plus", 2
    scant_side: ClassVar[int] = 32  # a noisy target of up to this side is fitted less freely

    steps: Count = 90
    hurry: bool | None = None  # takes longer steps. None does so in a run of under 60

    def keywords(self) -> dict[str, Any]:
        hurries = self.steps < 60 if self.hurry is None else self.hurry
        return {"steps": self.steps, "hurry": True} if hurries else {"steps": self.steps}

    def revision_on(self, task: Task, resolution: int) -> int:
        """The second has the general `undo`, and no offsets for a scant target."""
        spoils = {"photon-noise", "gaussian-noise", "jpeg"} & {s.operator for s in task.stages}
        is_scant = spoils and resolution // task.shrinks_by <= self.scant_side
        return 2 if is_scant or not task.is_built_in else 1

    def shortened(self, steps: int) -> Method:
        return replace(self, steps=min(4 * steps, self.steps))


@dataclass(frozen=True)
class Mend(Method):
    name, cost_follows_the_task = "mend", True
    caveat = (
        "mend is a trained network. It has learnt from a generator's samples, which are "
        "MobileStyleGAN's unless `mend.network` is set, and with LPIPS in its loss, which favours "
        "it on that score."
    )

    steps: Annotated[int, Limits(ge=0)] = 36  # of the fit that guides it where much is lost
    network: Path | None = None
    drafter: Path | None = None

    def weights(self) -> tuple[str, ...]:
        return ("mend-network", *(("mend-drafter", *super().weights()) if self.steps else ()))

    def shortened(self, steps: int) -> Method:
        return replace(self, steps=min(4 * steps, self.steps))


@dataclass(frozen=True)
class Pulse(Method):
    name, swept, published = "pulse", ("geodesic",), ("steps", "rate")

    steps: Count = 250
    rate: Positive = 0.8
    geodesic: NotNegative = 0.05
    tolerance: NotNegative = 0.002
    noise: Literal["optimised", "stored"] = "optimised"

    def weights(self) -> tuple[str, ...]:
        return ("prior",)


@dataclass(frozen=True)
class Lbrgm(Method):
    name, swept, published = "lbrgm", ("lambda_map", "lambda_lat"), ("steps", "rate", "candidates")

    steps: Count = 500
    rate: Positive = 0.05
    lambda_map: NotNegative = 30.0
    lambda_lat: NotNegative = 0.4
    candidates: Count = 200
    truncation: Share = 0.8

    def total_steps(self) -> int:
        return self.steps + self.candidates

    def given_memos(self) -> Method:
        return replace(self, candidates=1)

    def shortened(self, steps: int) -> Method:
        share = min(1, 2 * steps / self.steps)
        few = {key: max(1, round(share * getattr(self, key))) for key in ("steps", "candidates")}
        return replace(self, **few)


@dataclass(frozen=True)
class Ddrm(Method):
    name, precision = "ddrm", "float32"
    caveat = "ddrm works at its network's own size (256 px by default) and is resized."

    steps: Annotated[int, Limits(ge=1, le=1000)] = 20
    eta: Share = 0.85
    eta_b: Share = 1.0
    network: Path | None = None

    def weights(self) -> tuple[str, ...]:
        return ("ddrm-network",) if self.network else ("ddpm", "ddpm-config")

    def can_do(self, task: Task) -> bool:
        first, *rest = (stage.operator for stage in task.stages)
        then_noise = rest == ["gaussian-noise"] and first != "gaussian-noise"
        return first in OPERATORS and OPERATORS[first].has_svd and (not rest or then_noise)


BUILT_IN = {method.name: method for method in (Robust, RobustPlus, Mend, Pulse, Lbrgm, Ddrm)}
# A user's own method replaces a built-in one of any other name, since theirs may be the older.
RESERVED = ("input", "robust", "robust-plus", "pulse", "lbrgm", "ddrm")


@dataclass(frozen=True)
class Custom(Method):
    """A user's own function."""

    function: Any  # an entry point; from Python, the function or class itself
    settings: Mapping[str, Any] = field(default_factory=dict)
    varied: tuple[str, ...] = ()  # the settings in its grid
    uses_our_networks: bool = True

    def entry(self) -> str:
        return self.function

    def keywords(self) -> dict[str, Any]:
        return dict(self.settings)

    def grid_point(self) -> dict[str, Any]:
        return {name: self.settings[name] for name in self.varied}

    def weights(self) -> tuple[str, ...]:
        return super().weights() if self.uses_our_networks else ()


@dataclass(frozen=True)
class Predictions(Method):
    """Pictures that were made elsewhere."""

    folder: Path

    def weights(self) -> tuple[str, ...]:
        return ()
