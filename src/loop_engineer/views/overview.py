"""What the dashboard and the terminal show of a project's loops, and of one of them."""

import functools
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict, replace

from loop_engineer.base.errors import UserError
from loop_engineer.base.templates import line
from loop_engineer.engine import liveness
from loop_engineer.engine.liveness import RunState
from loop_engineer.engine.results import Texts
from loop_engineer.engine.state import State
from loop_engineer.store import project
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import STACK, Folder
from loop_engineer.views import logs, report, timeline
from loop_engineer.views.model import moment


class Row(Struct):
    loop: str
    state: RunState | Literal["unreadable"]
    goal: str = ""
    headless: bool = False
    verified: int = 0
    tasks: int = 0
    updated: float = 0


class Listing(Struct):
    root: str
    loops: list[Row]


class Node(report.TaskReport, kw_only=True):
    needs: Texts
    rounds: list[list[str]]  # keys of the timeline


class Detail(report.Account, kw_only=True):
    checks: list[str]
    tasks: list[Node]
    created: float
    updated: float
    max_attempts: int
    timeline: list[timeline.Entry]
    steering: list[str]
    tree: str | None  # the diff can change only when this does


def listing(root: Path) -> Listing:
    rows = [_row(folder) for folder in project.loops(root)] if (root / STACK).is_dir() else []
    return Listing(str(root), sorted(rows, key=lambda row: (0, 0) if row.state == "running" else (1, -row.updated)))


def detail(folder: Folder) -> Detail:
    state = Journal(folder).state
    entries, whole = timeline.entries(state, moment(folder, state)), report.report(folder, state, sized=False)
    for entry in (entry for entry in entries if entry.verdict == "running" and entry.provider):
        entry.summary = logs.action(folder, state.steps[int(entry.key)]) or entry.summary
    tasks = [
        Node(**asdict(task), needs=state.tasks[task.id].plan.needs, rounds=[*timeline.rounds(entries, task.id)])
        for task in whole.tasks
    ]
    return Detail(
        **{name: getattr(whole, name) for name in report.Account.__struct_fields__},
        checks=[check.command for check in whole.checks],
        tasks=tasks,
        created=state.created,
        updated=state.updated,
        max_attempts=state.settings.max_attempts,
        timeline=entries,
        steering=state.steering,
        tree=state.snapshot.tree if state.snapshot else None,
    )


def _row(folder: Folder) -> Row:
    try:
        stat = folder.journal.stat()
        row, live = _folded(folder, stat.st_size, stat.st_mtime_ns)
    except (UserError, OSError):
        return Row(folder.id, "unreadable")
    return replace(row, state=liveness.run_state(live, moment(folder, live))) if live else row


@functools.lru_cache(maxsize=10_000)
def _folded(folder: Folder, *_version: int) -> tuple[Row, State | None]:
    """The list is asked for every second; only a journal that has changed is read again."""
    state = Journal(folder).state
    verified = sum(task.state == "verified" for task in state.tasks.values())
    goal, headless = line(state.settings.goal[: timeline.MAX_SUMMARY]), state.run_options is not None
    row = Row(folder.id, state.outcome or "running", goal, headless, verified, len(state.wanted), state.updated)
    return row, None if state.outcome else state
