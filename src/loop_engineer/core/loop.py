"""The one door to a loop: create, advance, note, steer, cancel, resume."""

import math
import os
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from loop_engineer.base import files, process
from loop_engineer.base.errors import UserError
from loop_engineer.base.locks import is_held, locked
from loop_engineer.base.redact import redact
from loop_engineer.core import collect, execute, user_edits, waves, worker
from loop_engineer.engine import events as e
from loop_engineer.engine.schedule import DEFAULT_WIDTH
from loop_engineer.engine.settings import SUCCESS, Outcome, Settings
from loop_engineer.engine.state import State
from loop_engineer.git.snapshot_store import store_of
from loop_engineer.git.snapshots import look
from loop_engineer.notify import announce
from loop_engineer.prompts.briefs import Audience
from loop_engineer.store import folder_lock, project
from loop_engineer.store.journal import Journal, opened
from loop_engineer.store.paths import Folder
from loop_engineer.views import markdown
from loop_engineer.views.status import Status, status

MAX_STEER = 10 * files.KB
MAX_NOTE = 300
STOP_SECONDS = 15  # how long to wait for our own processes to end


class Orchestrator(NamedTuple):
    """Whoever asks for steps and takes them to agents: a host's agent, or our runner."""

    audience: Audience = Audience()
    width: int = DEFAULT_WIDTH
    patience: float = 90  # seconds to wait for checks
    interrupted: Callable[[], bool] = bool


def create(root: Path, settings: Settings, loop_id: str | None = None) -> Folder:
    folder = project.claim(root, settings.goal, loop_id)
    markdown.scaffold(folder)
    journal = Journal.create(folder, e.Created(folder.id, os.urandom(4).hex(), settings))
    markdown.publish(folder, journal.state)
    _tell(folder, journal.state)
    return folder


def advance(folder: Folder, orchestrator: Orchestrator, retry: Collection[int] = ()) -> Status:
    """Collect results, run gates, and hand out the steps that are due. Safe to repeat, to run twice and to kill."""
    deadline, patient, answer = time.monotonic() + orchestrator.patience, True, None
    while not answer:
        with opened(folder) as journal:
            state = journal.state
            if unknown := [id for id in retry if id not in state.steps]:
                raise UserError(f"{folder.id} has no step {unknown[0]}. --retry takes the number of an open step.")
            if waiting := _held_up(journal, orchestrator):
                answer = status(folder, state, new=(), waiting=waiting)
                answer.steps = []
                return answer
            if not state.outcome:
                collect.collect(journal, retry)
            busy = execute.carry_on(journal, orchestrator.width)
            if not busy or not patient:
                answer = _hand_out(journal, orchestrator.audience, "checks" if busy else None)
        if not answer:
            patient = worker.wait(folder, deadline, orchestrator.interrupted)
    _tell(folder, state)
    return answer


def baseline(folder: Folder, interrupted: Callable[[], bool]) -> State:
    """Run the first checks and no more, for a runner that wants to see them before it calls a model."""
    state = Journal(folder).state
    if not state.worktree and (tenant := folder_lock.claim(folder)):
        raise UserError(f"The loop {tenant} is using this folder. Let it end, then resume.")
    while not (state.baseline or state.outcome or state.halt or interrupted()):
        worker.wait(folder, math.inf, interrupted)
        state = Journal(folder).state
    return state


def reject(folder: Folder, step: int, problem: str) -> None:
    """For a step whose call failed."""
    with opened(folder) as journal:
        if not journal.state.steps[step].closed and not journal.state.outcome:
            journal.record(e.Rejected(step, problem))


def note(folder: Folder, step: int, text: str) -> None:
    with _changing(folder) as journal:
        if step not in journal.state.steps:
            raise UserError(f"{folder.id} has no step {step}. The number is in the first line of the brief.")
        if journal.state.steps[step].closed or journal.state.outcome:
            raise UserError(f"Step {step} is closed, and its result is no longer wanted. Stop working on it.")
        journal.record(e.Noted(step, redact(_typed(text))[:MAX_NOTE]))


def steer(folder: Folder, text: str) -> None:
    if not text.strip() or len(_typed(text).encode()) > MAX_STEER:
        raise UserError("Steer with one remark of at most 10 KB. Put long material in a file and name that.")
    with _changing(folder) as journal:
        if journal.state.outcome in SUCCESS:
            raise UserError(f"{folder.id} is {journal.state.outcome}. Start a new loop for further work.")
        journal.record(e.Steered(_typed(text)))


