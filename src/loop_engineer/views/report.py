"""The report, for someone who was away: report.json as it is, and REPORT.md from it."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import get_args

from msgspec import Struct

from loop_engineer.engine.results import Audit, Texts, Verdict, Writing
from loop_engineer.engine.settings import SUCCESS, Depth, Mode, Outcome, Severity
from loop_engineer.engine.state import State, Task, TaskState
from loop_engineer.engine.types import CheckRun, Usage
from loop_engineer.store.paths import Folder


class RunReport(Struct):
    status: str
    passed: int | None
    failed: int | None
    skipped: int | None
    note: str
    log: str


class CheckReport(Struct):
    command: str
    before: RunReport | None
    after: RunReport | None


class TaskReport(Struct, kw_only=True):
    id: str
    title: str
    state: TaskState
    attempts: int
    reason: str
    summary: str
    criteria: Texts
    evidence: Texts
    failures: list[str]
    notes: Texts
    files: list[str]
    patches: list[str]
    commit: str | None
    commit_problem: str | None
    commit_command: str | None


class FindingReport(Struct):
    task: str
    severity: Severity
    title: str
    file: str
    line: int | None
    quote: str
    fix: str
    confirmed: bool
    doubt: str | None


class Spend(Struct):
    role: str
    calls: int
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None  # None is unknown
    unpriced_calls: int


class Report(Struct, kw_only=True):
    version: int = 1
    loop: str
    dir: str
    outcome: Outcome | None
    reason: str | None
    goal: str
    mode: Mode
    depth: Depth
    started: str
    seconds: int
    turns: int
    max_turns: int
    calls: int
    checks: list[CheckReport]
    tasks: list[TaskReport]
    final_review: Texts
    gaps: list[str]
    findings: list[FindingReport]
    follow_ups: list[str]
    open_questions: list[str]
    unverified: list[str]  # a task's changes that are still in place
    other_changes: list[str]  # no task's: they may be the user's
    warnings: list[str]
    unanswered: list[str]  # steps that gave no usable result
    spend: list[Spend]
    worktree: str | None
    branch: str | None
    next: list[str]  # commands


def report(folder: Folder, state: State) -> Report:
    dir, tasks = folder.relative(folder.path), list(state.tasks.values())
    last = state.final_gate.runs if state.final_gate else state.reference if len(state.gates) > 1 else ()
    before = {run.command: run for run in (state.baseline.runs if state.baseline else ())}
    after = {run.command: run for run in last}
    unverified = {path for t in tasks if t.state != "verified" for path in (*t.files, *t.conflicts)}
    verdicts = state.results(Verdict, stage="final")[-state.settings.reviewers :] if state.reviewed else []
    gaps = (
        state.final_failure.problems if state.final_failure else state.final_gate.problems if state.final_gate else ()
    )
    return Report(
        loop=state.id,
        dir=dir,
        outcome=state.outcome,
        reason=state.reason,
        goal=state.settings.goal,
        mode=state.settings.mode,
        depth=state.settings.depth,
        started=datetime.fromtimestamp(state.created, UTC).isoformat(timespec="seconds"),
        seconds=round(state.updated - state.created),
        turns=state.turns,
        max_turns=state.max_turns,
        calls=len(state.steps),
        checks=[
            CheckReport(c.command, _run(before.get(c.command), dir), _run(after.get(c.command), dir))
            for c in state.checks
        ],
        tasks=[_task(state, task, dir) for task in tasks],
        final_review=tuple(text for verdict in verdicts for text in verdict.evidence),
        gaps=[problem.text for problem in gaps],
        findings=findings(state),
        follow_ups=_follow_ups(state),
        open_questions=[question for task in tasks for question in _open_questions(state, task)],
        unverified=sorted(unverified.union(state.unclosed)),
        other_changes=sorted(state.unowned),
        warnings=state.warnings,
        unanswered=[f"Step {id}, {p.step.role}: {p.rejected}" for id, p in state.steps.items() if p.rejected],
        spend=spend(state),
        worktree=state.worktree.project if state.worktree else None,
        branch=state.worktree.branch if state.worktree else state.settings.branch,
        next=_commands(state),
    )


def findings(state: State) -> list[FindingReport]:
    """An audit's findings: the confirmed first, the gravest first."""
    found = [
        FindingReport(task.id, f.severity, f.title, f.file, f.line, f.quote, f.fix, not checked.doubt, checked.doubt)
        for task in state.tasks.values()
        for checked in task.findings
        if (f := checked.finding)
    ]
    return sorted(found, key=lambda one: (not one.confirmed, get_args(Severity).index(one.severity)))


