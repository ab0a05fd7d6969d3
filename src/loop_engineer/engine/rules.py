"""What follows from a fact: when a step is tried again, and when a task is retried, skipped or verified."""

from collections.abc import Iterator

from msgspec.structs import replace

from loop_engineer.engine import changed_tests, gate_rules, halts, measure, plan, stages
from loop_engineer.engine import events as e
from loop_engineer.engine.modes import Stage
from loop_engineer.engine.reducer import apply
from loop_engineer.engine.results import Audit, Finding, Learnings, Plan, Result, Texts, Verdict, Writing
from loop_engineer.engine.settings import MAX_TRIES
from loop_engineer.engine.state import Progress, State, Task
from loop_engineer.engine.types import Commit, Failure, Gate, Problem, Question, Snapshot, Step

Decisions = Iterator[e.Event]


def record(state: State, fact: e.Event, at: float) -> list[e.Event]:
    """Apply a fact and all that follows from it; returns the events for the journal.

    Each decision is applied as it is yielded, so a rule sees the effect of the one before.
    """
    wave, before = [state.steps[id] for id in state.wave], state.snapshot
    apply(state, fact, at)
    events = [fact]
    for decision in _decisions(state, fact, wave, before):
        apply(state, decision, at)
        events.append(decision)
    return events


def is_final_review(state: State, step: Step) -> bool:
    """The first release stored no `whole`, and there a lean plan's only task had it."""
    return (
        step.stage == "final"
        or step.whole
        or (
            (step.stage, state.settings.depth, len(state.tasks)) == ("verify", "lean", 1)
            and not (state.settings.items or state.settings.measure)
        )
    )


def open_disputes(state: State, task: Task) -> list[str]:
    """Those of a writer whom reviewers then overruled twice. They are the user's to settle."""
    pending: Texts = ()
    overruled: list[Texts] = []
    for result in (progress.result for progress in state.steps.values() if progress.step.task == task.id):
        if isinstance(result, Writing):
            pending = result.disputes
        elif pending and isinstance(result, Audit | Verdict) and result.verdict in ("block", "fail"):
            overruled.append(pending)
    return list(dict.fromkeys(text for texts in overruled for text in texts)) if len(overruled) > 1 else []


def _decisions(state: State, fact: e.Event, wave: list[Progress], before: Snapshot | None) -> Decisions:
    match fact:
        case e.Rejected():
            yield from _try_again(state, fact)
        case e.Resumed():
            for progress in state.open_steps:
                yield e.Rejected(progress.step.id, "the loop was stopped before it answered", "stopped")
                if _is_wanted(state, progress.step.task):
                    yield e.StepRetried(replace(progress.step, id=len(state.steps) + 1, tries=1, problem=None))
            yield from _block_dependents(state)
        case e.Replied():
            yield from _block_dependents(state)
        case e.Planned():
            yield from _block_dependents(state)
            if state.plan_question:
                yield e.Asked(plan.question(state, state.plan_question))
        case e.WaveClosed():
            assert before
            yield from halts.after_wave(state, before, fact)
            yield from _after_wave(state, fact, wave)
        case e.UnownedTestChanges():
            yield from halts.after_unowned_test_changes(state, fact)
        case e.Gated():
            yield from _after_gate(state, fact.gate)
        case e.Committed():
            yield from _after_commit(state, state.tasks[fact.task], fact.commit)


def _is_wanted(state: State, task: str | None) -> bool:
    """Is the result of an open step? Not if its task has been dropped or changed since."""
    return not task or state.tasks[task].state == "running"


def _try_again(state: State, fact: e.Rejected) -> Decisions:
    step = state.steps[fact.step].step
    if not _is_wanted(state, step.task):
        return
    who = f"The {step.role}" + (f" of {step.task}" if step.task else "")
    tries = "" if fact.kind == "unavailable" else f" in {MAX_TRIES} tries"  # the runner has tried already
    if tries and step.tries < MAX_TRIES:
        yield e.StepRetried(replace(step, id=len(state.steps) + 1, tries=step.tries + 1, problem=fact.problem))
    elif step.stage in stages.ADVISORY:
        yield e.Warned(f"{who} gave no usable result{tries}, so the loop went on without it.", "no result")
    else:
        yield e.Halted(f"{who} gave no usable result{tries}. The last time, {fact.problem}.", kind="no result")


def _after_wave(state: State, fact: e.WaveClosed, wave: list[Progress]) -> Decisions:
    by_stage: dict[tuple[Stage, str | None], dict[int, Result | None]] = {}
    for progress in wave:  # a later try takes the place of an earlier one
        by_stage.setdefault((progress.step.stage, progress.step.task), {})[progress.step.index] = progress.result
    for (stage, id), answers in by_stage.items():
        results = [result for result in answers.values() if result is not None]
        if len(results) < len(answers) and stage not in stages.ADVISORY:
            continue  # the loop halts, and a resume starts this stage again
        if not _is_wanted(state, id):
            continue
        if id:
            yield from _after_task_step(state, state.tasks[id], stage, results, fact)
        elif stage == "final":
            yield from _after_final_review(state, fact, results)
        elif stage == "remember":
            kept = next((result for result in results if isinstance(result, Learnings)), Learnings(summary=""))
            yield e.Learned(kept.learnings, kept.global_learnings)
        elif isinstance(proposed := results and results[0], Plan):
            yield from _after_plan(state, proposed)


