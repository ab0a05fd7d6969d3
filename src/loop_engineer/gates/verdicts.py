"""The verdicts of the task gate and the final gate on a loop's checks."""

from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from loop_engineer.checks import regressions
from loop_engineer.checks.cases import Case
from loop_engineer.checks.runner import CheckRunner
from loop_engineer.engine.outcome import may_stay_red
from loop_engineer.engine.plan import narrowed
from loop_engineer.engine.settings import Check
from loop_engineer.engine.state import State, Task
from loop_engineer.engine.types import CheckRun, Problem
from loop_engineer.testguard.languages import is_test_side

Judged = tuple[tuple[CheckRun, ...], list[Problem]]


def task_gate(runner: CheckRunner, state: State, checks: Sequence[Check], tasks: Sequence[Task]) -> Judged:
    """The tasks' own checks pass, and nothing that passed before fails. The loop's checks may stay red."""
    runs, problems = [], []
    for check in checks:
        run, before = runner.run(check), _run_of(check, state.reference)
        broken = [] if _red_on_purpose(runner, state, tasks, before, run) else _broken(runner, before, run)
        if broken and run.status != "timed out":  # once more before blaming: the test may be flaky
            first, run = broken, runner.run(check, afresh=True)
            broken = [what for what in _broken(runner, before, run) if what in first]
            run = replace(run, flaky=not broken)
        runs.append(run)
        if tests := [what for what in broken if what]:
            problems.append(runner.problem(f"Passed before and now fail: {regressions.named(tests)}", run))
        elif broken:
            problems.append(runner.problem(f"`{check.label}` passed before and now {_outcome(runner, run)}", run))
    for task in tasks:
        for own in filter(None, (narrowed(command, tuple(checks)) for command in task.plan.checks)):
            run = _run_of(own, runs) or runner.run(own)
            if run.status != "passed":
                problems.append(runner.problem(f"`{run.command}` {_outcome(runner, run)}", run, task.id))
    return tuple(runs), list(dict.fromkeys(problems))


def final_gate(runner: CheckRunner, state: State, checks: Sequence[Check], accepted: Collection[str]) -> Judged:
    """Every check passes, and not because a test that was failing has dropped out, whoever dropped it."""
    runs, problems = tuple(_steady(runner, check, _run_of(check, state.reference)) for check in checks), []
    changed = {change.path for task in state.wanted for change in task.evidence.changes}
    # A loop of format 1 has no record of such changes, only of where they were allowed.
    planned = {p for t in state.wanted if t.gate and not t.gate.evidence for p in t.plan.may_change_tests}
    excused = {*state.user_edits, *accepted, *changed, *planned}
    for check, run in zip(checks, runs, strict=True):
        first = _run_of(check, state.baseline.runs if state.baseline else ())
        old = run.status != "passed" and _failed_before(runner, state, run)
        if run.status != "passed" and check.label not in state.out_of_scope and not (old and state.allow_old_failures):
            problems.append(replace(runner.problem(f"`{run.command}` {_outcome(runner, run)}", run), old=old))
        else:
            for earlier in filter(None, (first, _run_of(check, state.reference))):
                problems += _dropped(runner, earlier, run, excused)
    return runs, list(dict.fromkeys(problems))


def _steady(runner: CheckRunner, check: Check, before: CheckRun | None) -> CheckRun:
    """Afresh, since one pass may have been luck. A check that passed at the last gate gets a second run."""
    run = runner.run(check, afresh=True)
    if run.status == "failed" and before and before.status == "passed":
        run = runner.run(check, afresh=True)
        return replace(run, flaky=run.status == "passed")
    return run


def _run_of(check: Check, runs: Sequence[CheckRun]) -> CheckRun | None:
    return next((run for run in runs if run.command == check.label), None)


def _red(runner: CheckRunner, run: CheckRun) -> set[str]:
    return {name for name, case in (runner.cases(run) or {}).items() if case.status in ("failed", "uncollected")}


def _red_on_purpose(
    runner: CheckRunner, state: State, tasks: Sequence[Task], before: CheckRun | None, now: CheckRun
) -> bool:
    """Only new tests fail, and a later task is to make them pass. One that does not compile takes others with it."""
    early = [task for task in tasks if may_stay_red(state, task)]
    if not early or not before or now.status != "failed":
        return False
    old, new = runner.cases(before) or {}, runner.cases(now) or {}
    broken = regressions.broken(old, new)
    if all(is_test_side(path) for task in tasks for path in task.touched) and len(early) == len(tasks):
        return not any(name in new for name in broken)
    files = {path for task in early for path in task.touched}
    fresh = _red(runner, now) - _red(runner, before)
    return bool(fresh) and not broken and all(not new[name].file or new[name].file in files for name in fresh)


def _broken(runner: CheckRunner, before: CheckRun | None, now: CheckRun) -> list[str]:
    """The tests that regressed, and "" if the command as a whole did."""
    if before is None:
        return []
    old, new = runner.cases(before), runner.cases(now)
    if now.status == "passed":  # a make target may ignore a runner's exit code
        return regressions.broken(old or {}, new or {})
    if old and new is None:  # it crashed or hung before it could report
        return [name for name, case in old.items() if case.status == "passed"] if before.status != "passed" else [""]
    return [*regressions.broken(old or {}, new or {}), *([""] if before.status == "passed" else [])]


def _failed_before(runner: CheckRunner, state: State, now: CheckRun) -> bool:
    """Is all that fails now something that failed before the loop?"""
    baseline = state.baseline.runs if state.baseline else ()
    if red := _red(runner, now):  # under any check, since `resume --check` may have replaced this one
        return red <= {name for run in baseline for name in _red(runner, run)}
    first = next((run for run in baseline if run.command == now.command), None)
    if not first or first.status != now.status or now.status == "timed out":
        return False
    more = first.counts and now.counts and now.counts.failed > first.counts.failed
    return not more and not _red(runner, first)


def _dropped(runner: CheckRunner, before: CheckRun, now: CheckRun, excused: Collection[str]) -> Iterator[Problem]:
    # Where a report names no files, any test may be one of the excused.
    red = {name: case for name, case in (runner.cases(before) or {}).items() if case.status != "passed"}
    files = {file for file in {case.file for case in red.values()} if regressions.in_any(Case("passed", file), excused)}
    red = {name: case for name, case in red.items() if case.file not in files and (case.file or not excused)}
    if gone := regressions.silenced(red, runner.cases(now) or {}):
        yield Problem(f"A test that was failing no longer runs: {regressions.named(gone)}")


def _outcome(runner: CheckRunner, run: CheckRun) -> str:
    red = _red(runner, run)
    return run.status + (f" ({run.note})" if run.note else "") + (f": {regressions.named(red)}" if red else "")
