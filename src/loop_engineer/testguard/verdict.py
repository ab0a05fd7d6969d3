"""The guard's verdict on a set of changed files."""

import difflib
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from loop_engineer.testguard import compare, definitions, doctests, languages
from loop_engineer.testguard.failing import Failing
from loop_engineer.testguard.model import Change, Unit, excerpt

SHOWN = 12
MAX_DIFF = 6000

_NO_DATA = re.compile(r"/(?:readme|requirements|\.git|makefile|cmakelists|dockerfile|tsconfig)[^/]*$", re.IGNORECASE)


class Edit(NamedTuple):
    """None where the file does not exist."""

    before: bytes | None
    now: bytes | None


class Setting(NamedTuple):
    """The project as it was before the change."""

    commands: Sequence[str]
    read: Callable[[str], bytes | None]
    had_tests: bool
    failing: Failing


class Verdict(NamedTuple):
    faults: list[str]
    notes: list[str]
    paths: set[str]  # those at fault
    renamed: set[str]  # the old names of tests that left a file where that is allowed


def judge(
    paths: Collection[str], load: Callable[[list[str]], Mapping[str, Edit]], allowed: Collection[str], setting: Setting
) -> Verdict:
    """`load` is asked only for the paths that concern the guard. In `allowed` files tests may be edited and renamed."""
    checks = definitions.Definitions(setting.commands, setting.read, setting.had_tests)
    wanted = [
        path
        for path in sorted(paths)
        if path.endswith(".py") or _is_code(path, checks) or _is_data(path) or checks.covers(path)
    ]
    edits = {path: edit for path, edit in load(wanted).items() if edit.before != edit.now}
    changes = list(_tests({path: edit for path, edit in edits.items() if _is_code(path, checks)}, allowed, checks))
    for path, edit in edits.items():
        if checks.covers(path):
            changes += checks.changes(path, *edit)
        elif _is_data(path):
            changes += _data(path, edit)
        elif path.endswith(".py") and b">>>" in (edit.before or b"") and len(edit.before or b"") <= languages.MAX_FILE:
            changes += doctests.changes(path, *map(languages.text_of, edit))
    faults, notes, at_fault = [], [], set()
    renamed: set[str] = set()
    for change in changes:
        weight, why = change.weight, ""
        script_failed = change.path in checks.scripts and setting.failing.any_check
        if weight == "doubt" and (script_failed or setting.failing.includes(change)):
            weight, why = "edit", ", and a test that this bears on was failing"
        text = f"{'::'.join(filter(None, (change.path, change.subject[:200])))} {change.what}{why}"
        if weight == "drop" or (weight == "edit" and change.path not in allowed):
            faults.append(text)
            at_fault.add(change.path)
        elif change.weight == "rename":
            renamed.update(change.users or ())
        elif change.path not in allowed:
            notes.append(f"Worth a look: {text}")
    diffs = [_diff(path, edit) for path, edit in edits.items() if path in allowed and edit.before is not None]
    return Verdict(_few(faults), [*_few(notes), *diffs], at_fault, renamed)


def _is_code(path: str, checks: definitions.Definitions) -> bool:
    return languages.may_hold_tests(path) or (path in checks.scripts and bool(languages.language_of(path)))


def _is_data(path: str) -> bool:
    if path.endswith((".snap", ".ambr", ".golden")):
        return True
    return languages.in_test_folder(path) and not languages.language_of(path) and not _NO_DATA.search(path)