def _after_plan(state: State, proposed: Plan) -> Decisions:
    if proposed.research:
        yield e.ResearchAsked(proposed.research)
        return
    # Plans that close the final review's gaps come when the user has long left.
    asks, revises = state.settings.approve_plan and (state.is_revising or not state.tasks), state.is_revising
    yield e.Planned(proposed.tasks, proposed.out_of_scope, plan.left_out(state, proposed.tasks) if revises else ())
    yield from _block_dependents(state)
    if asks and not state.plan_due and any(task.unfinished for task in state.wanted):
        yield e.Asked(plan.question(state, state.next_question))


def _after_task_step(state: State, task: Task, stage: Stage, results: list[Result], wave: e.WaveClosed) -> Decisions:
    reminded = task.failures[-1].reminders if task.failures[task.fresh_from :] else ()
    if stage == "work" and "commit" in reminded and not wave.changed and not task.stale:
        yield from _go_on(state, task, "verify")  # the same files, with another message
    elif stage in stages.REVIEWS and (task.stale or _touched(wave).intersection(task.files)):
        yield e.ReviewInvalidated(task.id)
        yield e.Moved(task.id, "gate")
        if task.invalidations >= MAX_TRIES:
            yield e.Halted(
                f"The files of {task.id} changed during {MAX_TRIES} reviews, so no verdict holds.",
                kind="files",
            )
    elif gave_up := [r for r in results if isinstance(r, Writing) and r.status == "blocked"]:
        if gave_up[0].question:
            yield e.Asked(Question(state.next_question, "question", task.id, gave_up[0].question))
            yield from _block_dependents(state)
        else:
            yield from _skip(state, task, f"its worker could not go on: {gave_up[0].summary}")
    elif paths := wave.put_back.get(task.id):
        problem = Problem(f"The user's uncommitted work was undone, and has been put back: {', '.join(paths[:20])}")
        yield e.TaskRejected(task.id, Failure("gate", (problem,), state.tree, ("put back",)), uses_attempt=False)
    elif stage == "audit" and (problems := _blocking(state, results)):
        yield e.TaskRejected(task.id, Failure("auditor", problems, state.tree), uses_attempt=(again := task.fixed))
        if again:
            yield from _skip(state, task, f"the auditor's block stood after a fix: {problems[0].text}")
        else:
            yield e.Moved(task.id, "work")
    elif stage == "verify" and (problems := _gaps(results) or _unjustified(state, task, results)):
        yield from _retry_or_skip(state, task, Failure("verifier", problems, state.tree))
    else:
        yield from _go_on(state, task, stage)


def _touched(wave: e.WaveClosed) -> set[str]:
    return {*wave.changed, *(wave.undone.paths if wave.undone else ())}


def _go_on(state: State, task: Task, stage: Stage) -> Decisions:
    if later := stages.following(stage, state.settings, task.plan, retrying=bool(task.failures)):
        yield e.Moved(task.id, later)
        return
    was_due = measure.is_due(state)
    yield e.TaskFinished(task.id, "verified")
    if was_due and not measure.is_due(state):
        spare = [one.id for one in state.wanted if one.editable]
        yield from (e.TaskFinished(id, "dropped", "the target was met without it") for id in spare)
    last = next(
        one.step for one in reversed(state.steps.values()) if (one.step.task, one.step.stage) == (task.id, stage)
    )
    if is_final_review(state, last) and state.wanted == [task]:
        yield e.Reviewed()


def _after_commit(state: State, task: Task, commit: Commit) -> Decisions:
    """The writer hears a hook's complaint once, at no attempt."""
    heard = any("commit" in failure.reminders for failure in task.failures)
    if commit.by_hook and not heard and state.turns < state.max_turns and task.plan.group not in state.closed_groups:
        problem = Problem("A hook refused the commit", task.id, commit.problem or "")
        yield e.TaskRejected(task.id, Failure("commit hook", (problem,), state.tree, ("commit",)), uses_attempt=False)
        yield e.Reopened(task.id)


def _retry_or_skip(state: State, task: Task, failure: Failure) -> Decisions:
    earlier = [_signature(old) for old in task.failures[task.fresh_from :] if not old.reminders]
    yield e.TaskRejected(task.id, failure)
    last = failure.problems[0].text
    if task.attempts >= state.settings.max_attempts:
        yield from _skip(state, task, f"attempt {task.attempts} of {state.settings.max_attempts} failed: {last}")
    elif state.settings.stop_on_no_progress and state.mode.writes and _signature(failure) in earlier:
        yield from _skip(state, task, f"the same files failed in the same way twice: {last}")
    else:
        yield e.Moved(task.id, stages.retry(state.settings, by_gate=failure.by == "gate"))


