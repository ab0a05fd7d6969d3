"""Collect what the agents of the open steps have written."""

from collections.abc import Collection
from contextlib import suppress

from loop_engineer.base import files
from loop_engineer.base.errors import UserError
from loop_engineer.base.redact import redact
from loop_engineer.engine import plan
from loop_engineer.engine.events import Answered, Rejected
from loop_engineer.engine.liveness import STUCK_SECONDS, is_replaced
from loop_engineer.engine.parse_result import read_result
from loop_engineer.engine.results import Unusable, shape
from loop_engineer.engine.state import Progress, State
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import Folder
from loop_engineer.views.model import moment

MAX_RESULT = files.MB


def collect(journal: Journal, retry: Collection[int] = ()) -> None:
    """`retry` names steps whose agents have ended. A result that one left is taken all the same."""
    now = moment(journal.folder, journal.state)
    for progress in (progress for progress in journal.state.open_steps if progress.dispatched):
        step = progress.step
        if (path := journal.folder.step_file(step, progress.suffix)).is_file():
            journal.record(_read(journal.folder, journal.state, progress))
            with suppress(UserError):  # only now, when it is never read again
                if (text := files.read_text(path, MAX_RESULT)) != (masked := redact(text)):
                    files.write(path, masked)
        elif step.id in retry:
            journal.record(Rejected(step.id, "its agent ended without writing the result file", "no result"))
        elif is_replaced(progress, now):
            journal.record(
                Rejected(step.id, f"it was stuck: no result or note for {STUCK_SECONDS // 60} minutes", "stuck")
            )


def _read(folder: Folder, state: State, progress: Progress) -> Answered | Rejected:
    step = progress.step
    path = folder.step_file(step, progress.suffix)
    try:
        text = files.read_text(path, MAX_RESULT, "the result")
        result = read_result(text, shape(step.role, step.writes), redact)
        result = plan.accept(state, step, result, state.worktree.project if state.worktree else str(folder.root))
    except (Unusable, UserError) as problem:
        return Rejected(step.id, str(problem).rstrip("."))
    return Answered(step.id, result)
