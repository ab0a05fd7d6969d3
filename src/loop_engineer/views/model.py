"""What every view of a loop starts from, so that the status, the report and the dashboard cannot disagree."""

import time
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from loop_engineer.base.files import is_held
from loop_engineer.engine import items, liveness, measure, outcome
from loop_engineer.engine.liveness import Moment, RunState
from loop_engineer.engine.results import ProofKind
from loop_engineer.engine.settings import SUCCESS, Outcome
from loop_engineer.engine.state import State, Task, TaskState
from loop_engineer.store.paths import Folder


class OpenQuestion(Struct):
    id: str
    kind: str
    task: str | None
    text: str


class Measurement(Struct):
    task: str
    value: float
    kept: bool


class Series(Struct):
    command: str
    target: str
    baseline: float | None
    best: float | None
    history: list[Measurement]
    limit: float | None = None  # the target's number


class LoopSummary(Struct, kw_only=True):
    version: int = 1
    loop: str
    dir: str
    state: RunState
    outcome: Outcome | None
    reason: str | None
    turns: int
    max_turns: int
    calls: int
    questions: list[OpenQuestion]
    measure: Series | None

    @property
    def succeeded(self) -> bool:
        return self.outcome in SUCCESS


class TaskSummary(Struct, kw_only=True):
    id: str
    title: str
    group: int
    state: TaskState
    attempts: int
    proof: ProofKind | None  # what was shown, once it is verified


class ItemSummary(Struct):
    id: str
    title: str
    state: TaskState


def series(state: State) -> Series | None:
    if not (goal := state.settings.measure):
        return None
    first, best = (
        measure.value(one) if one else None for one in (state.baseline.samples if state.baseline else (), state.best)
    )
    latest = {id: gate.samples for _, gate in state.gates for id in gate.tasks if gate.samples}
    history = [
        Measurement(id, measure.value(samples), state.tasks[id].state == "verified") for id, samples in latest.items()
    ]
    return Series(goal.command, goal.target, first, best, history, goal.limit)


def item_summaries(state: State) -> list[ItemSummary]:
    found = items.states(state)
    return [ItemSummary(item.id, item.title, found[item.id]) for item in state.settings.items]


def tally(tasks: Sequence[TaskSummary]) -> str:
    states = [task.state for task in tasks if task.state != "dropped"]
    return f"{states.count('verified')} of {len(states)} tasks verified" if states else "not planned yet"


def moment(folder: Folder, state: State) -> Moment:
    if state.outcome or not state.unattended:
        now = Moment(time.time())
        if state.outcome or not any(one.step.writes and liveness.is_stuck(one, now) for one in state.open_steps):
            return now
        from loop_engineer.git import activity

        return now._replace(written=activity.last_write(folder, state))
    alive = is_held(folder.runtime("runner"))
    return Moment(time.time(), "alive" if alive else "dead" if folder.runtime("mark").exists() else "none")


def loop_fields(folder: Folder, state: State, now: Moment) -> dict[str, Any]:
    return {
        "loop": folder.id,
        "dir": folder.relative(folder.path),
        "state": liveness.run_state(state, now),
        "outcome": state.outcome,
        "reason": state.reason,
        "turns": state.turns,
        "max_turns": state.max_turns,
        "measure": series(state),
        "calls": len(state.steps),
        "questions": [OpenQuestion(one.id, one.kind, one.task, one.text) for one in state.open_questions],
    }


def task_fields(state: State, task: Task) -> dict[str, Any]:
    plan = task.plan
    return {
        "id": task.id,
        "title": plan.title,
        "group": plan.group,
        "state": task.state,
        "attempts": task.attempts,
        "proof": outcome.proof(state, task),
    }