def spend(state: State) -> list[Spend]:
    by_role: dict[str, list[Usage]] = {}
    for progress in (progress for progress in state.steps.values() if progress.usage):
        by_role.setdefault(progress.step.role, []).extend(progress.usage)
    return [
        Spend(
            role,
            len(calls),
            _known([call.input_tokens for call in calls]),
            _known([call.output_tokens for call in calls]),
            round(sum(costs), 6) if (costs := [call.cost for call in calls if call.cost is not None]) else None,
            len(calls) - len(costs),
        )
        for role, calls in by_role.items()
    ]


def _known(counts: list[int | None]) -> int | None:
    return sum(filter(None, counts)) if any(count is not None for count in counts) else None


def _run(run: CheckRun | None, dir: str) -> RunReport | None:
    if not run:
        return None
    passed, failed, skipped = (
        (run.counts.passed, run.counts.failed, run.counts.skipped) if run.counts else (None, None, None)
    )
    return RunReport(run.status, passed, failed, skipped, run.note, f"{dir}/{run.log}")


def _task(state: State, task: Task, dir: str) -> TaskReport:
    work = [p.result for p in state.steps.values() if (p.step.task, p.step.stage) == (task.id, "work") and p.result]
    verdicts = state.results(Verdict, task.id)[-state.settings.reviewers :] if task.state == "verified" else []
    return TaskReport(
        id=task.id,
        title=task.plan.title,
        state=task.state,
        attempts=task.attempts,
        reason=task.reason,
        summary=work[-1].summary if work else "",
        criteria=task.plan.criteria,
        evidence=tuple(text for verdict in verdicts for text in verdict.evidence),
        failures=[
            f"{failure.by}: {'; '.join(problem.text for problem in failure.problems)}" for failure in task.failures
        ],
        notes=task.gate.notes.get(task.id, ()) if task.gate else (),
        files=task.files,
        patches=[f"{dir}/{patch}" for patch in task.patches],
        commit=task.commit.sha if task.commit else None,
        commit_problem=task.commit.problem if task.commit else None,
        commit_command=task.commit.command if task.commit else None,
    )


def _follow_ups(state: State) -> list[str]:
    """What reviewers noticed in work that they let pass."""
    found = [gap for verdict in state.results(Verdict) if verdict.verdict == "pass" for gap in verdict.gaps]
    for task in (task for task in state.tasks.values() if task.state == "verified"):
        for audit in state.results(Audit, task.id, "audit")[-state.settings.reviewers :]:
            found += [f"{task.id}: {f.title}" + (f" ({f.file})" if f.file else "") for f in audit.findings]
    return list(dict.fromkeys(found))


def _open_questions(state: State, task: Task) -> Iterable[str]:
    """The disputes of a writer whom reviewers then overruled twice."""
    pending: Texts = ()
    overruled: list[Texts] = []
    for result in (progress.result for progress in state.steps.values() if progress.step.task == task.id):
        if isinstance(result, Writing):
            pending = result.disputes
        elif pending and isinstance(result, Audit | Verdict) and result.verdict in ("block", "fail"):
            overruled.append(pending)
    return dict.fromkeys(f"{task.id}: {text}" for texts in overruled for text in texts) if len(overruled) > 1 else ()


def _commands(state: State) -> list[str]:
    commands = [f"loop-engineer diff {state.id}"] if state.files else []
    if state.outcome and state.outcome not in SUCCESS:
        more = f" --max-turns {state.max_turns + 10}" if state.turns >= state.max_turns else ""
        commands.append(f"loop-engineer {'run --' if state.run_options else ''}resume {state.id}{more}")
    if state.worktree and state.files and not state.applied:
        commands.append(f"loop-engineer apply {state.id}")
    return commands
