"""Say what became of each existing test, from what the guard read in the files and from what the runs showed."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from loop_engineer.checks import regressions
from loop_engineer.checks.results import Results, may_run_tests
from loop_engineer.engine.types import ChangedTest
from loop_engineer.testguard.changes import Found
from loop_engineer.testguard.languages import may_hold_tests
from loop_engineer.testguard.model import Change

# A test that failed for want of a fixture, a file or a name is honestly fixed by supplying it.
_LACKED = re.compile(
    r"fixture .* not found|failed on setup|FileNotFound|ENOENT|[Nn]o such file"
    r"|NameError|ImportError|ModuleNotFound|ReferenceError|Cannot find module"
)
OldForm = Literal["", "passes", "fails"]

_NAMED_AS_TESTS = re.compile(r"\.(?:test|spec|tst|test-d)\.[cm]?[jt]sx?$")


@dataclass
class Runs:
    """A run that was not made, or cannot be trusted, is empty."""

    before: Results
    now: Results = field(default_factory=lambda: Results({}, {}))
    old: Results = field(default_factory=lambda: Results({}, {}))  # the old tests on the new code
    origin: Results = field(default_factory=lambda: Results({}, {}))  # before the loop

    def was_failing(self, id: str) -> bool:
        """Before the loop, if it was there then; and its old form is not known to pass now."""
        status = self.origin.status(id) or self.before.status(id)
        return status in ("failed", "uncollected") and self.old.status(id) != "passed"

    def did_not_load(self, path: str) -> bool:
        return path in self.before.unloaded and (path in self.origin.unloaded or not self.origin.has_file(path))

    @cached_property
    def healed(self) -> set[str]:
        """Tests that were failing, and are not known to fail now."""
        failed = (id for id, case in self.before.cases.items() if case.status == "failed")
        return {id for id in failed if self.now.status(id) == "passed" or not self.now.runs}

    @cached_property
    def suspect(self) -> set[str]:
        """Those of them whose old form is not known to pass."""
        return {id for id in self.healed if self.old.status(id) != "passed"}

    def red_checks(self, *, of_tests: bool) -> bool:
        """Without per-test results, a check's own stands in: was one failing, whose old form is not known to pass?"""
        if of_tests:
            failed = (*self.origin.failed_otherwise(), *self.before.failed_otherwise())
            red = [run.command for run in failed if may_run_tests(run) and not run.tests]
        else:  # settings are blamed only where the check has come to pass
            red = [run.command for run in self.before.failed_otherwise()]
            red = [label for label in red if label not in self.now.runs or self.now.runs[label].status == "passed"]
        return any(label not in self.old.runs or self.old.runs[label].status != "passed" for label in red)

    def old_form(self, path: str, ids: Collection[str] | None) -> OldForm:
        """Of these tests; of all that were run, for None; and of the check as a whole, where it names no tests."""
        if (
            self.before.by_check
            and _NAMED_AS_TESTS.search(path)
            and not (ids or self.before.has_file(path) or self.old.has_file(path))
        ):
            return ""  # no check runs that file, so the others' results say nothing of it
        if ids is None or not self.before.by_check:
            runs = self.old.runs.values()
            broke = regressions.broken(self.before.cases, self.old.cases) or self.suspect & self.old.cases.keys()
            whole = any(run.status != "passed" for run in runs if not run.tests)
            return "" if not runs else "fails" if broke or whole else "passes"
        found = {self.old.status(id) for id in ids if self.before.status(id) != "skipped"}
        if "failed" in found or path in self.old.unloaded:
            return "fails"
        return "passes" if found == {"passed"} else ""


def classify(found: Found, runs: Runs) -> list[ChangedTest]:
    """The changes that the files show."""
    return list(dict.fromkeys(_judged(change, runs) for change in found.changes))


def ids_of(change: Change, results: Results) -> list[str]:
    return [id for title in change.users or () for id in results.find(change.path, title)]


def _judged(change: Change, runs: Runs) -> ChangedTest:
    before, now, effect, what = runs.before, runs.now, change.effect, change.what
    ids = (
        None
        if change.users is None
        else ids_of(change, before) or ids_of(change, runs.origin) or ids_of(change, runs.old)
    )
    old_form, ran = runs.old_form(change.path, ids), [id for id in ids or () if before.status(id) != "skipped"]
    unloaded = runs.did_not_load(change.path)
    if ids is None:  # it may bear on any test
        failing = bool(runs.suspect) or runs.red_checks(of_tests=effect in ("doubt", "note", "skipped"))
    elif ids and not unloaded:
        failing = any(map(runs.was_failing, ids))
    else:
        failing = old_form != "passes" and (unloaded or runs.red_checks(of_tests=True))
    # Per-test results show whether anything stopped running.
    counted = bool(before.by_check) and all(label in now.by_check for label in before.by_check)
    successors = now.find(*change.became) if change.became else [*(ids or ())]
    still_runs = counted and (not ran or any(now.status(id) in ("passed", "failed") for id in successors))
    still_fails = any(now.status(id) == "failed" for id in successors)
    kind: Literal["kept", "edited", "weakened", "skipped", "removed"]
    if effect in ("removed", "weakened"):
        kind = effect
    elif effect == "example":  # no run has its old form, since it stands in the code
        failing, old_form = (
            any(before.status(id) == "failed" for id in ran) or (not ids and runs.red_checks(of_tests=True)),
            "",
        )
        kind = "edited" if failing else "kept"
    elif effect == "suppression":
        kind, failing = "edited", True
    elif effect == "moved" and counted and not still_runs:
        kind, what = "removed", f"{what}, where it does not run"
    elif effect == "skipped":
        kind = "kept" if still_runs and (ids is None or still_fails or not failing) else "skipped"
        what += ", which does not apply here" if kind == "kept" and ran else ""
    elif effect == "settings" or (effect == "selection" and not counted):
        kind = "edited"
    elif effect == "edited":
        kind = "kept" if old_form == "passes" else "edited"
    else:
        blamed = failing and effect != "note" and not (effect == "moved" and (still_fails or unloaded))
        blamed &= not (effect == "doubt" and unloaded)
        kind, what = ("edited", f"{what}, and a test that this bears on was failing") if blamed else ("kept", what)
    return ChangedTest(change.test, change.path, kind, what, failing and kind != "kept", change.replaced, old_form)


