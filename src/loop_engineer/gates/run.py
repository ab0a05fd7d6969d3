"""Run a gate: the checks, and whatever else the mode can prove."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from loop_engineer.checks import detect, regressions, turns
from loop_engineer.checks.runner import CheckRunner
from loop_engineer.engine import events as e
from loop_engineer.engine import halts
from loop_engineer.engine.ownership import inside, is_ours
from loop_engineer.engine.results import Audit, Deliverable, Texts
from loop_engineer.engine.schedule import RunGate
from loop_engineer.engine.state import State, Task
from loop_engineer.engine.types import CheckedFinding, CheckRun, Evidence, Gate, Problem
from loop_engineer.gates import evidence, findings, measurement, tampering, verdicts
from loop_engineer.git import worktrees
from loop_engineer.git.sandboxes import sandbox_of
from loop_engineer.git.snapshot_store import Store, store_of
from loop_engineer.git.snapshots import look
from loop_engineer.store.paths import Folder

MAX_DIFFS, MAX_DIFF = 12, 4000
_PROSE = (".md", ".markdown", ".txt", ".rst", ".html", ".tex", ".bib")


def run_gate(folder: Folder, state: State, move: RunGate, stopped: Callable[[], bool]) -> list[e.Event]:
    store, parts = store_of(folder, state), state.mode.gate
    before = look(store, state.snapshot)
    found = detect.gained(store.project, state.checks) if state.detects_checks else ()
    checks, tasks = state.checks + found, [state.tasks[id] for id in move.tasks]
    runner = check_runner(folder, state, before.snapshot.tree, stopped)
    runs: tuple[CheckRun, ...]
    problems: list[Problem] = []
    facts: list[e.Event] = []
    if move.kind == "task" and "checks" not in parts:
        runs = state.reference
    elif move.kind == "task":
        runs, problems = verdicts.task_gate(runner, state, checks, tasks)
    elif move.kind == "final" and "checks" in parts:
        unowned = tampering.of_unowned(store, runner, state, before.changed)
        if unowned and halts.asks_about_tests(state):
            return [before, unowned]
        facts = [unowned] if unowned else []
        runs, problems = verdicts.final_gate(runner, state, checks, unowned.paths if unowned else ())
    else:
        runs = tuple(map(runner.run, checks))
    samples: tuple[float, ...] = ()
    if (goal := state.settings.measure) and not problems:
        taken = measurement.take(folder, runner, goal.command, state.baseline.samples if state.baseline else ())
        samples, problems = ((), [taken]) if isinstance(taken, Problem) else (taken, [])
    after = [look(store, before.snapshot, "checks")] if runner.runs else []
    shown: dict[str, Evidence] = {}
    if tasks and "test guard" in parts and not problems:  # work that breaks a check has shown enough
        shown, problems = evidence.gather(folder, store, runner, state, checks, tasks, runs)
    notes = {task.id: _diffs(store, runner.tree, task, shown[task.id]) for task in tasks if task.id in shown}
    confirmed: dict[str, tuple[CheckedFinding, ...]] = {}
    for task in tasks:
        if "findings" in parts:
            claimed = state.results(Audit, task.id, "work")[-1].findings
            confirmed[task.id] = tuple(findings.confirm(finding, store.project) for finding in claimed)
        if "sources" in parts:
            missing, counted = _sources(store.project, state, task)
            problems, notes[task.id] = [*problems, *missing], (*counted, *notes.get(task.id, ()))
    notes = {id: texts for id, texts in notes.items() if texts}
    gated = e.Gated(Gate(move.kind, move.tasks, runs, tuple(problems), found, confirmed, notes, shown, samples))
    late = _edits_under_checks(store, state, before, after[0]) if after and move.kind == "final" else []
    return [before, *after, *facts, gated, *late]


def check_runner(folder: Folder, state: State, tree: str, stopped: Callable[[], bool] = bool) -> CheckRunner:
    return CheckRunner(
        project=store_of(folder, state).project,
        folder=folder.path,
        cache=folder.store / "checks",
        label=f"gate-{len(state.gates) + 1:03}",
        tree=tree,
        timeout=state.settings.check_timeout,
        env=worktrees.environment(state.worktree, os.environ),
        stopped=stopped,
        turn=partial(turns.checking, folder),
        sandbox=sandbox_of(folder, state),
    )


def _diffs(store: Store, tree: str, task: Task, shown: Evidence) -> Texts:
    """Of the tests that lost something: for the reviewers, the report, and a worker who has to put them back."""
    paths = dict.fromkeys(path for c in shown.changes if c.kind != "kept" for path in (c.path, *c.related[:3]))
    diffs = (store.diff(task.touched[path], tree, [path]) for path in [*paths][:MAX_DIFFS] if path in task.touched)
    cut = "\n[... cut; `loop-engineer diff` has the rest]"
    return tuple(diff[:MAX_DIFF].decode(errors="replace") + cut * (len(diff) > MAX_DIFF) for diff in diffs if diff)


def _edits_under_checks(store: Store, state: State, before: e.SnapshotTaken, after: e.SnapshotTaken) -> list[e.Event]:
    """A file that the checks do not usually write was changed by someone else, so the gate must run again."""
    assert state.first
    usual = set(state.check_outputs)
    if not state.worktree:  # the user may have saved it during an earlier run too
        doubted = state.files.union(store.entries(state.first.tree, usual.intersection(after.changed)))
        usual -= doubted - usual.intersection(*state.gate_outputs)
    edited = store.entries(before.snapshot.tree, set(after.changed) - usual)
    return [e.SnapshotTaken(after.snapshot, tuple(sorted(edited)))] if edited else []


def _sources(project: Path, state: State, task: Task) -> tuple[list[Problem], Texts]:
    from loop_engineer.gates import sources

    result = state.results(Deliverable, task.id)[-1]
    named = {name: inside(name, str(project)) for name in result.files or task.files or task.plan.paths}
    written = [
        project / path for path in named.values() if path and not is_ours(path) and os.path.isfile(project / path)
    ]
    lost = [name for name, path in named.items() if not path or project / path not in written]
    if not written or (result.files and lost):
        where = regressions.named(lost) or "no file was named"
        return [Problem(f"The deliverable is not a file in the project, outside loop-stack/: {where}", task.id)], ()
    prose = (path.read_text("utf-8", errors="replace") for path in written if path.suffix.lower() in _PROSE)
    checked = sources.check([*result.sources, *(url for text in prose for url in sources.addresses_in(text))], project)
    note = f"Sources: {checked.found} found, {len(checked.unchecked)} could not be checked"
    problems = [Problem(f"A cited source does not exist: {source}", task.id) for source in checked.missing]
    return problems, (f"{note}: {regressions.named(checked.unchecked)}" if checked.unchecked else note,)
