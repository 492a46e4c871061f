"""The tasks that a config can name: the built-in ones, and the user's own."""

from collections.abc import Iterator
from dataclasses import replace

from stylemend.config.loading import refuse, suggestion, validated
from stylemend.config.schema import Config, CustomTask, section_for
from stylemend.degradations.operators import OPERATORS
from stylemend.degradations.tasks import (
    MIN_TARGET_SIDE,
    PAPER_TASKS,
    Stage,
    Task,
    linear_tasks,
    standard_tasks,
)

JPEG_BLOCK = 16


def known_tasks(config: Config) -> dict[str, Task]:
    """A user's task replaces a standard one of its name, since theirs may be the older."""
    known = PAPER_TASKS | linear_tasks(config.gaussian_sigmas, config.uncropping_share)
    taken = {name for task in known.values() for name in (task.name, *task.groups)}
    for name, task in standard_tasks(config.resolution).items():
        groups = tuple(group for group in task.groups if group not in config.custom_tasks)
        known[name] = replace(task, groups=groups)
    for name, custom in config.custom_tasks.items():
        if name in taken:
            refuse(f"custom_tasks.{name}", "that name is taken.")
        known[name] = Task(name, tuple(_stages(f"custom_tasks.{name}", custom)))
    return known


def spelled_out(key: str, names: list[str], known: dict[str, Task]) -> dict[str, Task]:
    groups: dict[str, list[Task]] = {}
    for task in known.values():
        for name in (task.name, *task.groups):
            groups.setdefault(name, []).append(task)
    for name in names:
        if name not in groups:
            refuse(key, f"there is no task '{name}'.{suggestion(name, groups)}")
    return {task.name: task for name in names for task in groups[name]}


def _stages(key: str, custom: CustomTask) -> Iterator[Stage]:
    if bool(custom.entry) == bool(custom.stages):
        refuse(key, "give one of `entry`, `stages` and `deepinv`.")
    if custom.entry:
        yield Stage(custom.entry, custom.settings)
    elif custom.settings:
        refuse(f"{key}.settings", "put each setting beside its operator, in `stages`.")
    drawn: list[str] = []
    for number, stage in enumerate(custom.stages):
        settings, place = dict(stage), f"{key}.stages.{number}"
        if (name := str(settings.pop("operator", ""))) not in OPERATORS:
            refuse(f"{place}.operator", f"it should be one of {', '.join(OPERATORS)}.")
        operator = OPERATORS[name]
        if operator.draws and operator.draws in drawn:
            refuse(place, f"a task can draw only one {operator.draws}.")
        drawn.append(operator.draws)
        section = validated(section_for(operator), settings, place)
        yield Stage(name, section.model_dump(exclude_unset=True))


def check_size(task: Task, resolution: int) -> None:
    if resolution < (needed := MIN_TARGET_SIDE * task.shrinks_by):
        refuse(
            "tasks",
            f"{task.name} would leave under {MIN_TARGET_SIDE} px at resolution "
            f"{resolution}. It needs resolution {needed} or more.",
        )
    side = resolution
    for stage in task.stages if task.is_built_in else ():
        if problem := _misfit(stage, side, resolution):
            refuse("tasks", f"in {task.name}, {stage.operator} gets {side} px, and {problem}.")
        side //= stage.settings.get("factor", 1)


def _misfit(stage: Stage, side: int, resolution: int) -> str:
    settings = stage.settings
    if side % settings.get("factor", 1):
        return "its factor does not divide that"
    if stage.operator == "jpeg" and side % JPEG_BLOCK:
        return f"needs a multiple of {JPEG_BLOCK}"
    if stage.operator in ("box", "random-pixels", "mixed") and side < resolution:
        return "must come before any shrinking"
    if stage.operator == "box" and settings["size"] + 2 * settings.get("margin", 0) > side:
        return "its size and margins do not fit in that"
    if stage.operator == "motion-blur" and settings["size"] // 2 >= side:
        return "its kernel is too large for that"
    return ""
