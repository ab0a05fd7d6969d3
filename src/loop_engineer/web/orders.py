"""Start and resume a run from JSON, for the page and for the MCP server."""

import threading
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from loop_engineer.api import runs
from loop_engineer.core import loop
from loop_engineer.core.prepare import Request
from loop_engineer.engine.settings import Depth, Mode, Severity
from loop_engineer.runner import run_plan
from loop_engineer.runner.options import Flags
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import Folder
from loop_engineer.web import handover

MAX_TURNS = 10**9
_LAUNCHING = threading.Lock()  # a second request sees the first one's runner


class Limits(Struct, kw_only=True, forbid_unknown_fields=True):
    max_turns: Annotated[int, Meta(ge=1, le=MAX_TURNS)] | None = None
    max_minutes: float | None = None
    max_cost: float | None = None


class Start(Limits, kw_only=True):
    goal: str
    mode: Mode | None = None
    depth: Depth | None = None
    stop: str | None = None
    checks: tuple[str, ...] = ()
    no_check: bool = False
    git: bool = False
    in_place: bool = False
    provider: str | None = None
    reviewers: tuple[str, ...] = ()
    roles: dict[str, str] = {}
    block_severities: tuple[Severity, ...] | None = None
    dry_run: bool = False


class Started(Struct):
    loop: str | None  # None for a dry run
    plan: run_plan.Summary


class Resumed(Struct):
    loop: str
    headless: bool  # if not, it waits for its host


def start(root: Path, order: Start) -> Started:
    request = Request(
        goal=order.goal,
        mode=order.mode,
        git=order.git,
        stop=order.stop,
        checks=order.checks,
        no_check=order.no_check,
        depth=order.depth,
        max_turns=order.max_turns,
    )
    flags = Flags(
        provider=order.provider,
        reviewers=order.reviewers,
        roles=order.roles,
        in_place=order.in_place,
        max_minutes=order.max_minutes,
        max_cost=order.max_cost,
    )
    with _LAUNCHING:
        ready = runs.new(request, flags, root)
        if order.block_severities is not None:  # an empty choice overrides the config too
            ready = ready._replace(settings=replace(ready.settings, block_severities=order.block_severities))
        plan = run_plan.summary(ready)
        if order.dry_run:
            return Started(None, plan)
        handover.detach(folder := runs.begin(ready))
    return Started(folder.id, plan)


def resume(folder: Folder, limits: Limits) -> Resumed:
    with _LAUNCHING:
        if headless := Journal(folder).state.run_options is not None:
            flags = Flags(max_minutes=limits.max_minutes, max_cost=limits.max_cost)
            handover.detach(runs.begin(runs.again(folder, flags, limits.max_turns)))
        else:
            loop.resume(folder, limits.max_turns)
    return Resumed(folder.id, headless)
