"""The report, for someone who was away: report.json as it is, and REPORT.md from it."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal, get_args

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, astuple

from loop_engineer.base.errors import UserError
from loop_engineer.base.redact import redact
from loop_engineer.base.templates import printable
from loop_engineer.engine import changed_tests, liveness, rules
from loop_engineer.engine.results import Audit, Finding, Texts, Verdict
from loop_engineer.engine.settings import SUCCESS, Depth, Mode, Severity
from loop_engineer.engine.state import State, Task
from loop_engineer.engine.types import CheckRun, Evidence, Usage
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import Folder
from loop_engineer.views import next_commands
from loop_engineer.views.model import (
    ItemSummary,
    LoopSummary,
    TaskSummary,
    item_summaries,
    loop_fields,
    moment,
    task_fields,
)

# What was asked for; and paths and commands, which must work as they are printed.
_EXACT = {
    *(
        "goal",
        "criteria",
        "loop",
        "dir",
        "command",
        "log",
        "test",
        "proof_tests",
        "file",
        "files",
        "patches",
        "commit_command",
    ),
    *("unverified", "other_changes", "worktree", "branch", "next", "follows", "pull_request"),
}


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
    flaky: bool  # at some gate it passed only at its second run
    written_by_loop: bool
    out_of_scope: bool


class TestChangeReport(Struct, kw_only=True):
    task: str
    test: str
    kind: str
    what: str
    was_failing: bool
    old_form: str | None  # on the new code: passes or fails
    why: str | None  # as the writer declared it
    allowed_by: Literal["user", "verifier", "plan"] | None  # None where it needs nobody, or still waits for the user


class TaskReport(TaskSummary, kw_only=True):
    reason: str
    summary: str
    criteria: Texts
    evidence: Texts
    failures: list[str]
    notes: Texts
    proof_tests: Texts
    proof_is_weak: bool
    not_established: str | None  # why the runs across the change could not be trusted
    behaviour_changed: Texts
    files: list[str]
    patches: list[str]
    commit: str | None
    commit_problem: str | None
    commit_command: str | None


class FindingReport(Finding, frozen=True, omit_defaults=False, kw_only=True):
    task: str
    confirmed: bool
    doubt: str | None


class Spend(Struct):
    role: str
    calls: int
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None  # None is unknown
    unpriced_calls: int


class RemarkReport(Struct):
    kind: str  # steer, replan, approve, answer or edit
    text: str
    question: str | None  # its text


class Size(Struct):
    files: int
    added: int
    removed: int


class Account(LoopSummary, kw_only=True):
    """What the report and the dashboard both show."""

    caveat: str | None  # why the checks may fail in a clone of its commits, or in the checkout after `apply`
    goal: str
    mode: Mode
    depth: Depth
    started: str
    seconds: int
    items: list[ItemSummary]
    pull_request: str | None
    headless: bool
    waits_for_reply: bool
    follows: str | None
    remarks: list[RemarkReport]  # the user's own
    test_changes: list[TestChangeReport]
    inherited_test_changes: list[str] = []  # the tests that a followed loop changed, whose work is part of this one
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


class Report(Account, kw_only=True):
    checks: list[CheckReport]
    tasks: list[TaskReport]
    size: Size | None  # of what `diff` shows


def report(folder: Folder, state: State | None = None, *, sized: bool = True) -> Report:
    state = state or Journal(folder).state
    now = moment(folder, state)
    dir, tasks = folder.relative(folder.path), list(state.tasks.values())
    last = state.final_gate.runs if state.final_gate else state.reference if len(state.gates) > 1 else ()
    before = {run.command: run for run in (state.baseline.runs if state.baseline else ())}
    after = {run.command: run for run in last}
    unverified = {path for t in tasks if t.state != "verified" for path in (*t.files, *t.conflicts)}
    verdicts = state.results(Verdict, stage="final")[-state.settings.reviewers :] if state.reviewed else []
    failure = state.final_failure or state.final_gate
    flaky = {run.command for _, gate in state.gates for run in gate.runs if run.flaky}
    whole = Report(
        **loop_fields(folder, state, now),
        caveat=caveat(state),
        goal=state.settings.goal,
        mode=state.settings.mode,
        depth=state.settings.depth,
        started=datetime.fromtimestamp(state.created, UTC).isoformat(timespec="seconds"),
        seconds=round(liveness.working_seconds(state, now)),
        waits_for_reply=state.waits_for_reply,
        items=item_summaries(state),
        pull_request=state.pull_request,
        headless=state.run_options is not None,
        follows=state.settings.follows.loop if state.settings.follows else None,
        remarks=[
            RemarkReport(one.kind, one.text, one.question.text if one.question else None) for one in state.remarks
        ],
        size=_size(folder, state) if sized else None,
        checks=[
            CheckReport(
                c.label,
                _run(before.get(c.label), dir),
                _run(after.get(c.label), dir),
                flaky=c.label in flaky,
                written_by_loop=state.detects_checks and c not in state.settings.checks,
                out_of_scope=c.label in state.out_of_scope,
            )
            for c in state.checks
        ],
        tasks=[_task(state, task, dir) for task in tasks],
        test_changes=[one for task in tasks for one in _test_changes(state, task)],
        inherited_test_changes=[*changed_tests.inherited(state)],
        final_review=tuple(text for verdict in verdicts for text in verdict.evidence),
        gaps=[problem.text for problem in (failure.problems if failure else ())],
        findings=findings(state),
        follow_ups=_follow_ups(state),
        open_questions=[f"{task.id}: {text}" for task in tasks for text in rules.open_disputes(state, task)],
        unverified=sorted(unverified.union(state.unclosed)),
        other_changes=sorted(state.unowned),
        warnings=[*state.warnings],
        unanswered=[f"Step {id}, {p.step.role}: {p.rejected}" for id, p in state.steps.items() if p.rejected],
        spend=spend(state),
        worktree=state.worktree.project if state.worktree else None,
        branch=state.worktree.branch if state.worktree else state.settings.branch,
        next=next_commands.commands(folder, state, liveness.run_state(state, now)),
    )
    return msgspec.convert(_masked(msgspec.to_builtins(whole)), Report)


def _masked(value: object) -> object:
    """The journal holds plans and gaps as they were written. A report is passed around, so it holds no secret."""
    if isinstance(value, dict):
        return {name: item if name in _EXACT else _masked(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_masked(item) for item in value]
    return redact(printable(value)) if isinstance(value, str) else value


def findings(state: State) -> list[FindingReport]:
    """An audit's findings: the confirmed first, the gravest first."""
    found = [
        FindingReport(**asdict(checked.finding), task=task.id, confirmed=not checked.doubt, doubt=checked.doubt)
        for task in state.tasks.values()
        for checked in task.findings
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
    passed, failed, skipped = astuple(run.counts) if run.counts else (None, None, None)
    return RunReport(run.status, passed, failed, skipped, run.note, f"{dir}/{run.log}")


def _task(state: State, task: Task, dir: str) -> TaskReport:
    work = [p.result for p in state.steps.values() if (p.step.task, p.step.stage) == (task.id, "work") and p.result]
    verdicts = state.results(Verdict, task.id)[-state.settings.reviewers :] if task.state == "verified" else []
    shown = task.evidence if task.state == "verified" or task.question else Evidence()
    return TaskReport(
        **task_fields(state, task),
        reason=task.reason,
        summary=work[-1].summary if work else "",
        criteria=task.plan.criteria,
        evidence=tuple(text for verdict in verdicts for text in verdict.evidence),
        failures=[
            f"{failure.by}: {'; '.join(problem.text for problem in failure.problems)}" for failure in task.failures
        ],
        notes=task.gate.notes.get(task.id, ()) if task.gate else (),
        proof_tests=shown.proof,
        proof_is_weak=shown.weak,
        not_established=shown.unknown or None,
        behaviour_changed=shown.behaviour,
        files=task.files,
        patches=[f"{dir}/{patch}" for patch in task.patches],
        commit=task.commit.sha if task.commit else None,
        commit_problem=task.commit.problem if task.commit else None,
        commit_command=task.commit.command if task.commit else None,
    )


def _test_changes(state: State, task: Task) -> Iterator[TestChangeReport]:
    """Those that stand or wait for the user, the gravest first."""
    reasons = changed_tests.reasons(state, task)
    changes = task.evidence.changes if task.state == "verified" or task.question else ()
    for one in sorted(changes, key=lambda one: (not one.failing, one.kind == "kept")):
        by: Literal["user", "verifier", "plan"] | None = "plan"
        if one.kind == "kept" or changed_tests.is_approved(state, task, one) or task.question:
            by = "user" if one.kind != "kept" and changed_tests.is_approved(state, task, one) else None
        elif changed_tests.needs(state, task, one).ruling:
            by = "verifier"
        yield TestChangeReport(
            task=task.id,
            test=one.test,
            kind=one.kind,
            what=one.what,
            why=reasons.get(one),
            was_failing=one.failing,
            old_form=one.old_form or None,
            allowed_by=by,
        )


def _follow_ups(state: State) -> list[str]:
    """What reviewers noticed in work that they let pass."""
    found = [gap for verdict in state.results(Verdict) if verdict.verdict == "pass" for gap in verdict.gaps]
    for task in (task for task in state.tasks.values() if task.state == "verified"):
        for audit in state.results(Audit, task.id, "audit")[-state.settings.reviewers :]:
            found += [f"{task.id}: {f.title}" + (f" ({f.file})" if f.file else "") for f in audit.findings]
    return list(dict.fromkeys(found))


def caveat(state: State) -> str | None:
    if state.outcome not in SUCCESS:
        return None
    found = [state.delivery.caveat] if state.delivery and state.delivery.caveat else []
    if state.applying:
        found.append("an `apply` was cut off, so run it again")
    elif state.applied and state.applied.beside and state.checks:
        found.append(
            f"the checks have not run together with the other changes to {', '.join(state.applied.beside[:5])}"
        )
    return "; and ".join(found) or None


def _size(folder: Folder, state: State) -> Size | None:
    """None where the snapshots are gone, as in a clone."""
    if not state.first or not (folder.store / "git").is_dir():
        return None
    from loop_engineer.git import changes
    from loop_engineer.git.snapshot_store import store_of

    with suppress(UserError, OSError):
        return Size(*changes.size(store_of(folder, state), state))
    return None
