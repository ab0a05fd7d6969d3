"""Create, advance and end a loop: what a host's agent and our runner both need."""

import math
import os
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from loop_engineer.base import files
from loop_engineer.base.errors import UserError
from loop_engineer.base.files import is_held, locked
from loop_engineer.core import collect, effects, execute, worker
from loop_engineer.engine import events as e
from loop_engineer.engine.schedule import DEFAULT_WIDTH, CloseWave, Effect
from loop_engineer.engine.settings import Limit, Outcome, Settings
from loop_engineer.engine.stages import REVIEWS
from loop_engineer.engine.state import State
from loop_engineer.engine.types import Step
from loop_engineer.git.snapshot_store import store_of
from loop_engineer.git.snapshots import look
from loop_engineer.notify import announce
from loop_engineer.prompts import briefs
from loop_engineer.prompts.briefs import Audience
from loop_engineer.store import project
from loop_engineer.store.journal import Journal, opened
from loop_engineer.store.paths import Folder
from loop_engineer.views import markdown
from loop_engineer.views.status import Status, status

MAX_DIFF = files.MB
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
    after_change(folder, journal.state)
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
            busy = execute.execute(state, journal.record, partial(_perform, folder, state), orchestrator.width)
            if not busy or not patient:
                answer = _hand_out(journal, orchestrator.audience, "checks" if busy else None)
        if not answer:
            patient = worker.wait(folder, deadline, orchestrator.interrupted)
    after_change(folder, state)
    return answer


def baseline(folder: Folder, interrupted: Callable[[], bool]) -> State:
    """Run the first checks and no more, for a runner that wants to see them before it calls a model."""
    state = Journal(folder).state
    if not state.worktree and (holder := project.occupy(folder)):
        raise UserError(f"The loop {holder} is using this folder. Let it end, then resume.")
    while not (state.baseline or state.outcome or state.halt or interrupted()):
        worker.wait(folder, math.inf, interrupted)
        state = Journal(folder).state
    return state


def reject(folder: Folder, step: int, problem: str, kind: e.Rejection = "call failed") -> None:
    """For a step whose call failed."""
    with opened(folder) as journal:
        if not journal.state.steps[step].closed and not journal.state.outcome:
            journal.record(e.Rejected(step, problem, kind))


def end(
    folder: Folder, outcome: Outcome = "cancelled", reason: str = "Stopped by the user.", limit: Limit | None = None
) -> Status:
    """End a loop from outside; one that has ended stays as it is. Open steps stay open, for a resume."""
    with changing(folder) as journal:
        state = journal.state
        if not state.outcome:
            collect.collect(journal)
            ended = e.Ended(outcome, reason, limit=limit)
            try:
                if state.wave and not state.open_steps:
                    journal.record(*effects.perform(folder, state, CloseWave()))
                if state.wave:
                    seen = look(store_of(folder, state), state.snapshot)
                    ended = e.Ended(outcome, reason, seen.changed, seen.snapshot, limit)
            except UserError:  # its snapshots or its worktree are gone, and it must still be possible to end it
                journal.record(e.Warned("What the last steps changed could not be established."))
            journal.record(ended)
    wait_for(folder, "worker")
    after_change(folder, state)
    return status(folder, state)


def record(folder: Folder, *facts: e.Event) -> None:
    """For the runner's own facts: its settings, its worktree, its calls and what they cost."""
    with opened(folder) as journal:
        journal.record(*facts)
        if journal.state.outcome or isinstance(facts[0], e.Called | e.Noted):
            markdown.publish(folder, journal.state)


@contextmanager
def changing(folder: Folder) -> Iterator[Journal]:
    with opened(folder) as journal:
        yield journal
        markdown.publish(folder, journal.state)


def after_change(folder: Folder, state: State) -> None:
    """Bring what lies outside `loop-stack/` up to date. That may take seconds, so the lock is not held."""
    if state.outcome and folder.runtime("scratch").exists():
        from loop_engineer.git import scratch

        scratch.remove(folder)
    if state.settings.guidance.source:
        from loop_engineer.loopfile import state_json

        state_json.publish(folder, state)
    if state.settings.notify:
        announce.loop_changed(folder, state)


def wait_for(folder: Folder, holder: str) -> None:
    if folder.runtime(holder).exists():
        with locked(folder.runtime(holder), STOP_SECONDS):
            pass


def _held_up(journal: Journal, orchestrator: Orchestrator) -> str | None:
    if journal.state.outcome:
        return None
    if not orchestrator.audience.headless and (journal.state.worktree or is_held(journal.folder.runtime("runner"))):
        return "run"
    holder = None if journal.state.worktree else project.occupy(journal.folder)
    return f"loop {holder}" if holder else None


def _hand_out(journal: Journal, audience: Audience, waiting: str | None) -> Status:
    folder, state = journal.folder, journal.state
    new = [progress.step for progress in state.open_steps if not progress.dispatched and not state.outcome]
    for step in new:
        _write_brief(folder, state, step, audience)
    markdown.publish(folder, state)
    ids = tuple(step.id for step in new)
    if ids:  # last, so that a kill before this point costs no try
        journal.record(e.StepsDispatched(ids, audience.suffix))
    return status(folder, state, new=ids, waiting=waiting)


def _perform(folder: Folder, state: State, move: Effect) -> list[e.Event] | None:
    return None if effects.is_slow(state, move) else effects.perform(folder, state, move)


def _write_brief(folder: Folder, state: State, step: Step, audience: Audience) -> None:
    diff = offered = None
    subjects: list[str] = []
    if step.stage in REVIEWS:
        from loop_engineer.git import changes

        diff = changes.for_review(store_of(folder, state), state, step.task)[:MAX_DIFF].decode(errors="replace")
    if step.writes and state.settings.git:
        from loop_engineer.git import messages

        subjects = messages.recent(store_of(folder, state).project)[:6]
    if step.stage == "scout":
        from loop_engineer.hosts import inventory

        offered = inventory.text(folder.root)
    briefs.write(folder, state, step, audience, briefs.Material(diff, offered, subjects))
