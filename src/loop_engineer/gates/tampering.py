"""Put the test guard to a loop's snapshots: each task's changes at its gate, and nobody's changes at the end."""

from collections.abc import Callable
from functools import cache

from loop_engineer.checks.results import Results
from loop_engineer.checks.runner import CheckRunner
from loop_engineer.engine import events as e
from loop_engineer.engine import gate_rules
from loop_engineer.engine.ownership import matches
from loop_engineer.engine.results import Texts
from loop_engineer.engine.state import State, Task
from loop_engineer.engine.types import ChangedTest
from loop_engineer.gates.classify import Runs, classify
from loop_engineer.gates.cross_runs import Bases
from loop_engineer.git.changes import written_at
from loop_engineer.git.snapshot_store import Store
from loop_engineer.testguard import changes, languages, measuring


def rewritten(store: Store, state: State) -> set[str]:
    """The checks' outputs, after a run. A user's file that it left alone was only saved during an earlier one."""
    assert state.first
    theirs = () if state.worktree else store.entries(state.first.tree, state.check_outputs)
    files = {path: store.file(path) for path in theirs}
    return state.check_outputs - {
        p for p, file in files.items() if not file.exists() or written_at(file) < state.updated
    }


def read(
    store: Store, runner: CheckRunner, state: State, bases: Bases, before: Results, outputs: set[str]
) -> changes.Found:
    """What the files show, from `bases` to the runner's tree. `outputs` are no test data."""
    if not bases:
        return changes.Found([], [])

    earlier, load = _readers(store, runner, bases)
    paths = store.names(next(iter(bases.values())))
    project = changes.Before(
        commands=[check.label for check in state.checks],
        read=earlier,
        had_tests=any(languages.may_hold_tests(path) or languages.is_test_source(path) for path in paths),
        failures="\n".join(map(runner.output, before.failed_otherwise())),
        outputs=outputs,
    )
    return changes.find(bases.keys(), load, project)


def of_measure(store: Store, runner: CheckRunner, state: State, bases: Bases, outputs: set[str]) -> list[ChangedTest]:
    """The measuring command counts as a check that is failing."""
    if not (goal := state.settings.measure) or not bases:
        return []
    earlier, load = _readers(store, runner, bases)
    found = measuring.changes(goal.command, bases.keys() - outputs, load, earlier)
    return [ChangedTest(path, path, "edited", what, failing=True) for path, what in found]


def _readers(
    store: Store, runner: CheckRunner, bases: Bases
) -> tuple[Callable[[str], bytes | None], Callable[[list[str]], dict[str, changes.Edit]]]:
    @cache
    def earlier(path: str) -> bytes | None:
        return (
            None if path.startswith("/") or path == ".." else store.read(bases.get(path, runner.tree), [path]).get(path)
        )

    def load(paths: list[str]) -> dict[str, changes.Edit]:
        old: dict[str, bytes] = {}
        for tree in {bases[path] for path in paths}:
            old |= store.read(tree, (path for path in paths if bases[path] == tree))
        now = store.read(runner.tree, paths)
        return {path: changes.Edit(old.get(path), now.get(path)) for path in paths}

    return earlier, load


def runs_before(runner: CheckRunner, state: State, task: Task) -> Runs:
    before, origin = (task.reference or (), state.baseline.runs if state.baseline else ())
    results = (Results.of(runner, {run.command: run for run in runs}) for runs in (before, origin))
    return Runs(next(results), origin=next(results))


def of_unowned(store: Store, runner: CheckRunner, state: State, latest: Texts) -> e.UnownedTestChanges | None:
    """Tests weakened outside any writing step, by a reviewer with a shell or by the user."""
    assert state.first and state.baseline
    unowned = {path for path in state.unowned.union(latest) if not matches(state.may_change_tests, path)}
    writers = [task for task in state.tasks.values() if task.state == "verified" and task.writes]
    judged = {(change.test, change.what) for task in writers for change in task.evidence.changes}
    planned = {path for task in writers for path in task.touched if matches(task.plan.may_change_tests, path)}
    runs = Runs(Results.of(runner, {run.command: run for run in state.baseline.runs}))
    # Against the tests that the loop found, and against those that its tasks left.
    at_start = {path: state.user_edits.get(path, state.first.tree) for path in unowned}
    left = {
        p: task.writes[-1].after for task in writers for p in (unowned - state.user_edits.keys()) & task.touched.keys()
    }
    first, since = (
        classify(read(store, runner, state, bases, runs.before, state.check_outputs), runs)
        + of_measure(store, runner, state, bases, state.check_outputs)
        for bases in (at_start, left)
    )
    first = [c for c in first if (c.test, c.what) not in judged and not (c.path in planned and c.kind == "edited")]
    if not (found := [change for change in dict.fromkeys([*first, *since]) if change.kind != "kept"]):
        return None
    return e.UnownedTestChanges(tuple(gate_rules.listed(found)), tuple(sorted({change.path for change in found})))
