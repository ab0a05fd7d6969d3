"""Fold events into state: what each means for turns, attempts and the like.

Stored loops are folded by this code too, so a new rule belongs in `rules.py`, whose decisions are stored as events.
"""

from typing import assert_never

from msgspec.structs import replace

from loop_engineer.engine import events as e
from loop_engineer.engine.results import PlannedTask, Resources, Texts
from loop_engineer.engine.state import Progress, Remark, State, Task
from loop_engineer.engine.types import Gate, Question, Step, Write


def begin(event: e.Created, at: float) -> State:
    settings = event.settings
    amendable = (settings.find_checks, settings.may_change_tests, settings.allow_old_failures)
    return State(event.loop, event.uid, settings, at, at, settings.checks, settings.max_turns, *amendable)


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
            state.under_checks = event.changed if event.by == "checks" else None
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
            _planned(state, event)
        case e.ResearchAsked():
            state.research_asked = event.questions
        case e.Batched():
            for id in event.tasks:
                state.tasks[id].state = "running"
        case e.Moved():
            state.tasks[event.task].stage = event.stage
            state.tasks[event.task].revised &= event.stage != "gate"
        case e.TaskRejected():
            task = state.tasks[event.task]
            task.failures.append(event.failure)
            if event.failure.by == "gate":
                state.sent_back.setdefault(len(state.gates), []).extend(one.text for one in event.failure.problems)
            task.in_attempt = not event.uses_attempt
            task.fixed = not event.uses_attempt and (task.fixed or event.failure.by == "auditor")
        case e.ReviewInvalidated():
            (state.tasks[event.task] if event.task else state).invalidations += 1
        case e.BatchSplit():
            for task in (state.tasks[id] for id in event.tasks):
                task.serial, task.revert_due, task.state, task.stage = True, True, "open", "work"
        case e.TaskFinished():
            task = state.tasks[event.task]
            task.state, task.reason = event.state, event.reason
            task.revert_due |= event.state in ("skipped", "dropped")
            state.fruitless = (
                0 if event.state == "verified" else state.fruitless + (event.state == "dropped" and task.attempts > 0)
            )
            task.revised &= event.state == "blocked"
            task.question = None if event.state == "dropped" else task.question
            if event.state == "verified" and task.gate:
                _verified(state, task, task.gate)
        case e.Reverted():
            _reverted(state, state.tasks[event.task], event)
        case e.Asked(question=Question(kind="plan") as question):
            if state.reason and (old := state.questions.get(question.id)):  # the user has edited the plan
                state.reason = state.reason.replace(old.text, question.text)
            state.questions[question.id], state.plan_question = question, question.id
        case e.Asked(question=question):
            state.questions[question.id], task = question, state.tasks[question.task or ""]
            task.question, task.state, task.revert_due = question.id, "blocked", True
            task.reason = f"it waits for your answer to {question.id}"
        case e.Replied():
            _replied(state, state.questions[event.question], event.answer)
        case e.Restored():
            _restored(state, state.tasks[event.task], event.write)
        case e.Amended():
            state.may_change_tests += event.may_change_tests
            state.allow_old_failures |= event.allow_old_failures
            state.final_gate = None
            if event.checks:
                state.checks, state.detects_checks, state.out_of_scope = event.checks, False, ()
                state.reference_stale = bool(state.baseline)
        case e.Committed():
            state.tasks[event.task].commit = event.commit
        case e.Ticked():
            state.tasks[event.task].ticked, state.tasks[event.task].tick = True, event.write
            state.verified_tree = state.tree
        case e.Published():
            state.pull_request, state.published = event.url, True
        case e.Reopened():
            task, state.reviewed = state.tasks[event.task], False
            task.state, task.stage, task.commit = "running", "work", None
        case e.Delivered():
            state.delivery = event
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
            state.left, state.ended, state.limit = event.left, at, event.limit
        case e.Resumed():
            _resumed(state, event)
        case e.Steered():
            state.remarks.append(Remark("replan" if event.replan else "steer", event.text))
            if event.replan:
                _to_revise(state, event.text)
        case e.RunConfigured():
            state.run_options, state.sandbox, state.unattended = event.options, event.sandbox, True
        case e.WorktreeMade():
            state.worktree = event.worktree
        case e.Applied():
            state.applies.append((state.applying, event))
            state.applying, state.ever_applied = None, event
        case e.Applying():
            state.applying = event
        case e.Unapplied():
            state.applies, state.applying = state.applies if state.applying else state.applies[:-1], None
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
        if step.stage == "plan":
            state.revising = len(state.to_revise)
        if step.stage == "work" and step.task:
            task = state.tasks[step.task]
            task.attempts += not task.in_attempt
            task.in_attempt = True
            if task.reference is None:
                task.reference, task.began, task.user_edits = state.reference, state.reference_tree, set()


