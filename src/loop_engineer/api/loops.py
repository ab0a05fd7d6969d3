"""What can be done to a loop, whoever drives it: note, steer, cancel, resume, diff."""

from loop_engineer.base import files, process
from loop_engineer.base.errors import UserError
from loop_engineer.base.files import is_held
from loop_engineer.base.redact import redact
from loop_engineer.core import collect, user_edits
from loop_engineer.core.loop import MAX_NOTE, changing, end, notify_followers, wait_for
from loop_engineer.engine import events as e
from loop_engineer.engine import limits
from loop_engineer.engine.settings import SUCCESS
from loop_engineer.git import snapshot_store
from loop_engineer.git.snapshot_store import store_of
from loop_engineer.request import Request
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import Folder
from loop_engineer.views.status import Status, status

MAX_STEER = 10 * files.KB


def note(folder: Folder, step: int, text: str) -> None:
    with changing(folder) as journal:
        if step not in journal.state.steps:
            raise UserError(f"{folder.id} has no step {step}. The number is in the first line of the brief.")
        if journal.state.steps[step].closed or journal.state.outcome:
            raise UserError(f"Step {step} is closed, and its result is no longer wanted. Stop working on it.")
        journal.record(e.Noted(step, redact(_typed(text))[:MAX_NOTE]))


def steer(folder: Folder, text: str) -> None:
    if not text.strip() or len(_typed(text).encode()) > MAX_STEER:
        raise UserError("Steer with one remark of at most 10 KB. Put long material in a file and name that.")
    with changing(folder) as journal:
        if journal.state.outcome in SUCCESS:
            raise UserError(f"{folder.id} is {journal.state.outcome}. Start a new loop for further work.")
        journal.record(e.Steered(_typed(text)))


def cancel(folder: Folder) -> Status:
    """End a loop, and return once nothing of ours works on it any more."""
    if not is_held(folder.runtime("runner")):
        _end_orphans(folder)
    ended = end(folder)
    wait_for(folder, "runner")
    return ended


def resume(folder: Folder, request: Request) -> Status:
    """Reopen an ended loop, or pick up a live one whose agents are gone."""
    if is_held(folder.runtime("runner")):
        raise UserError(f"A `run` is driving {folder.id}. `loop-engineer status --watch` shows it.")
    _end_orphans(folder)
    with changing(folder) as journal:
        state = journal.state
        if refusal := limits.refuses_resume(state, max_turns := request.max_turns or state.max_turns):
            raise UserError(refusal)
        journal.record(e.Paused())
        collect.collect(journal)
        journal.record(*user_edits.resumed(store_of(folder, state), state, max_turns))
    notify_followers(folder, state)
    return status(folder, state)


def diff(folder: Folder, *, binary: bool = False) -> bytes:
    state = Journal(folder).state
    return snapshot_store.changes(store_of(folder, state), state, binary=binary)


def _end_orphans(folder: Folder) -> None:
    """The calls of a runner that was killed."""
    if (mark := folder.runtime("mark")).exists():
        process.end_tree(mark.read_text("utf-8"))
        mark.unlink(missing_ok=True)


def _typed(text: str) -> str:
    return text.encode(errors="replace").decode().strip()
