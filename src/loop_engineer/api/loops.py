"""What can be done to a loop, whoever drives it: note, steer, reply, cancel, resume, and look at it."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from loop_engineer.base import files, process
from loop_engineer.base.errors import UserError
from loop_engineer.base.files import is_held
from loop_engineer.base.redact import redact
from loop_engineer.core import collect, user_edits
from loop_engineer.core.loop import MAX_NOTE, after_change, changing, end, wait_for
from loop_engineer.engine import events as e
from loop_engineer.engine import limits
from loop_engineer.engine.settings import SUCCESS
from loop_engineer.git.snapshot_store import store_of
from loop_engineer.request import Request
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import WORKER, Folder
from loop_engineer.views.status import Status, status

if TYPE_CHECKING:
    from loop_engineer.gates.preview import Foreseen

MAX_STEER = 10 * files.KB


def note(folder: Folder, step: int, text: str) -> None:
    with changing(folder) as journal:
        if step not in journal.state.steps:
            raise UserError(f"{folder.id} has no step {step}. The number is in the first line of the brief.")
        if journal.state.steps[step].closed or journal.state.outcome:
            raise UserError(f"Step {step} is closed, and its result is no longer wanted. Stop working on it.")
        journal.record(e.Noted(step, redact(_typed(text))[:MAX_NOTE]))


def steer(folder: Folder, text: str, *, replan: bool = False) -> Status:
    refuse_in_worker("speak for the user")
    if not text.strip() or len(_typed(text).encode()) > MAX_STEER:
        raise UserError("Steer with one remark of at most 10 KB. Put long material in a file and name that.")
    with changing(folder) as journal:
        if (state := journal.state).outcome in SUCCESS:
            raise UserError(f"{folder.id} is {state.outcome}. Start a new loop, with --follow {folder.id}.")
        reopens = user_edits.reopened(store_of(folder, state), state) if replan else ()
        journal.record(*reopens, e.Steered(_typed(text), replan))
    if reopens:
        after_change(folder, state)
    return status(folder, state)


def cancel(folder: Folder) -> Status:
    """End a loop, and return once nothing of ours works on it any more."""
    if not is_held(folder.runtime("runner")):
        _end_orphans(folder)
    ended = end(folder)
    wait_for(folder, "runner")
    return ended


def resume(folder: Folder, request: Request, cwd: Path | None = None) -> Status:
    """Reopen an ended loop, or pick up a live one whose agents are gone."""
    if is_held(folder.runtime("runner")):
        raise UserError(f"A `run` is driving {folder.id}. `loop-engineer status --watch` shows it.")
    refuse_in_worker("resume a loop")
    amended = amendment(folder, request, cwd or folder.root)
    _end_orphans(folder)
    with changing(folder) as journal:
        state = journal.state
        if refusal := limits.refuses_resume(state, max_turns := request.max_turns or state.max_turns):
            raise UserError(refusal)
        journal.record(e.Paused())
        collect.collect(journal)
        journal.record(
            *user_edits.resumed(store_of(folder, state), state, max_turns), *[amended] * (amended != e.Amended())
        )
    after_change(folder, state)
    return status(folder, state)


def amendment(folder: Folder, request: Request, cwd: Path) -> e.Amended:
    from loop_engineer import config
    from loop_engineer.core.prepare import named_checks, test_globs

    settings = (
        config.load(folder.root, Path(request.config) if request.config else None).config
        if request.checks
        else config.Config()
    )
    checks, globs = named_checks(request.checks, settings), test_globs(request.may_change_tests, folder.root, cwd)
    return e.Amended(checks, globs, request.allow_old_failures)


def reply(folder: Folder, question: str | None, answer: str | None = None) -> Status:
    """Approve what a question asks, or answer it in words. A loop that ended for want of that is reopened."""
    refuse_in_worker("speak for the user")
    if answer is not None and (not answer.strip() or len(_typed(answer).encode()) > MAX_STEER):
        raise UserError("Answer with a text of at most 10 KB. Put long material in a file and name that.")
    with changing(folder) as journal:
        state = journal.state
        waiting = [one.id for one in state.open_questions]
        meant = [id for id in waiting if question is None or id == f"Q{question.strip().upper().removeprefix('Q')}"]
        if len(meant) != 1:
            cause = "has several open questions" if meant else f"has no open question {(question or '')[:40]}".strip()
            raise UserError(f"{folder.id} {cause}." + (f" Name one of: {', '.join(waiting)}." if waiting else ""))
        journal.record(
            *user_edits.reopened(store_of(folder, state), state), e.Replied(meant[0], answer and _typed(answer))
        )
    after_change(folder, state)
    return status(folder, state)


def gate(folder: Folder, step: int) -> "list[Foreseen]":
    from loop_engineer.gates.preview import preview

    state = Journal(folder).state
    if step not in state.steps:
        raise UserError(f"{folder.id} has no step {step}. The number is in the first line of the brief.")
    progress = state.steps[step]
    if not progress.step.writes or not progress.step.task or progress.closed or state.outcome:
        raise UserError(f"Step {step} is not an open step that writes, so there is nothing to ask the gate about.")
    return preview(folder, state, state.tasks[progress.step.task])


def refuse_in_worker(what: str) -> None:
    if WORKER in os.environ:
        raise UserError(f"This is a step of a running loop, which cannot {what}. Do the step itself.")


def diff(folder: Folder, *, binary: bool = False) -> bytes:
    from loop_engineer.git import changes

    state = Journal(folder).state
    return changes.patch(store_of(folder, state), state, binary=binary)


def _end_orphans(folder: Folder) -> None:
    """The calls of a runner that was killed."""
    if (mark := folder.runtime("mark")).exists():
        process.end_tree(mark.read_text("utf-8"))
        mark.unlink(missing_ok=True)


def _typed(text: str) -> str:
    return text.encode(errors="replace").decode().strip()