def _wave_closed(state: State, event: e.WaveClosed) -> None:
    owned = {path for paths in event.owned.values() for path in paths}
    for id, files in event.owned.items():
        task = state.tasks[id]
        task.writes.append(Write(state.tree, event.snapshot.tree, files))
        for path in (set(event.changed) - owned).union(files):
            task.touched.setdefault(path, state.tree)
    _changed_by_others(state, tuple(path for path in event.changed if path not in owned))
    state.snapshot, state.wave, state.midway = event.snapshot, [], ()
    state.uncovered.update(event.uncovered)
    state.put_back.update(*event.put_back.values())
    state.dropped.update(event.dropped)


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
    if state.under_checks is not None:
        state.gate_outputs = [*state.gate_outputs[-1:], state.under_checks]
    if gate.kind != "task" or not state.checks:  # else they come with their task, once it is verified
        state.checks += gate.found
    if gate.kind != "task":
        state.best = gate.samples or state.best
    if gate.kind in ("baseline", "reference"):
        state.reference_tree = state.tree
    if gate.kind == "baseline":
        state.baseline, state.reference = gate, gate.runs
    elif gate.kind == "reference":
        state.reference, state.reference_stale = gate.runs, False
    elif gate.kind == "final":
        state.final_gate, state.delivery = gate, None
    for task in (state.tasks[id] for id in gate.tasks):
        task.gate, task.stale, task.findings = gate, False, gate.findings.get(task.id, ())


def _verified(state: State, task: Task, gate: Gate) -> None:
    state.reference, state.reference_tree, state.verified_tree = gate.runs, state.tree, state.tree
    state.best = gate.samples or state.best
    # Those runs saw the work of the others at that gate too, which may have been reverted since.
    state.reference_stale |= any(state.tasks[id].state not in ("running", "verified") for id in gate.tasks)
    state.checks += tuple(check for check in gate.found if state.detects_checks and check not in state.checks)
    for path, (tree, tests) in task.evidence.pins.items():
        earlier, known = state.pins.get(path, (tree, ()))
        state.pins[path] = earlier, (*known, *tests)
    ruled = {change.test for change in task.evidence.changes if change.kind != "kept"}
    left = {
        path: (tree, tuple(t for t in tests if f"{path}::{t}" not in ruled))
        for path, (tree, tests) in state.pins.items()
    }
    state.pins = {path: pin for path, pin in left.items() if pin[1]}


def _planned(state: State, event: e.Planned) -> None:
    for plan in event.tasks:
        if plan.id in state.tasks:
            _revised(state, state.tasks[plan.id], replace(plan, id=""))
        else:
            id = f"T{len(state.tasks) + 1}"
            state.tasks[id] = Task(id, replace(plan, id=""))
    for task in (state.tasks[id] for id in event.dropped):
        task.revert_due |= task.state == "running" or bool(task.writes)
        task.state, task.question, task.dropped_by_user = "dropped", None, event.by_user
        task.reason = "you left it out of the plan" if event.by_user else "the planner left it out of the new plan"
    _reopen(state, ("blocked",))
    state.closed_groups -= {task.plan.group for task in state.tasks.values() if task.unfinished}
    state.final_gate = state.final_failure = None
    state.out_of_scope += event.out_of_scope
    state.out_of_ideas = not (event.tasks or event.out_of_scope or event.by_user)
    if event.by_user:
        state.fruitless = 0
        state.remarks.append(Remark("edit", f"dropped {', '.join(event.dropped)}" if event.dropped else ""))
    else:
        state.to_revise = state.to_revise[state.revising :]
    state.plan_due, state.revising, state.reviewed, state.rechecks = bool(state.to_revise), 0, False, 0


