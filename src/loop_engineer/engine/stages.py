"""The order of stages, who does each, and what they may do."""

from typing import NamedTuple

from loop_engineer.engine.modes import ALL_STAGES, MODES, Stage
from loop_engineer.engine.results import PlannedTask, Role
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

ADVISORY: tuple[Stage, ...] = ("survey", "scout", "research", "factory", "remember")
REVIEWS: tuple[Stage, ...] = ("audit", "verify", "final")
JUDGING: tuple[Stage, ...] = ("gate", "audit", "verify")
STARTS_WORK: tuple[Stage, ...] = ("research", "factory", "work")
# When tasks that run together stand at different stages, finished work is judged before more is begun.
PRIORITY = JUDGING + STARTS_WORK


class Rights(NamedTuple):
    """What an unattended step may do besides reading."""

    write: bool
    shell: bool
    web: bool


def rights(stage: Stage, settings: Settings) -> Rights:
    writer, guidance = writes(stage, settings.mode), settings.guidance
    web = role_of(stage, settings.mode) in ("researcher", "resource-scout") or MODES[settings.mode].web
    runs = writer or (stage in REVIEWS and MODES[settings.mode].writes_code)
    return Rights(writer and guidance.may_write, runs and guidance.may_run, web)


def role_of(stage: Stage, mode: Mode) -> Role:
    return MODES[mode].worker if stage == "work" else _ROLE[stage]


def writes(stage: Stage, mode: Mode) -> bool:
    return stage == "work" and MODES[mode].writes


def start_up(settings: Settings, questions: int = 0) -> list[tuple[Stage, int]]:
    """The steps before the plan, each with its index: a researcher's focus, or one of the planner's questions."""
    full = settings.depth == "full"
    steps: list[tuple[Stage, int]] = [("survey", n) for n in range(settings.researchers if full else questions)]
    return [*steps, ("scout", 0)] if full and settings.scout else steps


def of_task(settings: Settings, plan: PlannedTask) -> tuple[Stage, ...]:
    wanted = {"factory": bool(plan.specialist)}
    if settings.depth == "auto":
        wanted |= {"research": plan.research, "audit": plan.audit}
    return tuple(stage for stage in MODES[settings.mode].stages[settings.depth] if wanted.get(stage, True))


def following(stage: Stage, settings: Settings, plan: PlannedTask, *, retrying: bool) -> Stage | None:
    """None after a task's last stage. `stage` may be one that is not the task's own, as research after a failure."""
    later = ALL_STAGES[ALL_STAGES.index(stage) + 1 :]
    return next((one for one in of_task(settings, plan) if one in later and not (retrying and one == "factory")), None)


def retry(settings: Settings, *, by_gate: bool) -> Stage:
    """Where a task goes after a failure. At full depth it has had its researcher, and a gate prints its cause."""
    helps = settings.depth == "lean" or (settings.depth == "auto" and not by_gate)
    return "research" if helps and MODES[settings.mode].writes_code else "work"
