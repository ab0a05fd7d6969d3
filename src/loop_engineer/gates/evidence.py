"""Gather a gate's evidence for each task: what became of the existing tests, and what proves the change."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from msgspec import structs

from loop_engineer.checks import regressions
from loop_engineer.checks.results import Results, may_run_tests
from loop_engineer.checks.runner import CheckRunner
from loop_engineer.engine.results import Texts
from loop_engineer.engine.settings import Check
from loop_engineer.engine.state import State, Task
from loop_engineer.engine.types import ChangedTest, CheckRun, Evidence, Problem
from loop_engineer.gates import classify, tampering
from loop_engineer.gates.classify import Runs
from loop_engineer.gates.cross_runs import Bases, CrossRuns, Wanted
from loop_engineer.git.scratch import Scratch
from loop_engineer.git.snapshot_store import Store
from loop_engineer.store.paths import Folder
from loop_engineer.testguard.changes import Found
from loop_engineer.testguard.languages import is_test_side, language_of, may_hold_tests

MAX_PROOF = 200
MAX_KEPT = 10  # in one file; more are counted, and not named
MAX_MESSAGES = 10
_IN_CODE = ("suppression", "example")  # changes that the old tests cannot leave out
_NOT_LOADED = re.compile(r"ImportError|ModuleNotFoundError|Cannot find module")


class Sides(NamedTuple):
    """A task's changed files, each with the tree that holds its earlier version."""

    tests: Bases  # with their fixtures, data and settings
    code: Bases
    inline: Bases  # Rust's files that are both


def gather(
    folder: Folder,
    store: Store,
    runner: CheckRunner,
    state: State,
    checks: Sequence[Check],
    tasks: Sequence[Task],
    runs: Sequence[CheckRun],
) -> tuple[dict[str, Evidence], list[Problem]]:
    """A problem is a change that no one of several tasks can be blamed for."""
    now = Results.of(runner, {run.command: run for run in runs})
    cross = CrossRuns(lambda: Scratch(folder, store), store, runner, now, checks)
    gates = [_TaskGate(store, runner, state, checks, task, now, alone=len(tasks) == 1) for task in tasks]
    if wanted := _union([one for gate in gates for one in (gate.for_proof, gate.for_old)], now):
        cross.clean(wanted)
    evidence = {gate.task.id: gate.evidence(cross) for gate in gates}
    unclear = [
        change
        for task in tasks
        for change in evidence[task.id].changes
        if len(tasks) > 1 and change.kind != "kept" and not {change.path, *change.related} & set(task.files)
    ]
    return evidence, [Problem(f"{change.test} {change.what}") for change in unclear[:1]]


