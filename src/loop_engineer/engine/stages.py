"""The table of stages: what a loop goes through in each mode and depth, and who does it."""

from typing import Literal

from loop_engineer.engine.results import Role
from loop_engineer.engine.settings import Depth, Mode, Settings

Stage = Literal[
    "survey", "scout", "plan", "research", "factory", "work", "gate", "audit", "verify", "remember", "final"
]

_CODE_FULL: tuple[Stage, ...] = ("research", "factory", "work", "gate", "audit", "verify")
_CODE_LEAN: tuple[Stage, ...] = ("factory", "work", "gate", "verify")
_TASK: dict[tuple[Mode, Depth], tuple[Stage, ...]] = {
    ("build", "full"): _CODE_FULL,
    ("build", "lean"): _CODE_LEAN,
    ("patch", "full"): _CODE_FULL,
    ("patch", "lean"): _CODE_LEAN,
    ("research", "full"): ("work", "gate", "verify"),
    ("research", "lean"): ("work", "gate", "verify"),
    ("audit", "full"): ("research", "work", "gate", "verify"),
    ("audit", "lean"): ("work", "gate", "verify"),
}
_WORKER: dict[Mode, Role] = {"build": "executor", "patch": "executor", "research": "researcher", "audit": "auditor"}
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


def role_of(stage: Stage, mode: Mode) -> Role:
    return _WORKER[mode] if stage == "work" else _ROLE[stage]


def writes(stage: Stage, mode: Mode) -> bool:
    return stage == "work" and mode != "audit"


def start_up(settings: Settings) -> list[tuple[Stage, int]]:
    """The steps before the planner, each with its index: for a researcher, its focus."""
    if settings.depth == "lean":
        return []
    steps: list[tuple[Stage, int]] = [("survey", index) for index in range(settings.researchers)]
    return [*steps, ("scout", 0)] if settings.scout else steps


def following(stage: Stage | None, settings: Settings, wants_specialist: bool) -> Stage | None:
    """A task's stage after `stage`: its first after None, and None after its last."""
    row = _TASK[settings.mode, settings.depth]
    rest = row[row.index(stage) + 1 :] if stage in row else row
    return next((later for later in rest if later != "factory" or wants_specialist), None)


def retry(settings: Settings) -> Stage:
    """Where a task goes after a failure. A lean coding task had no researcher, so it gets one now."""
    return "research" if _TASK[settings.mode, settings.depth] is _CODE_LEAN else "work"
