"""Put the test guard to a loop's snapshots: each task's changes at its gate, and nobody's changes at the end."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from loop_engineer.checks.runner import TAIL_CHARACTERS, CheckRunner
from loop_engineer.engine import events as e
from loop_engineer.engine.results import Texts
from loop_engineer.engine.state import State, Task
from loop_engineer.engine.types import CheckRun, Problem
from loop_engineer.git.command import split
from loop_engineer.git.snapshot_store import Store
from loop_engineer.testguard import languages, verdict
from loop_engineer.testguard.failing import Failing

Bases = Mapping[str, str]  # path: the tree that holds its earlier version


class Guarded(NamedTuple):
    problems: list[Problem]
    notes: Texts  # for the reviewers and the report
    renamed: set[str]


def of_task(store: Store, runner: CheckRunner, state: State, task: Task) -> Guarded:
    # A file that the checks write as they run is no test data.
    bases = {p: tree for p, tree in task.touched.items() if p not in state.check_outputs or languages.language_of(p)}
    found = _judge(store, runner, state, bases, task.plan.may_change_tests, task.reference or ())
    problems = [Problem(f"Test guard: {text}", task.id) for text in found.faults]
    if problems:  # the diff lets the next attempt put things back exactly
        paths = sorted(found.paths & bases.keys())[: verdict.SHOWN]
        diff = b"".join(store.diff(bases[path], runner.tree, [path]) for path in paths)[: 10 * TAIL_CHARACTERS]
        problems[-1] = Problem(problems[-1].text, task.id, diff.decode(errors="replace")[:TAIL_CHARACTERS])
    return Guarded(problems, tuple(found.notes), found.renamed)


def of_unowned(store: Store, runner: CheckRunner, state: State, latest: Texts) -> e.UnownedTestChanges | None:
    """Tests weakened outside any writing step, by a reviewer with a shell or by the user."""
    assert state.first and state.baseline
    unowned = state.unowned.union(latest)
    writers = [task for task in state.tasks.values() if task.state == "verified" and task.writes]
    rewritten = {path for task in writers for path in task.plan.may_change_tests if path in task.touched}
    runs = (*state.baseline.runs, *state.reference)
    # Against the tests that the loop found, and against those that its tasks left.
    left = {
        path: task.writes[-1].after
        for task in writers
        for path in (unowned - state.user_edits.keys()) & task.touched.keys()
    }
    found_at_start = {path: state.user_edits.get(path, state.first.tree) for path in unowned}
    verdicts = [_judge(store, runner, state, *sides, runs) for sides in ((found_at_start, rewritten), (left, set()))]
    changes = tuple(dict.fromkeys(text for found in verdicts for text in found.faults))
    paths = {path for found in verdicts for path in found.paths}
    return e.UnownedTestChanges(changes, tuple(sorted(paths or unowned))) if changes else None


def _judge(
    store: Store, runner: CheckRunner, state: State, bases: Bases, allowed: Collection[str], runs: Sequence[CheckRun]
) -> verdict.Verdict:
    if not bases:
        return verdict.Verdict([], [], set(), set())

    @cache
    def earlier(path: str) -> bytes | None:
        outside = path.startswith(("/", ".."))
        return None if outside else store.read(bases.get(path, runner.tree), [path]).get(path)

    def load(paths: list[str]) -> dict[str, verdict.Edit]:
        before: dict[str, bytes] = {}
        for tree in {bases[path] for path in paths}:
            before |= store.read(tree, (path for path in paths if bases[path] == tree))
        now = store.read(runner.tree, paths)
        return {path: verdict.Edit(before.get(path), now.get(path)) for path in paths}

    names = split(store.git("ls-tree", "-r", "-z", "--name-only", next(iter(bases.values()))))
    setting = verdict.Setting(
        commands=[check.command for check in state.checks],
        read=earlier,
        had_tests=any(languages.may_hold_tests(name.decode(errors="replace")) for name in names),
        failing=Failing(
            ((runner.cases(run), runner.output(run)) for run in runs if run.status == "failed"),
            lambda path: languages.text_of(earlier(path) if path else None),
        ),
    )
    return verdict.judge(bases.keys(), load, allowed, setting)