def _signature(failure: Failure) -> tuple[str, ...]:
    return (failure.tree, *(problem.text for problem in failure.problems))


def _skip(state: State, task: Task, reason: str) -> Decisions:
    """Where the goal is a number, a task is only an idea, and one that fails leaves no part of the goal undone."""
    yield e.TaskFinished(task.id, "dropped" if state.settings.measure else "skipped", reason)
    yield from _block_dependents(state)


def _block_dependents(state: State) -> Decisions:
    for later in sorted(state.tasks.values(), key=lambda other: other.plan.group):
        needed = [state.tasks[need] for need in later.plan.needs]
        if later.editable and (gone := next((one for one in needed if one.state == "dropped"), None)):
            yield e.TaskFinished(later.id, "dropped", f"it needs {gone.id}, which was dropped")
        elif later.unfinished and (lost := next((one for one in needed if one.state in ("skipped", "blocked")), None)):
            yield e.TaskFinished(later.id, "blocked", f"it needs {lost.id}, which was {lost.state}")


def _blocking(state: State, results: list[Result]) -> tuple[Problem, ...]:
    problems: list[Problem] = []
    for audit in (result for result in results if isinstance(result, Audit)):
        severe = [finding for finding in audit.findings if finding.severity in state.settings.block_severities]
        if audit.verdict == "block" or severe:
            problems += [Problem(_finding_text(finding)) for finding in audit.findings] or [Problem(audit.summary)]
    return tuple(problems)


def _finding_text(finding: Finding) -> str:
    place = f" ({finding.file}{f':{finding.line}' if finding.line else ''})" if finding.file else ""
    return f"[{finding.severity}] {finding.title}{place}" + (f". Fix: {finding.fix}" if finding.fix else "")


def _gaps(results: list[Result]) -> tuple[Problem, ...]:
    failed = [result for result in results if isinstance(result, Verdict) and result.verdict == "fail"]
    return tuple(Problem(gap) for verdict in failed for gap in verdict.gaps or (verdict.summary,))


def _unjustified(state: State, task: Task, results: list[Result]) -> tuple[Problem, ...]:
    against = [result for result in results if isinstance(result, Verdict) and result.tests_verdict == "unjustified"]
    texts = [text for one in against for text in (f"The changes to tests are not justified: {one.summary}", *one.gaps)]
    return tuple(map(Problem, texts)) if changed_tests.needing(state, task, "ruling") else ()


def _after_final_review(state: State, fact: e.WaveClosed, results: list[Result]) -> Decisions:
    if any(task.unfinished for task in state.wanted):
        return  # the user has added a task meanwhile, and the review comes again after it
    if state.files & _touched(fact):
        yield e.ReviewInvalidated()
        if state.invalidations >= MAX_TRIES:
            yield e.Halted(
                f"The loop's files changed during {MAX_TRIES} final reviews, so no verdict holds.",
                kind="files",
            )
    elif problems := _gaps(results):
        yield _final_failed(state, Failure("verifier", problems, state.tree))
    else:
        yield e.Reviewed()


def _final_failed(state: State, failure: Failure) -> e.FinalFailed:
    return e.FinalFailed(failure, replan=state.replans < state.settings.max_replans)


def _after_gate(state: State, gate: Gate) -> Decisions:
    if gate.kind == "baseline" and gate.problems:
        yield e.Halted(f"{gate.problems[0].text}. Mend that and resume, or start a new loop.", kind="checks")
    elif gate.kind == "baseline" and state.mode.needs_baseline:
        for run in (run for run in gate.runs if run.status == "could not start"):
            fix = "Make it run and resume, or name other checks with `resume --check`."
            yield e.Halted(f"The check `{run.command}` could not start ({run.note}). {fix}", kind="checks")
    elif gate.kind == "final" and gate.problems and state.all_verified:
        yield _final_failed(state, Failure("gate", gate.problems, state.tree))
    elif len(gate.tasks) > 1 and any(state.mode.writes_code or not problem.task for problem in gate.problems):
        yield e.BatchSplit(gate.tasks)
    else:
        for task in (state.tasks[id] for id in gate.tasks):
            if problems := tuple(problem for problem in gate.problems if problem.task in (None, task.id)):
                yield from _retry_or_skip(state, task, Failure("gate", problems, state.tree))
            elif why := measure.dead_end(state, task):
                yield from _skip(state, task, why)
            elif (failure := gate_rules.failure(state, task)) and failure.reminders:
                yield e.TaskRejected(task.id, failure, uses_attempt=False)
                yield e.Moved(task.id, "work")
            elif failure:
                yield from _retry_or_skip(state, task, failure)
            elif question := gate_rules.question(state, task):
                yield e.Asked(question)
                yield from _block_dependents(state)
            else:
                yield from _go_on(state, task, "gate")
