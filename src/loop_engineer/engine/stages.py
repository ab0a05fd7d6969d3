"""The order of stages, who does each, and what they may do."""

from typing import NamedTuple

from loop_engineer.engine.modes import MODES, Stage
from loop_engineer.engine.results import Role
from loop_engineer.engine.settings import Mode, Settings

_ROLE: dict[Stage, Role] = {
    "survey": "researcher",
    "scout": "resource-scout",
    "plan": "planner",
    "research": "researcher",
    "factory": "agent-factory",
    "audit": "auditor",
    "verify": "verifier",
    "remember": "memory-keeper",
    "final": "verifier",
}

# When tasks that run together stand at different stages, finished work is judged before more is begun.
PRIORITY: tuple[Stage, ...] = ("gate", "audit", "verify", "research", "factory", "work")
ADVISORY: tuple[Stage, ...] = ("survey", "scout", "research", "factory", "remember")
REVIEWS: tuple[Stage, ...] = ("audit", "verify", "final")
STARTS_WORK: tuple[Stage, ...] = ("research", "factory", "work")


class Rights(NamedTuple):
    """What an unattended step may do besides reading."""

    write: bool
    shell: bool
    web: bool


def rights(stage: Stage, settings: Settings) -> Rights:
    writer, guidance = writes(stage, settings.mode), settings.guidance
    web = role_of(stage, settings.mode) in ("researcher", "resource-scout") or MODES[settings.mode].web
    return Rights(writer and guidance.may_write, writer and guidance.may_run, web)


def role_of(stage: Stage, mode: Mode) -> Role:
    return MODES[mode].worker if stage == "work" else _ROLE[stage]


def writes(stage: Stage, mode: Mode) -> bool:
    return stage == "work" and MODES[mode].writes


def start_up(settings: Settings) -> list[tuple[Stage, int]]:
    """The steps before the planner, each with its index: for a researcher, its focus."""
    if settings.depth == "lean":
        return []
    steps: list[tuple[Stage, int]] = [("survey", index) for index in range(settings.researchers)]
    return [*steps, ("scout", 0)] if settings.scout else steps


def following(stage: Stage | None, settings: Settings, wants_specialist: bool) -> Stage | None:
    """A task's stage after `stage`: its first after None, and None after its last."""
    row = MODES[settings.mode].stages[settings.depth]
    rest = row[row.index(stage) + 1 :] if stage in row else row
    return next((later for later in rest if later != "factory" or wants_specialist), None)


def retry(settings: Settings) -> Stage:
    """Where a task goes after a failure. A lean coding task had no researcher, so it gets one now."""
    return "research" if MODES[settings.mode].writes_code and settings.depth == "lean" else "work"