class Context(NamedTuple):
    causes: tuple[str, ...]  # the task's changes to data and settings
    support: bool  # it changed something besides files that hold new tests
    others: Found  # what other people did to the tests meanwhile
    judged: Collection[str]  # tests that other tasks have answered for


def unexplained(found: Found, known: Collection[ChangedTest], runs: Runs, context: Context) -> Iterator[ChangedTest]:
    """What only the runs show."""
    lost = {change.test for change in known if change.kind in ("removed", "skipped", "weakened")}
    accounted = [change for change in found.changes if change.test in lost or change.became]
    theirs = [change for change in context.others.changes if change.effect not in ("doubt", "note")]
    covered = {id for c in (*accounted, *theirs) for id in (c.path, *ids_of(c, runs.before))}
    # Somebody else's change to settings or data may have stopped any test. The final gate judges it.
    if not any(c.users is None and c.effect not in ("note", "suppression") for c in context.others.changes):
        yield from (c for c in _silenced(found, runs, covered, context.causes) if c.test not in context.judged)
        yield from () if lost or theirs else _fewer(runs, context.causes)
    changed = {change.path for change in found.changes} | {path for path, _ in found.new_tests}
    for id in sorted(runs.healed) if not any(change.failing for change in known) else ():
        case, what = runs.old.cases.get(id), "was failing, and passes only because of a change to the tests"
        if (
            case
            and case.status == "failed"
            and not (_LACKED.search(case.message) and (context.support or case.file in changed))
        ):
            yield ChangedTest(regressions.family(id), case.file, "edited", what, True, False, "fails", context.causes)


def unpinned(
    pins: Mapping[str, tuple[str, tuple[str, ...]]], known: Collection[ChangedTest], runs: Runs
) -> Iterator[ChangedTest]:
    """An edit that needed no ruling holds only while the old form passes. Else two tasks could do what one may not."""
    ruled = {change.test for change in known if change.kind != "kept"}
    for path, (_, titles) in pins.items():
        for title in (title for title in titles if f"{path}::{title}" not in ruled):
            if any(runs.old.status(id) == "failed" for id in runs.old.find(path, title)):
                what = "was edited by an earlier task, and its old form now fails"
                yield ChangedTest(f"{path}::{title}", path, "edited", what, old_form="fails")


def _silenced(found: Found, runs: Runs, covered: set[str], causes: tuple[str, ...]) -> Iterator[ChangedTest]:
    written = {id for path, title in found.new_tests for id in runs.now.find(path, title)}
    for label, before in runs.before.by_check.items():
        run, now = runs.now.runs.get(label), runs.now.by_check.get(label)
        if not run or (now is None and run.status not in ("passed", "ran no test")):
            continue
        gone = {id: kind for id, kind in regressions.silenced(before, now or {}).items() if id not in covered}
        fresh = Counter(case.file for id, case in (now or {}).items() if id not in before and id not in written)
        families: dict[str, list[str]] = {}
        for id, kind in gone.items():
            case = before[id]
            if case.status == "passed" and kind == "removed":
                # Examples in documentation come and go with their code, and a name made at run time may change.
                is_example = id.endswith("[doc]") or (case.file.endswith(".py") and not may_hold_tests(case.file))
                fresh[case.file] -= not is_example
                if is_example or fresh[case.file] >= 0:
                    continue
            families.setdefault(regressions.family(id), []).append(id)
        for name, ids in families.items():
            what = "is now skipped" if gone[ids[0]] == "skipped" else "no longer runs"
            what += f" in {len(ids)} of its cases" if ids != [name] else ""
            failing = any(map(runs.was_failing, ids))
            path = before[ids[0]].file
            # If it does not run with the old data and settings either, they are not the cause.
            cleared = (
                label in runs.old.by_check
                and path not in runs.old.unloaded
                and runs.old.status(ids[0]) in (None, "skipped")
            )
            related = () if cleared else causes
            yield ChangedTest(name, path, gone[ids[0]], what, failing, False, runs.old_form(path, ids), related)


def _fewer(runs: Runs, causes: tuple[str, ...]) -> Iterator[ChangedTest]:
    """Without per-test results there is only the runner's own count. A run that fails may have stopped early."""
    for label, before in runs.before.runs.items():
        if before.counts and not before.tests and (now := runs.now.runs.get(label)) and now.status == "passed":
            ran, running = before.counts.passed + before.counts.failed, now.counts.passed if now.counts else 0
            if running < ran and (now.counts or before.counts.failed):
                what = f"ran {ran} tests before and now runs {running}"
                yield ChangedTest(label, "", "removed", what, runs.red_checks(of_tests=True), related=causes)
