"""A project's loops and batches, and which of them need the user."""

import functools
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from loop_engineer.base.errors import UserError
from loop_engineer.base.files import is_held
from loop_engineer.base.redact import redact
from loop_engineer.base.templates import line, printable
from loop_engineer.engine import liveness
from loop_engineer.engine.liveness import RunState
from loop_engineer.engine.settings import SUCCESS, Severity
from loop_engineer.engine.state import State
from loop_engineer.store import batches, project
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import STACK, Folder
from loop_engineer.views import report, timeline
from loop_engineer.views.model import OpenQuestion, moment

NEWS_SECONDS = 3 * 24 * 3600  # a weekend


class Row(Struct):
    loop: str
    state: RunState | Literal["unreadable"]
    goal: str = ""
    headless: bool = False
    verified: int = 0
    tasks: int = 0
    updated: float = 0
    mode: str = ""
    reason: str | None = None
    caveat: str | None = None
    questions: list[OpenQuestion] = []
    proof_tests: int = 0
    proof_is_weak: bool = False
    changed_tests: int = 0  # existing ones that were edited, weakened or removed
    findings: dict[Severity, int] = {}  # the confirmed ones, gravest first
    work: Literal["none", "in place", "worktree", "applied"] = "none"  # where its changes are
    pull_request: str | None = None
    follows: str | None = None
    batch: str | None = None
    attention: Literal["reply", "stopped", "finished"] | None = None


class BatchRow(Struct):
    batch: str
    state: Literal["running", "interrupted", "ended"]
    updated: float
    attention: bool


class Listing(Struct):
    root: str
    loops: list[Row]
    batches: list[BatchRow] = []


def listing(root: Path) -> Listing:
    rows = [_row(folder) for folder in project.loops(root)] if (root / STACK).is_dir() else []
    followed, now = {row.follows for row in rows}, time.time()
    rows = [replace(row, attention=_attention(root, row, row.loop in followed, now)) for row in rows]
    rows.sort(key=lambda row: (0, 0) if row.state == "running" else (1, -row.updated))
    return Listing(str(root), rows, sorted(_batches(root, rows, now), key=lambda one: -one.updated))


def _attention(root: Path, row: Row, followed: bool, now: float) -> Literal["reply", "stopped", "finished"] | None:
    """Work that nobody has taken stays for as long as its worktree does. All else is news for a few days."""
    if row.state == "running" or row.state == "interrupted":
        return "reply" if row.questions else "stopped" if row.state == "interrupted" else None
    if followed or row.work == "applied" or row.state in ("cancelled", "unreadable"):
        return None
    if row.questions:
        return "reply"
    if now - row.updated > NEWS_SECONDS and (row.work != "worktree" or row.pull_request):
        return None
    return "finished" if row.state in SUCCESS else "stopped"


def _batches(root: Path, rows: list[Row], now: float) -> list[BatchRow]:
    found = []
    for batch in batches.of(root):
        own = [row for row in rows if row.batch == batch.id]
        with suppress(OSError):  # it has just been deleted
            updated = max([(batch.path / "batch.json").stat().st_mtime, *(row.updated for row in own)])
            state, news = state_of(batch), now - updated <= NEWS_SECONDS and not own
            found.append(BatchRow(batch.id, state, updated, state != "ended" or news or any(r.attention for r in own)))
    return found


def state_of(batch: batches.Batch) -> Literal["running", "interrupted", "ended"]:
    return (
        "running" if is_held(batch.runtime("runner")) else "interrupted" if batch.runtime("mark").exists() else "ended"
    )


def _row(folder: Folder) -> Row:
    try:
        stat = folder.journal.stat()
        row, live, worktree = _folded(folder, stat.st_size, stat.st_mtime_ns)
    except (UserError, OSError):
        return Row(folder.id, "unreadable")
    if row.work == "worktree" and not worktree.is_dir():
        row = replace(row, work="none")
    return replace(row, state=liveness.run_state(live, moment(folder, live))) if live else row


@functools.lru_cache(maxsize=10_000)
def _folded(folder: Folder, *_version: int) -> tuple[Row, State | None, Path]:
    """The list is asked for every second; only a journal that has changed is read again."""
    state = Journal(folder).state
    verified, settings = [task for task in state.tasks.values() if task.state == "verified"], state.settings
    severities = Counter(one.finding.severity for task in state.wanted for one in task.findings if not one.doubt)
    row = Row(
        loop=folder.id,
        state=state.outcome or "running",
        goal=line(settings.goal[: timeline.MAX_SUMMARY].partition("\n\n")[0].lstrip("# ")),
        headless=state.run_options is not None,
        verified=len(verified),
        tasks=len(state.wanted),
        updated=state.updated,
        mode=settings.mode,
        reason=state.reason and line(redact(state.reason))[: timeline.MAX_SUMMARY],
        caveat=(caveat := report.caveat(state)) and line(redact(caveat)),
        questions=[OpenQuestion(q.id, q.kind, q.task, redact(printable(q.text))) for q in state.open_questions],
        proof_tests=sum(len(task.evidence.proof) for task in verified),
        proof_is_weak={task.evidence.weak for task in verified if task.evidence.proof} == {True},
        changed_tests=sum(one.kind != "kept" for task in verified for one in task.evidence.changes),
        findings={word: severities[word] for word in get_args(Severity) if severities[word]},
        work=_work(state),
        pull_request=state.pull_request,
        follows=settings.follows.loop if settings.follows else None,
        batch=settings.backlog.batch if settings.backlog else None,
    )
    return row, None if state.outcome else state, Path(state.worktree.project if state.worktree else "")


def _work(state: State) -> Literal["none", "in place", "worktree", "applied"]:
    """By the journal alone. Only a loop's own page compares files."""
    if not state.worktree:
        return "in place" if state.files else "none"
    if state.applied and state.applied.source in (None, state.tree):
        return "applied"
    return "worktree" if state.files or state.unowned or state.worktree.inherited else "none"