class _TaskGate:
    def __init__(
        self,
        store: Store,
        runner: CheckRunner,
        state: State,
        checks: Sequence[Check],
        task: Task,
        now: Results,
        *,
        alone: bool,
    ) -> None:
        self.state, self.task, self.checks, self.alone = state, task, checks, alone
        self.store, self.runner = store, runner
        self.runs = replace(tampering.runs_before(runner, state, task), now=now)
        self.outputs = tampering.rewritten(store, state)
        self.found = tampering.read(store, runner, state, task.touched, self.runs.before, self.outputs)
        self.sides = tests, code, inline = _sides(task, self.found, self.outputs)
        healed = {now.cases[id].file for id in self.runs.healed}
        fresh = {case.file for id, case in now.cases.items() if id not in self.runs.before.cases}
        # Alone, what it healed is proof already. Beside others, that may be their work.
        provable = {*tests, *inline, *(fresh if tests else ()), *(() if alone else healed)}
        self.for_proof = self._wanted(provable, widen=bool(tests)) if (code or inline) and provable else {}
        at_stake = {c.path if c.users is not None else None for c in self.found.changes if c.effect not in _IN_CODE}
        files = {*filter(None, at_stake), *state.pins}
        before = self.runs.before.cases
        stopped = {before[id].file for id in regressions.silenced(before, now.cases)}
        if (healed or stopped) and (tests or inline):  # any changed test may be the cause
            files |= {*healed, *stopped, *tests, *inline}
        self.for_old = self._wanted(None if None in at_stake else files, widen=False) if at_stake or files else {}
        if any(
            change.effect in ("settings", "selection", "weakened") and change.users is None
            for change in self.found.changes
        ):
            red = {run.command for run in self.runs.before.failed_otherwise()}
            self.for_old |= {check: None for check in checks if check.label in red}

    def _wanted(self, files: Collection[str] | None, *, widen: bool) -> dict[Check, Collection[str] | None]:
        """Each check that runs one of the files. With `widen`, all its tests if no check is known to run any."""
        wanted: dict[Check, Collection[str] | None] = {}
        before, now = self.runs.before, self.runs.now
        for check in (check for check in self.checks if may_run_tests(now.runs[check.label])):
            cases = {**before.by_check.get(check.label, {}), **now.by_check.get(check.label, {})}
            own = {case.file for case in cases.values()}
            if files is None or not cases or "" in own:
                wanted[check] = None
            elif chosen := own.intersection(files):
                wanted[check] = chosen
        return wanted or (self._wanted(None, widen=False) if widen and files is not None else {})

    def evidence(self, cross: CrossRuns) -> Evidence:
        state, task, (tests, _, inline) = self.state, self.task, self.sides
        pinned = {path: tree for path, (tree, _) in state.pins.items()}
        mixed = {
            path: tree for path, tree in {**inline, **pinned}.items() if not is_test_side(path) and path.endswith(".rs")
        }
        old = cross.run(
            "old-tests", {p: t for p, t in {**tests, **pinned}.items() if p not in mixed}, mixed, self.for_old
        )
        runs = self.runs = replace(self.runs, old=old)
        changes = classify.classify(self.found, runs)
        pins: dict[str, list[str]] = {}
        kept = {change.test for change in changes if change.kind == "kept" and change.old_form == "passes"}
        for change in (c for c in self.found.changes if c.effect in ("edited", "doubt") and c.test in kept and c.users):
            pins.setdefault(change.path, []).extend(change.users or ())
        changes += [
            *classify.unexplained(self.found, changes, runs, self._context()),
            *classify.unpinned(state.pins, changes, runs),
        ]
        measured = tampering.of_measure(self.store, self.runner, state, task.touched, self.outputs)
        changes = [*(c for c in changes if c.path not in {one.path for one in measured}), *measured]
        whole = self.store.entries(
            self.runner.tree,
            (c.path for c in changes if c.kind != "kept" and c.path and (c in measured or not may_hold_tests(c.path))),
        )
        changes = [structs.replace(c, version=whole[c.path].blob) if c.path in whole else c for c in changes]
        proof, weak, unknown = self._proof(cross, hides=any(change.failing for change in changes))
        return Evidence(
            changes=_condensed(changes),
            behaviour=_behaviour(runs),
            proof=tuple(sorted(proof)[:MAX_PROOF]),
            weak=weak,
            unknown="" if proof and not self.for_old else unknown,
            pins={path: (task.touched[path], tuple(titles)) for path, titles in pins.items()},
        )

    def _context(self) -> classify.Context:
        state, task, tests = self.state, self.task, self.sides.tests
        general = {change.path for change in self.found.changes if change.users is None}
        causes = tuple(sorted(path for path in tests if not language_of(path) or path in general))
        beside = [other for other in state.wanted if other is not task and other.plan.group == task.plan.group]
        assert state.first
        paths = {*state.unowned, *(path for other in beside if other.state == "running" for path in other.files)}
        bases = dict.fromkeys((paths - task.touched.keys()) | task.user_edits, task.began or state.first.tree)
        return classify.Context(
            causes[:50],
            support=bool(tests.keys() - {path for path, _ in self.found.new_tests}),
            others=tampering.read(self.store, self.runner, state, bases, self.runs.before, self.outputs),
            judged={change.test for other in beside for change in other.evidence.changes if change.kind != "kept"},
        )

    def _proof(self, cross: CrossRuns, *, hides: bool) -> tuple[set[str], bool, str]:
        """The tests, whether all of them are weak, and why there may be more."""
        before, now, (_, code, inline) = self.runs.before, self.runs.now, self.sides
        strong: set[str] = set()
        weak: set[str] = set()
        if self.alone and (code or inline):
            strong = self.runs.healed - (self.runs.suspect if hides else set())
            weak = {id for id, case in now.cases.items() if case.status == "passed" and case.file in before.unloaded}
            red = (
                run.command for run in before.failed_otherwise() if may_run_tests(run) and not run.tests and not hides
            )
            strong |= {label for label in red if label in now.runs and now.runs[label].status == "passed"}
        without, known = cross.run("proof", code, inline, self.for_proof), {case.file for case in before.cases.values()}
        for check, files in self.for_proof.items():
            if not (run := without.runs.get(check.label)):
                continue
            if not (cases := now.by_check.get(check.label)):
                strong |= (
                    {check.label} if run.status != "passed" and now.runs[check.label].status == "passed" else set()
                )
                continue
            crashed = run.status != "passed" and not without.by_check.get(check.label)
            passing = {id: c for id, c in cases.items() if c.status == "passed" and (files is None or c.file in files)}
            for id, case in ((id, case) for id, case in passing.items() if not cross.is_astray(id)):
                if without.status(id) == "failed":
                    (weak if _NOT_LOADED.search(without.cases[id].message) else strong).add(id)
                elif id not in without.cases and (crashed or case.file in without.unloaded or case.file in inline):
                    weak |= (
                        {id}
                        if case.file not in inline or run.status != "passed" or _is_new(id, case.file, known)
                        else set()
                    )
        # Of a file that does not load, the tests that the task wrote are those that need the change.
        edited = {id for change in self.found.changes for id in classify.ids_of(change, now)}
        weak = {id for id in weak if id not in before.cases or id in edited} or weak
        unknown = cross.unknown
        if not (strong or weak or unknown) and without.runs and self.task.plan.proof == "tests":
            leaks = not cross.loads([*code, *inline], self.for_proof)
            unknown = (
                "the tests pass in a scratch copy even with its code ruined, so they load it from elsewhere" * leaks
            )
        return strong or weak, bool(weak and not strong), unknown


