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


_CODE: dict[Depth, tuple[Stage, ...]] = {
    "full": ("research", "factory", "work", "gate", "audit", "verify"),
    "lean": ("factory", "work", "gate", "verify"),
}
_DIRECT: tuple[Stage, ...] = ("work", "gate", "verify")
MODES: dict[Mode, ModeSpec] = {
    "build": ModeSpec("executor", _CODE, ("checks", "test guard"), writes_code=True),
    "patch": ModeSpec("executor", _CODE, ("checks", "test guard"), writes_code=True, needs_baseline=True),
    "research": ModeSpec(
        "researcher", {"full": _DIRECT, "lean": _DIRECT}, ("checks", "test guard", "sources"), web=True
    ),
    "audit": ModeSpec("auditor", {"full": ("research", *_DIRECT), "lean": _DIRECT}, ("findings",), writes=False),
}
