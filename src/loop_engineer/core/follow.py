"""What a new loop takes over from the ended loop that it follows."""

from pathlib import Path

from msgspec.structs import replace

from loop_engineer.base.errors import UserError
from loop_engineer.base.templates import render
from loop_engineer.engine import changed_tests, items
from loop_engineer.engine.settings import Backlog, Followed
from loop_engineer.engine.state import State
from loop_engineer.git import handover
from loop_engineer.request import Request
from loop_engineer.store import project
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import STACK, Folder


def ended_loop(root: Path, name: str) -> State:
    if not (root / STACK).is_dir():
        raise UserError(f"--follow names a loop of this project, and {root} has none yet.")
    state = Journal(project.named(root, name)).state
    if not state.outcome:
        raise UserError(f"{state.id} is still live. Steer it, or let it end before you follow it.")
    return state


def defaults(request: Request, earlier: State) -> Request:
    """Where the request is silent, the new loop commits and checks as the earlier one did."""
    keeps_checks = not (request.checks or request.no_check or earlier.detects_checks) and earlier.mode.writes_code
    return replace(
        request,
        git=earlier.settings.git if request.git is None else request.git,
        checks=tuple(check.label for check in earlier.checks) if keeps_checks else request.checks,
    )


def with_its_ticks(backlog: Backlog, earlier: State) -> Backlog:
    """The user's list lacks them until that loop is applied."""
    states = items.states(earlier)
    done = {(item.id, item.title) for item in earlier.settings.items if states[item.id] == "verified"}
    closed = (replace(one, open=False) if (one.id, one.title) in done else one for one in backlog.items)
    return replace(backlog, items=tuple(closed))


def followed(earlier: State) -> Followed:
    verified = [task for task in earlier.wanted if task.state == "verified"]
    changed = [one.test for task in verified for one in task.evidence.changes if one.kind != "kept"]
    excused = [one.test for task in verified for one in changed_tests.needing(earlier, task, "excused")]
    before = changed_tests.inherited(earlier)
    return Followed(
        earlier.id,
        earlier.uid,
        render("briefs/followed.md.j2", state=earlier).strip(),
        tuple(dict.fromkeys([*before, *changed])),
        tuple(dict.fromkeys([*(test for test in before if before[test]), *excused])),
    )


def check(root: Path, follows: Followed | None, *, worktree: bool) -> None:
    """Refuse a loop that could not start from that result."""
    if not follows:
        return
    earlier = Journal(folder := Folder(root, follows.loop)).state
    if not worktree and handover.is_unapplied(folder, earlier):
        raise UserError(
            f"The work of {earlier.id} is not in this folder. Run `loop-engineer apply {earlier.id}` first, or follow "
            "it with `loop-engineer run`, in a worktree."
        )
    if worktree:
        handover.find(folder, earlier)