def _revised(state: State, task: Task, plan: PlannedTask) -> None:
    """A task that is no longer the same, or has to wait now, begins again from the work that it has done."""
    same = replace(plan, group=task.plan.group, needs=task.plan.needs) == task.plan
    waits = task.state == "running" and any(state.tasks.get(need, task).state != "verified" for need in plan.needs)
    task.plan = plan
    if same and not waits:
        return
    task.revised |= bool(task.attempts) and task.state != "skipped"
    task.revert_due |= task.state == "running" or bool(task.writes)
    task.serial |= task.revised
    task.question = None
    _afresh(task)


def _to_revise(state: State, remark: str) -> None:
    state.to_revise.append(remark)
    state.plan_due, state.plan_question, state.fruitless = True, None, 0


def _replied(state: State, question: Question, answer: str | None) -> None:
    state.remarks.append(Remark("approve" if answer is None else "answer", answer or "", question))
    if not question.task:
        state.plan_question = None
        if answer is not None:
            _to_revise(state, answer)
        return
    task, approves = state.tasks[question.task], answer is None and question.kind == "tests"
    if approves:
        task.approved.update(change.key for change in question.about)
    else:
        task.answers.append((question.text, answer or "Yes."))
    task.question, task.reason, task.stage = None, "", "gate" if approves else "work"
    # A quick reply finds the work still in place.
    task.state, task.revert_due, task.serial = "running" if task.revert_due else "open", False, True
    state.closed_groups.discard(task.plan.group)
    _reopen(state, ("blocked",))


def _restored(state: State, task: Task, write: Write | None) -> None:
    task.kept_aside, task.reference, task.began = [], state.reference, state.reference_tree
    if not write:
        task.stage = "work"
        return
    task.writes.append(write)
    task.touched = dict.fromkeys(write.files, write.before) | task.touched
    state.unowned.difference_update(write.files)


def _reopen(state: State, states: tuple[str, ...]) -> None:
    for task in (task for task in state.tasks.values() if task.state in states and not task.question):
        _afresh(task)
        state.closed_groups.discard(task.plan.group)


def _afresh(task: Task) -> None:
    task.state, task.reason, task.stage = "open", "", "work" if task.attempts or task.revised else None
    task.attempts, task.in_attempt, task.fixed, task.fresh_from = 0, False, False, len(task.failures)


def _reverted(state: State, task: Task, event: e.Reverted) -> None:
    for path in set(task.files).difference(event.conflicts):
        task.touched.pop(path, None)
    state.reference_stale |= bool(task.user_edits)
    state.unowned.update(event.conflicts if task.state == "dropped" else ())  # so the final gate looks at them
    if event.patch:
        task.patches.append(event.patch)
        state.reference_stale |= task.reference != state.reference
    task.kept_aside = task.kept_aside + task.writes if task.question or task.revised else []
    task.writes, task.conflicts, task.revert_due, task.reference = [], event.conflicts, False, None


def _resumed(state: State, event: e.Resumed) -> None:
    state.max_turns, state.published = event.max_turns, False
    # A reply leaves the loop with whoever drove it. A resume may come from a host.
    state.unattended = bool(state.worktree) or (state.unattended and not event.retries)
    for progress in state.open_steps:
        progress.rejection = "stopped"  # the rejection that follows has no kind in format 1
    state.midway += (event.midway,) if event.midway else ()
    if not state.outcome:  # only its agents were lost, so its counters stand
        return
    state.outcome = state.reason = state.halt = state.final_gate = None
    state.unclosed = ()
    state.invalidations = state.rechecks = state.replans = state.fruitless = 0
    state.out_of_ideas = False
    for path in (*event.user_edits, *state.awaiting_user):
        state.user_edits[path] = state.tree
    state.user_edits |= (unjudged := event.bases.get("", {}))
    state.unowned -= set(event.user_edits) - unjudged.keys()
    state.awaiting_user = ()
    if event.user_edits and state.baseline and not any(t.unfinished and t.reference for t in state.tasks.values()):
        state.reference_stale = True
    if not state.steps:
        state.baseline = None
    if not state.plan_due:
        state.final_failure = None
    for task in state.tasks.values():
        task.invalidations = 0
        task.user_edits.update(event.user_edits)
        for path in event.user_edits:
            task.touched.pop(path, None)
        task.touched |= event.bases.get(task.id, {})
    _reopen(state, ("skipped", "blocked") if event.retries else ())
