"""What a task has shown, and whether a loop that passed is `done` or rests in part on a model's word."""

from collections.abc import Iterator

from loop_engineer.engine import changed_tests
from loop_engineer.engine.results import ProofKind
from loop_engineer.engine.state import State, Task


def proof(state: State, task: Task) -> ProofKind | None:
    if task.state != "verified" or not task.gate:
        return None
    checked = "checks" in state.mode.gate and any(run.status == "passed" for run in task.gate.runs)
    return "tests" if task.evidence.proof else "checks" if checked else "review"


def lacks_proof(state: State, task: Task) -> bool:
    """Runs that cannot be trusted are no task's fault, and tests that are red on purpose prove a later task."""
    if task.plan.proof != "tests" or state.settings.measure or not task.gate or task.id not in task.gate.evidence:
        return False
    red = may_stay_red(state, task) and any(run.counts and run.counts.failed for run in task.gate.runs)
    return bool(task.gate.runs) and not (task.evidence.proof or task.evidence.unknown or red)


def may_stay_red(state: State, task: Task) -> bool:
    """A task's own new tests may fail until a later task that needs it."""
    return any(task.id in later.plan.needs for later in state.wanted)


def caveats(state: State) -> Iterator[str]:
    """Why the best outcome is `reviewed`. With none, it is `done`."""
    runs = state.final_gate.runs if state.final_gate else ()
    red = [run for run in runs if run.status != "passed"]
    tested = any(run.tested or (run.counts and run.counts.passed) for run in runs)
    tested |= any(task.evidence.proof for task in state.wanted)  # so its runner is only one that we cannot read
    if not runs:
        yield "there was no check to run"
    elif red and "checks" not in state.mode.gate:
        yield "an audit does not make failing checks pass"
    elif not any(run.status == "passed" or (run.counts and run.counts.passed) for run in runs):
        yield "no check passes"
    elif state.detects_checks and not tested:
        yield "none of the checks that were detected was seen to run a test"
    for run in (run for run in red if run.command in state.out_of_scope and not state.allow_old_failures):
        yield f"`{run.command}` still fails, which the planner judged to be out of scope"
    for test in [test for test, excused in changed_tests.inherited(state).items() if excused][:1]:
        yield f"it delivers a followed loop's change to a test ({test})"
    for task in state.wanted:
        for change in changed_tests.needing(state, task, "excused")[:1]:
            how = "a test that was failing" if change.failing else "a test that the plan did not name"
            yield f"{task.id} {'removed' if change.kind == 'removed' else 'changed'} {how} ({change.test})"
        if lacks_proof(state, task):
            yield f"no test fails without {task.id}"