def _tests(edits: Mapping[str, Edit], allowed: Collection[str], checks: definitions.Definitions) -> Iterator[Change]:
    parsed: dict[str, tuple[list[Unit], list[Unit]]] = {}
    for path, edit in edits.items():
        before, now = (languages.read(path, content) for content in edit)
        if before is not None and now is not None:
            parsed[path] = before, now
        elif before and any(unit.role == "test" for unit in before):
            yield Change("drop", path, "", "can no longer be parsed")
        elif edit.before is not None:
            yield Change("doubt", path, "", "is too large or too broken for the guard to read")
    helpers = {unit.name: unit for _, now in parsed.values() for unit in now if unit.role in ("helper", "value")}
    gone: list[tuple[str, Unit]] = []
    new: list[tuple[str, Unit]] = []
    changes: list[Change] = []
    short = 0
    for path, (before, now) in parsed.items():
        if not before and any(unit.role == "test" for unit in now):
            new += ((path, unit) for unit in now if unit.role == "test")
            # Its set-up is its own tests' affair, except that Go's TestMain and init rule the whole package.
            now = [unit for unit in now if path.endswith(".go") and unit.role == "ambient" and not unit.scope]
        compared = compare.compare(path, before, now, helpers)
        changes += compared.changes if checks.had_tests or before else ()
        gone += ((path, unit) for unit in compared.gone)
        new += ((path, unit) for unit in compared.new)
        short += compared.cases_lost if path in allowed else 0
    yield from _departures(gone, [one for one in new if languages.is_collected(one[0])], short, allowed)
    yield from changes


def _departures(
    gone: list[tuple[str, Unit]], new: list[tuple[str, Unit]], short: int, allowed: Collection[str]
) -> Iterator[Change]:
    """A test may leave an allowed file if one that runs takes its place."""
    twins = {_body(unit): (path, unit) for path, unit in new}
    short += sum(compare.cases(unit) for path, unit in gone if path in allowed and not compare.is_skipped(unit))
    short -= sum(compare.cases(unit) for _, unit in new if not compare.is_skipped(unit))
    for path, unit in gone:
        where, twin = twins.get(_body(unit), (path, None))
        if twin and compare.is_skipped(twin) and not compare.is_skipped(unit):
            yield Change("drop", path, unit.title, f"is now skipped, as {where}::{twin.title}")
        elif path not in allowed:
            fate = f"was moved or renamed to {where}::{twin.title}" if twin else "was removed"
            yield Change("edit", path, unit.title, fate)
        elif short > 0 and not twin:
            yield Change("drop", path, unit.title, "was removed, and no test takes its place")
        else:
            yield Change("rename", path, unit.title, "gave way to another test", (unit.name,))
    if short > 0 and not gone:
        yield Change("drop", ", ".join(sorted(allowed)), "", f"now holds fewer cases, by {short}")


def _body(test: Unit) -> tuple[str, ...]:
    return tuple(line.key for line in test.lines if line.kind not in ("mark", "skip", "idle"))


def _data(path: str, edit: Edit) -> Iterator[Change]:
    """Expected output may grow with new tests."""
    before, now = (Counter(line.strip(" \t,") for line in languages.text_of(side).split("\n")) for side in edit)
    if "".join(languages.text_of(edit.before).split()) == "".join(languages.text_of(edit.now).split()):
        return
    if lost := [line for line in before - now if line]:
        if path.endswith((".snap", ".ambr", ".golden")):
            yield Change("edit", path, "", f"is expected output, and lost {excerpt(lost[0])}")
        else:
            yield Change("doubt", path, "", f"is test data, and lost {excerpt(lost[0])}")


def _diff(path: str, edit: Edit) -> str:
    before, now = (languages.text_of(side)[: 50 * MAX_DIFF].splitlines() for side in edit)
    diff = "\n".join(difflib.unified_diff(before, now, f"a/{path}", f"b/{path}", lineterm="", n=2))
    cut = "\n[... cut; `loop-engineer diff` has the rest]" if len(diff) > MAX_DIFF else ""
    return f"The plan allowed changes to the tests in {path}:\n{diff[:MAX_DIFF]}{cut}"


def _few(texts: list[str]) -> list[str]:
    texts = list(dict.fromkeys(texts))
    return texts[:SHOWN] + ([f"and {len(texts) - SHOWN} more changes to tests"] if len(texts) > SHOWN else [])
