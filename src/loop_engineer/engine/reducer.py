"""Fold events into state: what each means for turns, attempts and the like.

Stored loops are folded by this code too, so a new rule belongs in `rules.py`, whose decisions are stored as events.
"""

from typing import assert_never

from loop_engineer.engine import events as e
from loop_engineer.engine.results import Resources, Texts
from loop_engineer.engine.state import Progress, State, Task
from loop_engineer.engine.types import Gate, Step, Write


def begin(event: e.Created, at: float) -> State:
    settings = event.settings
    return State(event.loop, event.uid, settings, at, at, settings.checks, settings.max_turns)


def apply(state: State, event: e.Event, at: float) -> None:
    state.events += 1
    if not (state.outcome or state.unattended or isinstance(event, e.Paused | e.Resumed)):  # a runner counts its own
        state.worked += at - state.updated
    state.updated = at
    match event:
        case e.Created():
            raise ValueError("a loop is created once")
        case e.SnapshotTaken():
            state.first, state.snapshot = state.first or event.snapshot, event.snapshot
            if event.by == "others":
                _changed_by_others(state, event.changed)
            elif event.by == "checks":
                state.check_outputs.update(event.changed)
        case e.WaveOpened():
            _wave_opened(state, event.steps, at)
        case e.StepRetried():
            _open_step(state, event.step, at)
        case e.StepsDispatched():
            for progress in (state.steps[id] for id in event.steps):
                progress.dispatched, progress.last_heard, progress.suffix = True, at, event.suffix
        case e.Noted():
            state.steps[event.step].note, state.steps[event.step].last_heard = event.text, at
        case e.Answered():
            state.steps[event.step].result, state.steps[event.step].closed = event.result, at
            state.unshared |= isinstance(event.result, Resources)
        case e.Rejected():
            progress = state.steps[event.step]
            progress.rejected, progress.rejection, progress.closed = event.problem, progress.rejection or event.kind, at
        case e.UnownedTestChanges() | e.Paused():
            pass
        case e.WaveClosed():
            _wave_closed(state, event)
        case e.Gated():
            _gated(state, event.gate, at)
        case e.Planned():
            for plan in event.tasks:
                id = f"T{len(state.tasks) + 1}"
                state.tasks[id] = Task(id, plan)
            state.final_gate = state.final_failure = None
            state.plan_due, state.reviewed, state.rechecks = False, False, 0
        case e.Batched():
            for id in event.tasks:
                state.tasks[id].state = "running"
        case e.Moved():
            state.tasks[event.task].stage = event.stage
        case e.TaskRejected():
            task = state.tasks[event.task]
            task.failures.append(event.failure)
            task.in_attempt = not event.uses_attempt
            task.fixed = not event.uses_attempt
        case e.ReviewInvalidated():
            (state.tasks[event.task] if event.task else state).invalidations += 1
        case e.BatchSplit():
            for task in (state.tasks[id] for id in event.tasks):
                task.serial, task.revert_due, task.state, task.stage = True, True, "open", "work"
        case e.TaskFinished():
            task = state.tasks[event.task]
            task.state, task.reason, task.revert_due = event.state, event.reason, event.state == "skipped"
            if event.state == "verified" and task.gate:
                state.reference = task.gate.runs
        case e.Reverted():
            _reverted(state, state.tasks[event.task], event)
        case e.Committed():
            state.tasks[event.task].commit = event.commit
        case e.GroupClosed():
            state.closed_groups.add(event.group)
            state.to_remember.append(event.group)
        case e.Learned():
            state.learnings += event.learnings
            state.to_share += event.for_all
            state.unshared |= bool(event.for_all)
            state.to_remember = []
        case e.Shared():
            state.unshared, state.shared, state.to_share = False, state.shared + state.to_share, []
        case e.Reviewed():
            state.reviewed = True
        case e.FinalFailed():
            state.final_failure, state.plan_due = event.failure, event.replan
            state.replans += event.replan
        case e.Warned():
            state.warnings[event.text] = event.kind
        case e.Halted():
            state.halt = state.halt or event.reason
            state.awaiting_user += event.asks_about
        case e.Ended():
            state.outcome, state.reason, state.unclosed = event.outcome, event.reason, event.changed
            state.left, state.ended = event.left, at
        case e.Resumed():
            _resumed(state, event)
        case e.Steered():
            state.steering.append(event.text)
        case e.RunConfigured():
            state.run_options, state.unattended = event.options, True
        case e.WorktreeMade():
            state.worktree = event.worktree
        case e.Applied():
            state.applied = event.tree
        case e.Called():
            progress = state.steps[event.step]
            progress.provider, progress.model, progress.last_heard = event.provider, event.model, at
        case e.Spent():
            state.steps[event.step].usage.append(event.usage)
        case e.TimeUsed():
            state.run_seconds += event.seconds
            state.worked += event.seconds
        case _:
            assert_never(event)


