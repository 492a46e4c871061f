"""The built-in methods as the workflow sees them: where each is, and what it loads."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Method:
    entry: str
    weights: tuple[str, ...]
    version: int  # raise it when results change, and they are recomputed
    phases: int = 1


BUILT_IN = {
    "robust": Method("stylemend.restoration.robust:restore", ("prior", "vgg16"), 1, phases=3),
    "robust-plus": Method("stylemend.restoration.robust_plus:restore", ("prior", "vgg16"), 1),
    "pulse": Method("stylemend.restoration.pulse:restore", ("prior",), 1),
    "lbrgm": Method("stylemend.restoration.lbrgm:restore", ("prior", "vgg16"), 1),
    "ddrm": Method("stylemend.restoration.ddrm:restore", ("ddpm", "ddpm-config"), 1),
}
