"""Run a task's tests across its change, in the scratch copy.

| Run       | Code   | Tests  | Shows                                                 |
| clean     | after  | after  | that the copy behaves as the project does             |
| proof     | before | after  | the tests that fail without the change                |
| old tests | after  | before | the behaviour that changed, and what an edit may hide |
"""

import posixpath
import re
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from loop_engineer.base.errors import UserError, explained
from loop_engineer.checks.narrow import narrowed
from loop_engineer.checks.results import Results
from loop_engineer.checks.runner import CheckRunner
from loop_engineer.engine.settings import Check
from loop_engineer.engine.types import CheckRun
from loop_engineer.git.scratch import Scratch
from loop_engineer.git.snapshot_store import Entry, Store
from loop_engineer.testguard.languages import is_test_side

CANARY = "LOOP_CANARY"
LEAST_SECONDS, SLOWER = 60, 10  # old code may hang, so a run gets this many times the clean run's time

Bases = Mapping[str, str]  # path: the tree that holds its earlier version
Wanted = Mapping[Check, Collection[str] | None]  # the test files to run; None for all


class CrossRuns:
    """Nothing is copied or run until a run is asked for. What the clean run does not confirm is left out of all."""

    def __init__(
        self,
        open_scratch: Callable[[], Scratch],
        store: Store,
        runner: CheckRunner,
        real: Results,
        checks: Sequence[Check],
    ) -> None:
        self._open, self._store, self._runner, self._real = open_scratch, store, runner, real
        self._builds = [c for c in checks if re.search(r"\bbuild\b|^cmake", c.command) and c.label not in real.by_check]
        self._needs_build, self._seconds, self._count = False, 0.0, 0
        self._trusted: set[str] = set()
        self._astray: set[str] = set()  # tests that fare otherwise in the copy
        self.unknown = ""  # why a check could not be trusted

    @cached_property
    def _scratch(self) -> Scratch:
        (scratch := self._open()).prepare(self._runner.tree)
        return scratch

    def clean(self, wanted: Wanted) -> None:
        try:
            with explained():
                began, results = time.monotonic(), self._run("clean", self._runner.tree, wanted)
                if self._builds and not all(self._agrees(label, results) for label in results.runs):
                    self._needs_build = True  # its tests load what a build makes
                    results = self._run("clean", self._runner.tree, wanted)
        except UserError as error:
            self.unknown = f"no scratch copy could be made ({str(error)[:300]})"
            return
        self._seconds = time.monotonic() - began
        self._astray |= {id for id, case in results.cases.items() if self._real.status(id) not in (None, case.status)}
        for label, run in results.runs.items():
            if self._agrees(label, results):
                self._trusted.add(label)
            else:
                self.unknown = f"`{label}` fares otherwise in a scratch copy of the project (see {run.log})"

    def run(self, name: str, bases: Bases, inline: Bases, wanted: Wanted) -> Results:
        """With `bases` put back. Of Rust's `inline` files, a proof run puts back the code, and another the tests."""
        if not (wanted := {check: files for check, files in wanted.items() if check.label in self._trusted}):
            return Results({}, {})
        results = self._run(name, self._tree(bases, inline, old_code=name == "proof"), wanted)
        kept = {
            label: {id: c for id, c in cases.items() if id not in self._astray}
            for label, cases in results.by_check.items()
        }
        return Results(results.runs, kept)

    def is_astray(self, id: str) -> bool:
        return id in self._astray

    def loads(self, code: Collection[str], wanted: Wanted) -> bool:
        """The canary: do the tests notice if the copy's code is ruined? If not, they load it from elsewhere."""
        kinds = {_kind(path) for path in code}
        names = self._store.names(self._runner.tree)
        ruined = Entry("100644", self._store.add(f")( {CANARY}\n".encode()))
        tree = self._store.amended(
            self._runner.tree, {n: ruined for n in names if _kind(n) in kinds and not is_test_side(n)}
        )
        results = self._run("canary", tree, {c: files for c, files in wanted.items() if c.label in self._trusted})
        return any(
            run.status != "passed" and not self._agrees(label, results, wholly=True)
            for label, run in results.runs.items()
        )

    def _agrees(self, label: str, results: Results, *, wholly: bool = False) -> bool:
        run, real = results.runs[label], self._real.runs[label]
        if not (expected := self._real.by_check.get(label)):
            return run.status == real.status
        cases = results.by_check.get(label, {})
        same = sum(id in expected and expected[id].status == case.status for id, case in cases.items())
        return bool(same) and (same == len(cases) if wholly else 2 * same > len(cases))

    def _tree(self, bases: Bases, inline: Bases, *, old_code: bool) -> str:
        store = self._store
        target: dict[str, Entry | None] = dict.fromkeys(bases)
        for tree in set(bases.values()):
            target |= store.entries(tree, (path for path in bases if bases[path] == tree))
        for path, tree in inline.items():
            from loop_engineer.testguard.languages.rust import spliced

            before, after = (store.read(side, [path]).get(path) for side in (tree, self._runner.tree))
            code, tests = (before, after) if old_code else (after, before)
            target[path] = None if code is None else Entry("100644", store.add(spliced(code, tests or b"")))
        return store.amended(self._runner.tree, target) if target else self._runner.tree

    def _run(self, name: str, tree: str, wanted: Wanted) -> Results:
        scratch, runs = self._scratch, {}
        scratch.check_out(tree)
        for check in self._builds if self._needs_build else ():
            self._run_check(name, tree, check)
        for check, files in wanted.items():
            present = [file for file in files or () if (scratch.project / file).is_file()]
            if files is None or present:
                limited = narrowed(check, scratch.project, present) if files else None
                runs[check.label] = self._run_check(name, tree, limited or check)
        return Results.of(self._runner, runs)

    def _run_check(self, name: str, tree: str, check: Check) -> CheckRun:
        real = self._runner
        timeout = min(real.timeout, max(LEAST_SECONDS, SLOWER * self._seconds)) if self._seconds else real.timeout
        runner = replace(real, tree=tree, label=f"{real.label}-{name}", runs=self._count, timeout=timeout)
        self._count += 1
        return run_in(self._scratch, runner, check)


def run_in(scratch: Scratch, runner: CheckRunner, check: Check) -> CheckRun:
    moved = Check(scratch.moved(check.command), check.junit, check.cwd)
    return in_copy(scratch, runner, check.command).run(moved, afresh=True)


def in_copy(scratch: Scratch, runner: CheckRunner, command: str) -> CheckRunner:
    env, sandbox = scratch.environment(runner.env, command), runner.sandbox and scratch.opened(runner.sandbox)
    return replace(runner, project=scratch.project, env=env, sandbox=sandbox)


def _kind(path: str) -> tuple[str, str]:
    """Its top folder and its ending."""
    return path.rpartition("/")[0].partition("/")[0], posixpath.splitext(path)[1]
