"""The table of modes: who does the work in each, what its tasks go through, and what its gates consist of."""

from typing import Literal, NamedTuple

from loop_engineer.engine.results import Role
from loop_engineer.engine.settings import Depth, Mode

Stage = Literal[
    "survey", "scout", "plan", "research", "factory", "work", "gate", "audit", "verify", "remember", "final"
]
# checks: nothing that passed now fails. test guard: what became of the tests, and the proof.
# sources: what is cited exists.
# findings: each quote is held against its file.
GatePart = Literal["checks", "test guard", "sources", "findings"]


class ModeSpec(NamedTuple):
    worker: Role
    stages: dict[Depth, tuple[Stage, ...]]  # of a task
    gate: tuple[GatePart, ...]
    writes: bool = True  # its worker changes the project
    writes_code: bool = False  # so its checks are detected, and tasks that share a wave can break each other
    needs_baseline: bool = False  # a check that cannot start at the baseline halts it
    web: bool = False  # every step may use the web


# At depth auto, "research" and "audit" are only for a task that is marked for them.
ALL_STAGES: tuple[Stage, ...] = ("research", "factory", "work", "gate", "audit", "verify")
_DIRECT: tuple[Stage, ...] = ("work", "gate", "verify")
_CODE: dict[Depth, tuple[Stage, ...]] = {"auto": ALL_STAGES, "full": ALL_STAGES, "lean": ("factory", *_DIRECT)}
_PROSE: dict[Depth, tuple[Stage, ...]] = {"auto": _DIRECT, "full": _DIRECT, "lean": _DIRECT}
_FINDINGS: dict[Depth, tuple[Stage, ...]] = _PROSE | {"auto": ("research", *_DIRECT), "full": ("research", *_DIRECT)}
MODES: dict[Mode, ModeSpec] = {
    "build": ModeSpec("executor", _CODE, ("checks", "test guard"), writes_code=True),
    "patch": ModeSpec("executor", _CODE, ("checks", "test guard"), writes_code=True, needs_baseline=True),
    "research": ModeSpec("researcher", _PROSE, ("checks", "test guard", "sources"), web=True),
    "audit": ModeSpec("auditor", _FINDINGS, ("findings",), writes=False),
}