def _open_step(state: State, step: Step, at: float) -> None:
    state.steps[step.id] = Progress(step, opened=at, last_heard=at)
    state.wave.append(step.id)


def _wave_opened(state: State, steps: tuple[Step, ...], at: float) -> None:
    state.turns += any(step.stage == "work" for step in steps)
    for step in steps:
        _open_step(state, step, at)
        if step.stage == "work" and step.task:
            task = state.tasks[step.task]
            task.attempts += not task.in_attempt
            task.in_attempt = True
            if task.reference is None:
                task.reference = state.reference


def _wave_closed(state: State, event: e.WaveClosed) -> None:
    owned = {path for paths in event.owned.values() for path in paths}
    for id, files in event.owned.items():
        task = state.tasks[id]
        task.writes.append(Write(state.tree, event.snapshot.tree, files))
        for path in (set(event.changed) - owned).union(files):
            task.touched.setdefault(path, state.tree)
    _changed_by_others(state, tuple(path for path in event.changed if path not in owned))
    state.snapshot, state.wave = event.snapshot, []


def _changed_by_others(state: State, paths: Texts) -> None:
    if not paths:
        return
    state.unowned.update(paths)
    if state.final_gate:
        state.final_gate = None
        state.rechecks += 1
    for task in state.tasks.values():
        if set(task.files).intersection(paths):
            task.stale, state.reviewed = True, False


def _gated(state: State, gate: Gate, at: float) -> None:
    state.gates.append((at, gate))
    state.checks = state.checks or gate.found
    if gate.kind == "baseline":
        state.baseline, state.reference = gate, gate.runs
    elif gate.kind == "reference":
        state.reference, state.reference_stale = gate.runs, False
    elif gate.kind == "final":
        state.final_gate = gate
    for task in (state.tasks[id] for id in gate.tasks):
        task.gate, task.stale, task.findings = gate, False, gate.findings.get(task.id, ())


def _reverted(state: State, task: Task, event: e.Reverted) -> None:
    for path in set(task.files).difference(event.conflicts):
        task.touched.pop(path, None)
    if event.patch:
        task.patches.append(event.patch)
        state.reference_stale |= task.reference != state.reference
    task.writes, task.conflicts, task.revert_due, task.reference = [], event.conflicts, False, None


def _resumed(state: State, event: e.Resumed) -> None:
    state.max_turns, state.unattended = event.max_turns, bool(state.worktree)
    for progress in state.open_steps:
        progress.rejection = "stopped"  # the rejection that follows has no kind in format 1
    if not state.outcome:  # only its agents were lost, so its counters stand
        return
    state.outcome = state.reason = state.halt = state.final_gate = None
    state.unclosed = ()
    state.invalidations = state.rechecks = state.replans = 0
    for path in (*event.user_edits, *state.awaiting_user):
        state.user_edits[path] = state.tree
    state.unowned.difference_update(event.user_edits)
    state.awaiting_user = ()
    if not state.steps:
        state.baseline = None
    if not state.plan_due:
        state.final_failure = None
    for task in state.tasks.values():
        task.invalidations = 0
        for path in event.user_edits:
            task.touched.pop(path, None)
        task.touched |= event.bases.get(task.id, {})
        if task.state in ("skipped", "blocked"):
            task.state, task.reason, task.stage = "open", "", "work" if task.attempts else None
            task.attempts, task.in_attempt, task.fixed, task.fresh_from = 0, False, False, len(task.failures)
            state.closed_groups.discard(task.plan.group)
