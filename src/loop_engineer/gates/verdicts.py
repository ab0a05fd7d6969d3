"""The verdicts of the task gate and the final gate on a loop's checks."""

from collections.abc import Collection, Iterator, Sequence

from loop_engineer.checks import regressions
from loop_engineer.checks.junit import Case, Cases
from loop_engineer.checks.regressions import AllowedChanges
from loop_engineer.checks.runner import CheckRunner
from loop_engineer.engine.plan import narrowed
from loop_engineer.engine.settings import Check
from loop_engineer.engine.state import State, Task
from loop_engineer.engine.types import CheckRun, Problem
from loop_engineer.testguard.languages import may_hold_tests

Judged = tuple[tuple[CheckRun, ...], list[Problem]]


def task_gate(
    runner: CheckRunner, state: State, checks: Sequence[Check], tasks: Sequence[Task], renamed: Collection[str]
) -> Judged:
    """The tasks' own checks pass, and nothing that passed before fails. The loop's checks may stay red."""
    runs, problems = [], []
    allowed = AllowedChanges({path for task in tasks for path in task.plan.may_change_tests}, renamed)
    unowned = state.unowned.difference(*(task.touched for task in tasks))
    others = unowned.union(state.user_edits)  # the final gate's to judge
    for check in checks:
        run, before = runner.run(check), _run_of(check, state.reference)
        broken = _broken(runner, before, run)
        if broken and run.status != "timed out":  # once more before blaming: the test may be flaky
            first, run = broken, runner.run(check)
            broken = [what for what in _broken(runner, before, run) if what in first]
        runs.append(run)
        if tests := [what for what in broken if what]:
            problems.append(runner.problem(f"Passed before and now fail: {regressions.named(tests)}", run))
        elif broken:
            problems.append(runner.problem(f"`{check.command}` passed before and now {_outcome(run)}", run))
        # Held against the tests that the task found, not any that it has added and reworked since.
        for reference in {_run_of(check, task.reference or ()) for task in tasks}:
            problems += _silenced(runner, _cases(runner, reference, but=others), run, allowed)
            if reference and not any(map(may_hold_tests, others)):
                problems += _fewer(runner, reference, run)
    for task in tasks:
        for own in filter(None, (narrowed(command, tuple(checks)) for command in task.plan.checks)):
            run = _run_of(own, runs) or runner.run(own)
            if run.status != "passed":
                problems.append(runner.problem(_failure(runner, run), run, task.id))
    return tuple(runs), list(dict.fromkeys(problems))


def final_gate(runner: CheckRunner, state: State, checks: Sequence[Check], accepted: Collection[str]) -> Judged:
    """Every check passes, and not because a test that was failing has dropped out, whoever dropped it."""
    runs, problems = tuple(_steady(runner, check, _run_of(check, state.reference)) for check in checks), []
    rewritten = {path for task in state.tasks.values() for path in task.plan.may_change_tests}
    excused = {*state.user_edits, *accepted, *rewritten}
    for check, run in zip(checks, runs, strict=True):
        if run.status != "passed":
            problems.append(runner.problem(_failure(runner, run), run))
            continue
        for earlier in (state.baseline.runs if state.baseline else (), state.reference):
            cases = _cases(runner, _run_of(check, earlier), but=excused)
            # Where a report names no files, any test may be one of the excused.
            red = {name: c for name, c in cases.items() if c.status != "passed" and (c.file or not excused)}
            problems += _silenced(runner, red, run, AllowedChanges())
    return runs, list(dict.fromkeys(problems))


def _steady(runner: CheckRunner, check: Check, before: CheckRun | None) -> CheckRun:
    """A check that passed at the last gate gets a second run."""
    run = runner.run(check)
    return runner.run(check) if run.status == "failed" and before and before.status == "passed" else run


def _run_of(check: Check, runs: Sequence[CheckRun]) -> CheckRun | None:
    return next((run for run in runs if run.command == check.command), None)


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


def _silenced(runner: CheckRunner, old: Cases, now: CheckRun, allowed: AllowedChanges) -> Iterator[Problem]:
    new = runner.cases(now)
    if new is None and now.status not in ("passed", "ran no test"):
        return
    found = regressions.silenced(old, new or {}, allowed)
    for what in sorted(set(found.values())):
        yield Problem(f"A test {what}: {regressions.named([name for name in found if found[name] == what])}")


def _fewer(runner: CheckRunner, before: CheckRun, now: CheckRun) -> Iterator[Problem]:
    """Without per-test results there is only the runner's own count. A run that fails may have stopped early."""
    if before.counts and not before.tests and now.status == "passed":
        ran, running = before.counts.passed + before.counts.failed, now.counts.passed if now.counts else 0
        if running < ran and (now.counts or before.counts.failed):
            yield runner.problem(f"`{now.command}` ran {ran} tests before and now runs {running}", now)


def _cases(runner: CheckRunner, run: CheckRun | None, but: Collection[str]) -> Cases:
    cases = (run and runner.cases(run)) or {}
    ignored = {file for file in {case.file for case in cases.values()} if regressions.in_any(Case("passed", file), but)}
    return {name: case for name, case in cases.items() if case.file not in ignored}


def _outcome(run: CheckRun) -> str:
    return f"{run.status} ({run.note})" if run.note else run.status


def _failure(runner: CheckRunner, run: CheckRun) -> str:
    red = [name for name, case in (runner.cases(run) or {}).items() if case.status in ("failed", "uncollected")]
    return f"`{run.command}` {_outcome(run)}" + (f": {regressions.named(red)}" if red else "")
