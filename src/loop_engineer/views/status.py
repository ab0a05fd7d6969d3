"""The status object of the public contract."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from loop_engineer.base import files
from loop_engineer.base.errors import UserError
from loop_engineer.engine.liveness import is_stuck
from loop_engineer.engine.results import Role
from loop_engineer.engine.state import State
from loop_engineer.store import project
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import Folder
from loop_engineer.views.model import (
    ItemSummary,
    LoopSummary,
    TaskSummary,
    item_summaries,
    loop_fields,
    moment,
    tally,
    task_fields,
)


class StepStatus(Struct):
    id: int
    state: Literal["new", "running", "stuck"]
    role: Role
    task: str | None
    agent: str
    problem: str | None
    brief: str
    result: str


class Status(LoopSummary, kw_only=True):
    root: str
    waiting: str | None
    tasks: list[TaskSummary]
    steps: list[StepStatus]
    then: str | None
    checks: list[str]
    items: list[ItemSummary]

    @property
    def tally(self) -> str:
        states = [item.state for item in self.items if item.state != "dropped"]
        return f"{states.count('verified')} of {len(states)} items verified" if states else tally(self.tasks)


class _Kept(Struct):
    journal_size: int
    status: Status


def status(folder: Folder, state: State, *, new: tuple[int, ...] | None = None, waiting: str | None = None) -> Status:
    """`new` is given for an answer of `next`: the steps that it hands out."""
    now = moment(folder, state)
    after = (
        len(state.steps) if new is None else int(now.time * 1e6) % 10**7
    )  # Gemini ends a turn that repeats a command
    then = f"loop-engineer next {folder.id} --after {after}"
    if (
        state.worktree or (state.unattended and not state.wave and new is None)
    ) and now.runner != "alive":  # a host's agents would work in the wrong folder
        then = f"loop-engineer run --resume {folder.id}"
    steps = [
        StepStatus(
            progress.step.id,
            "new" if progress.step.id in (new or ()) else "stuck" if is_stuck(progress, now) else "running",
            progress.step.role,
            progress.step.task,
            f"loop-{progress.step.role}",
            progress.step.problem,
            folder.relative(folder.step_file(progress.step, ".md")),
            folder.relative(folder.step_file(progress.step, progress.suffix)),
        )
        for progress in state.open_steps
        if progress.dispatched and not state.outcome
    ]
    return Status(
        **loop_fields(folder, state, now),
        root=str(folder.root),
        waiting=waiting,
        tasks=[TaskSummary(**task_fields(state, task)) for task in state.tasks.values()],
        items=item_summaries(state),
        steps=steps,
        then=None if state.outcome else then,
        checks=[check.label for check in state.checks],
    )


def keep(folder: Folder, state: State) -> None:
    """Spare a list of 200 ended loops from folding 200 journals."""
    kept = _Kept(folder.journal.stat().st_size, status(folder, state))
    files.write(folder.runtime("status"), msgspec.json.encode(kept))


def listed(root: Path) -> tuple[dict[Folder, Status], list[UserError]]:
    """A project's loops, and why any others cannot be read: one bad journal must not hide the rest."""
    found, problems = {}, []
    for folder in project.loops(root):
        try:
            found[folder] = current(folder)
        except UserError as problem:
            problems.append(problem)
    return found, problems


def current(folder: Folder) -> Status:
    with suppress(OSError, msgspec.DecodeError):
        kept = msgspec.json.decode(folder.runtime("status").read_bytes(), type=_Kept)
        here = str(folder.root), folder.relative(folder.path), folder.journal.stat().st_size
        if (kept.status.root, kept.status.dir, kept.journal_size) == here:
            return kept.status
    return status(folder, Journal(folder).state)