def end(folder: Folder, outcome: Outcome = "cancelled", reason: str = "Stopped by the user.") -> Status:
    """End a loop from outside; one that has ended stays as it is. Open steps stay open, for a resume."""
    with _changing(folder) as journal:
        state = journal.state
        if not state.outcome:
            collect.collect(journal)
            ended = e.Ended(outcome, reason)
            try:
                if state.wave and not state.open_steps:
                    journal.record(*waves.close(folder, state))
                if state.wave:
                    seen = look(store_of(folder, state), state.snapshot)
                    ended = e.Ended(outcome, reason, seen.changed, seen.snapshot)
            except UserError:  # its snapshots or its worktree are gone, and it must still be possible to end it
                journal.record(e.Warned("What the last steps changed could not be established."))
            journal.record(ended)
    _await(folder, "worker")
    _tell(folder, state)
    return status(folder, state)


def cancel(folder: Folder) -> Status:
    """End a loop, and return once nothing of ours works on it any more."""
    if not is_held(folder.runtime("runner")):
        _end_orphans(folder)
    ended = end(folder)
    _await(folder, "runner")
    return ended


def resumable(state: State, max_turns: int | None) -> int:
    """The total of turns that a resume would have."""
    if state.outcome in SUCCESS:
        raise UserError(f"{state.id} is {state.outcome}, so there is nothing to resume. Start a new loop.")
    total = max_turns or state.max_turns
    if state.outcome == "exhausted" and state.turns >= total:
        raise UserError(
            f"{state.id} has used {state.turns} turns. Give a higher total: --max-turns {state.turns + 10}."
        )
    return total


def resume(folder: Folder, max_turns: int | None = None) -> Status:
    """Reopen an ended loop, or pick up a live one whose agents are gone."""
    if is_held(folder.runtime("runner")):
        raise UserError(f"A `run` is driving {folder.id}. `loop-engineer status --watch` shows it.")
    _end_orphans(folder)
    with _changing(folder) as journal:
        state = journal.state
        total = resumable(state, max_turns)
        collect.collect(journal)
        journal.record(*user_edits.resumed(store_of(folder, state), state, total))
    _tell(folder, state)
    return status(folder, state)


def record(folder: Folder, *facts: e.Event) -> None:
    """For the runner's own facts: its settings, its worktree, its calls and what they cost."""
    with opened(folder) as journal:
        journal.record(*facts)
        if journal.state.outcome or isinstance(facts[0], e.Called | e.Noted):
            markdown.publish(folder, journal.state)


def diff(folder: Folder, *, binary: bool = False) -> bytes:
    state = Journal(folder).state
    return waves.changes(store_of(folder, state), state, binary=binary)


@contextmanager
def _changing(folder: Folder) -> Iterator[Journal]:
    with opened(folder) as journal:
        yield journal
        markdown.publish(folder, journal.state)


def _tell(folder: Folder, state: State) -> None:
    """Those outside `loop-stack/` who follow the loop. Sending may take seconds, so the lock is not held."""
    if state.settings.guidance.source:
        from loop_engineer.loopfile import state_json

        state_json.publish(folder, state)
    if state.settings.notify:
        announce.loop_changed(folder, state)


def _end_orphans(folder: Folder) -> None:
    """The calls of a runner that was killed."""
    if (mark := folder.runtime("mark")).exists():
        process.end_tree(mark.read_text("utf-8"))
        mark.unlink(missing_ok=True)


def _await(folder: Folder, holder: str) -> None:
    if folder.runtime(holder).exists():
        with locked(folder.runtime(holder), STOP_SECONDS):
            pass


def _typed(text: str) -> str:
    return text.encode(errors="replace").decode().strip()


def _held_up(journal: Journal, orchestrator: Orchestrator) -> str | None:
    if journal.state.outcome:
        return None
    if not orchestrator.audience.headless and (journal.state.worktree or is_held(journal.folder.runtime("runner"))):
        return "run"
    tenant = None if journal.state.worktree else folder_lock.claim(journal.folder)
    return f"loop {tenant}" if tenant else None


def _hand_out(journal: Journal, audience: Audience, waiting: str | None) -> Status:
    folder, state = journal.folder, journal.state
    new = [progress.step for progress in state.open_steps if not progress.dispatched and not state.outcome]
    for step in new:
        waves.write_brief(folder, state, step, audience)
    markdown.publish(folder, state)
    ids = tuple(step.id for step in new)
    if ids:  # last, so that a kill before this point costs no try
        journal.record(e.StepsDispatched(ids, audience.suffix))
    return status(folder, state, new=ids, waiting=waiting)