def _is_new(id: str, file: str, known: Collection[str]) -> bool:
    """A test inside a module that the task made cannot even be compiled without it."""
    return not id.endswith("[doc]") and file not in known


def _sides(task: Task, found: Found, outputs: Collection[str]) -> Sides:
    defining = {c.path for c in found.changes if c.effect not in _IN_CODE and not c.path.endswith(".rs")}
    bases = {
        path: tree
        for path, tree in task.touched.items()
        if path not in outputs or language_of(path) or path in defining
    }
    tests = {path: tree for path, tree in bases.items() if is_test_side(path) or path in defining}
    holders = {change.path for change in found.changes} | {path for path, _ in found.new_tests}
    inline = {
        path: tree for path, tree in bases.items() if path.endswith(".rs") and path in holders and path not in tests
    }
    return Sides(
        tests, {path: tree for path, tree in bases.items() if path not in tests and path not in inline}, inline
    )


def _union(several: Sequence[Wanted], now: Results) -> Wanted:
    """What the clean run has to cover. Where all those files are gone, any one other shows that the copy works."""
    whole: dict[Check, Collection[str] | None] = {}
    for check, files in (pair for wanted in several for pair in wanted.items()):
        earlier = whole.get(check, ())
        whole[check] = None if files is None or earlier is None else {*earlier, *files}
    for check, files in whole.items():
        sizes = Counter(case.file for case in now.by_check.get(check.label, {}).values())
        if files is not None and sizes.keys().isdisjoint(files):
            whole[check] = [min(sizes, key=sizes.__getitem__)] if sizes else None
    return whole


def _condensed(changes: Sequence[ChangedTest]) -> tuple[ChangedTest, ...]:
    kept: Counter[str] = Counter()
    shown = []
    for change in dict.fromkeys(changes):
        kept[change.path] += change.kind == "kept"
        shown += [change] if change.kind != "kept" or kept[change.path] <= MAX_KEPT else []
    more = ((path, count - MAX_KEPT) for path, count in kept.items() if count > MAX_KEPT)
    return (*shown, *(ChangedTest(path, path, "kept", f"has {n} more changes that lose nothing") for path, n in more))


def _behaviour(runs: Runs) -> Texts:
    by_message: dict[str, set[str]] = {}
    for id, case in runs.old.cases.items():
        if case.status in ("failed", "uncollected") and runs.before.status(id) != case.status:
            by_message.setdefault(case.message or case.status, set()).add(regressions.family(id))
    groups = sorted(by_message.items(), key=lambda group: -len(group[1]))
    more = [f"and {len(groups) - MAX_MESSAGES} more messages"] if len(groups) > MAX_MESSAGES else []
    return (*(f"{message}: {regressions.named(ids)}" for message, ids in groups[:MAX_MESSAGES]), *more)
