"""What the page shows of a project's loops, and of one of them."""

import functools
import time
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from loop_engineer.base.errors import UserError
from loop_engineer.base.locks import is_held
from loop_engineer.base.templates import line
from loop_engineer.engine.results import Texts
from loop_engineer.engine.settings import Outcome
from loop_engineer.engine.state import State, TaskState
from loop_engineer.store import project
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import STACK, Folder
from loop_engineer.views import report, timeline

START_SECONDS = 15  # a new runner takes its lock well within this
RunState = Outcome | Literal["running", "interrupted", "unreadable"]


class Row(Struct):
    loop: str
    state: RunState
    goal: str = ""
    headless: bool = False
    verified: int = 0
    tasks: int = 0
    updated: float = 0


class Listing(Struct):
    root: str
    loops: list[Row]


class Node(Struct):
    id: str
    title: str
    group: int
    state: TaskState
    reason: str
    attempts: int
    needs: Texts
    rounds: list[list[str]]  # keys of the timeline


class Detail(Struct, kw_only=True):
    loop: str
    state: RunState
    reason: str | None
    goal: str
    mode: str
    depth: str
    headless: bool
    branch: str | None
    created: float
    updated: float
    turns: int
    max_turns: int
    max_attempts: int
    checks: list[str]
    tasks: list[Node]
    timeline: list[timeline.Entry]
    spend: list[report.Spend]
    steering: list[str]
    warnings: list[str]
    next: list[str]
    tree: str | None  # the diff can change only when this does


def listing(root: Path) -> Listing:
    rows = [_row(folder) for folder in project.loops(root)] if (root / STACK).is_dir() else []
    return Listing(str(root), sorted(rows, key=lambda row: (0, 0) if row.state == "running" else (1, -row.updated)))


def detail(folder: Folder) -> Detail:
    state = Journal(folder).state
    entries, summary = timeline.entries(state), report.report(folder, state)
    tasks = [
        Node(
            id, t.plan.title, t.plan.group, t.state, t.reason, t.attempts, t.plan.needs, [*timeline.rounds(entries, id)]
        )
        for id, t in state.tasks.items()
    ]
    return Detail(
        loop=folder.id,
        state=standing(folder, state),
        reason=state.reason,
        goal=state.settings.goal,
        mode=state.settings.mode,
        depth=state.settings.depth,
        headless=state.run_options is not None,
        branch=summary.branch,
        created=state.created,
        updated=state.updated,
        turns=state.turns,
        max_turns=state.max_turns,
        max_attempts=state.settings.max_attempts,
        checks=[check.command for check in state.checks],
        tasks=tasks,
        timeline=entries,
        spend=summary.spend,
        steering=state.steering,
        warnings=state.warnings,
        next=summary.next,
        tree=state.snapshot.tree if state.snapshot else None,
    )


def standing(folder: Folder, state: State) -> RunState:
    lost = not state.outcome and state.run_options is not None and _lost_its_runner(folder, state.updated)
    return "interrupted" if lost else state.outcome or "running"


def _lost_its_runner(folder: Folder, updated: float) -> bool:
    began = folder.runtime("mark").exists() or time.time() - updated > START_SECONDS
    return began and not is_held(folder.runtime("runner"))


def _row(folder: Folder) -> Row:
    try:
        stat = folder.journal.stat()
        row = _folded(folder, stat.st_size, stat.st_mtime_ns)
    except (UserError, OSError):
        return Row(folder.id, "unreadable")
    lost = row.state == "running" and row.headless and _lost_its_runner(folder, row.updated)
    return replace(row, state="interrupted") if lost else row


@functools.lru_cache(maxsize=10_000)
def _folded(folder: Folder, *_version: int) -> Row:
    """The list is asked for every second; only a journal that has changed is read again."""
    state = Journal(folder).state
    return Row(
        folder.id,
        state.outcome or "running",
        line(state.settings.goal[: timeline.MAX_SUMMARY]),
        state.run_options is not None,
        sum(task.state == "verified" for task in state.tasks.values()),
        len(state.tasks),
        state.updated,
    )
