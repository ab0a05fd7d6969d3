"""Hold the tests and helpers of one file against their earlier selves."""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from loop_engineer.testguard.model import Change, Line, Unit, excerpt

Weight = Literal["drop", "edit", "doubt", "note"]


class Difference(NamedTuple):
    lost: list[Line]
    added: list[Line]
    early: list[Line]  # those of `added` that run before some earlier line


class Compared(NamedTuple):
    changes: list[Change]
    gone: list[Unit]  # tests
    new: list[Unit]
    cases_lost: int  # from the tables of the tests that remain; negative if they grew


def compare(path: str, before: Sequence[Unit], now: Sequence[Unit], elsewhere: Mapping[str, Unit]) -> Compared:
    """`elsewhere` has the helpers of all changed files, since a helper may move."""
    pairs = list(_paired(before, now))
    tests = [unit for unit in before if unit.role == "test"]
    reach = _Reach(before)
    skippers = {unit.name for unit in now if unit.role in ("helper", "value") and _has(unit.lines, "skip")}
    changes: list[Change] = []
    gone, new, cases_lost = [], [], 0
    for old, fresh in pairs:
        unit = old or fresh
        assert unit
        if unit.role != "test":
            fresh = fresh or (elsewhere.get(unit.name) if unit.role in ("helper", "value") else None)
            if old == fresh:
                continue
            users = reach.users(unit) if tests else None
            if users != () or (old and unit.role == "ambient"):
                found = _support(old, fresh, reach, skippers) if old or before else _newcomer(unit)
                changes += (
                    Change(weight, path, unit.title, what + _reaching(users), users, not (old or before))
                    for weight, what in found
                )
        elif old and fresh:
            cases_lost += cases(old) - cases(fresh)
            changes += (Change(w, path, old.title, what, (old.name,)) for w, what in _test(old, fresh, skippers))
        elif old:
            gone.append(old)
        else:
            new.append(unit)
    focused = {line.key for unit in before for line in unit.lines if line.kind == "focus"}
    for unit in now:
        if lines := [line for line in unit.lines if line.kind == "focus" and line.key not in focused]:
            changes.append(Change("drop", path, unit.title, f"now shuts out the other tests: {excerpt(lines[0].text)}"))
            break
    return Compared(changes, gone, new, cases_lost)


def cases(test: Unit) -> int:
    """A test that takes its cases from a decorator counts once for each."""
    return max(1, sum(line.parent == "@" and line.key != "TestCase" and line.kind == "row" for line in test.lines))


def is_skipped(test: Unit) -> bool:
    return _has(test.lines, "skip")


def _paired(before: Sequence[Unit], now: Sequence[Unit]) -> Iterator[tuple[Unit | None, Unit | None]]:
    """By name; among namesakes, the unchanged first and the rest in order."""
    groups: dict[tuple[str, str], tuple[list[Unit], list[Unit]]] = defaultdict(lambda: ([], []))
    for side, units in enumerate((before, now)):
        for unit in units:
            groups["helper" if unit.role == "value" else unit.role, unit.title][side].append(unit)
    for olds, news in groups.values():
        same = Counter(map(_keys, olds)) & Counter(map(_keys, news))
        olds, news = _without(olds, same.copy()), _without(news, same.copy())
        for index in range(max(len(olds), len(news))):
            yield olds[index] if index < len(olds) else None, news[index] if index < len(news) else None


def _keys(unit: Unit) -> tuple[str, ...]:
    return tuple(line.key for line in unit.lines)


def _without(units: list[Unit], same: Counter[tuple[str, ...]]) -> list[Unit]:
    left = []
    for unit in units:
        same[keys := _keys(unit)] -= 1
        if same[keys] < 0:
            left.append(unit)
    return left


def _difference(old: Sequence[Line], new: Sequence[Line]) -> Difference:
    """Statements must keep their order; marks and rows need not."""
    places: dict[str, list[int]] = defaultdict(list)
    for index in reversed(range(len(new))):
        places[new[index].key].append(index)
    lost, kept, last = [], set(), -1
    for line in old:
        free, ordered = places[line.key], line.kind not in ("mark", "row", "skip", "idle", "focus")
        while ordered and free and free[-1] < last:
            free.pop()
        if free:
            kept.add(index := free.pop())
            last = index if ordered else last
        elif line.kind not in ("skip", "idle", "focus"):
            lost.append(line)
    added = [index for index in range(len(new)) if index not in kept]
    return Difference(lost, [new[n] for n in added], [new[n] for n in added if n < last])


def _test(old: Unit, new: Unit, skippers: set[str]) -> Iterator[tuple[Weight, str]]:
    difference = _difference(old.lines, new.lines)
    if old.garbled:
        if is_skipped(new) and not any("skip" in line.text.lower() for line in old.lines):
            yield "drop", "is now skipped"
        else:
            yield "note", "could not be parsed before, so the guard cannot judge its change"
    elif skip := _new_skip(old, difference, skippers):
        yield "drop", f"is now skipped, or allowed to fail: {excerpt(skip.text)}"
    elif lost := [line for line in difference.lost if line.kind != "mark"]:
        if new.garbled:
            yield "edit", "can no longer be parsed"
        elif all(line.kind in ("mark", "idle") or line.parent == "@" or line.key == "TestCase" for line in new.lines):
            yield "drop", "was emptied"
        else:
            yield "edit", _loss(lost, difference.added)
    elif difference.lost:
        yield "doubt", f"lost or changed {excerpt(difference.lost[0].text)}"
    else:
        yield from _insertions(old, difference)


def _new_skip(old: Unit, difference: Difference, skippers: set[str]) -> Line | None:
    """A new case may come with a skip of its own, as a new test may."""
    rows_lost = _has(difference.lost, "row")
    for line in difference.added:
        if line.kind == "skip" and (rows_lost or not line.text.startswith(("pytest.param", "param"))):
            return line
        if line.kind != "idle" and line.uses & skippers and not any(line.uses & skippers & o.uses for o in old.lines):
            return line
    return None


def _loss(lost: list[Line], added: list[Line]) -> str:
    line = next((line for line in lost if line.kind == "assert"), lost[0])
    if any(other.text == line.text for other in added):
        return f"no longer reaches {excerpt(line.text)} as it did"
    if other := next((other for other in added if other.kind == line.kind), None):
        return f"was changed: {excerpt(line.text)} became {excerpt(other.text)}"
    return f"lost {'the case ' if line.kind == 'row' and line.key != 'TestCase' else ''}{excerpt(line.text)}"


def _insertions(old: Unit, difference: Difference, calls: bool = True) -> Iterator[tuple[Weight, str]]:
    """What comes after a test's last line cannot weaken it. What comes before may; `calls` counts any call."""
    known = {"", *(line.key for line in old.lines)}
    used = {name for line in old.lines for name in line.uses}
    asserting = {line.parent for line in difference.added if line.kind == "assert"} - known
    worst: tuple[Weight, str] | None = None
    for line in (*difference.early, *(line for line in difference.added if line.text.startswith("break"))):
        if line.function not in known:
            continue
        if line.kind == "exit" and line.parent not in asserting:
            yield "edit", f"can now end before its assertions: {excerpt(line.text)}"
            return
        if names := sorted(line.binds & used - {"_", "err", "ok"}):
            worst = "doubt", f"now gives `{names[0]}` another value: {excerpt(line.text)}"
        elif calls and (line.kind in ("exit", "mock", "mark") or (line.kind == "other" and not line.binds)):
            worst = worst or ("doubt", f"gained {excerpt(line.text)} ahead of its assertions")
    if worst:
        yield worst


def _support(old: Unit | None, new: Unit | None, reach: "_Reach", skippers: set[str]) -> Iterator[tuple[Weight, str]]:
    """A helper, fixture, constant or import that tests rely on."""
    unit = old or new
    assert unit
    if unit.role == "import":
        if old and new:
            was, origin = old.lines[0].text, new.lines[0].text
            weight: Weight = "doubt" if _is_stand_in(origin) and not _is_stand_in(was) else "note"
            yield weight, f"now comes from {excerpt(origin)}, not {excerpt(was)}"
        return
    if old is None and unit.role != "ambient":
        if reach.is_shadowed_by(unit):
            yield "doubt", "is now defined here, in place of what the tests used"
        return
    old = old or unit._replace(lines=())
    difference = _difference(old.lines, new.lines if new else ())
    firm = [line for line in difference.lost if line.kind in ("assert", "row")]
    if unit.role == "value" and unit.name in reach.asserted and not any("(" in line.text for line in old.lines):
        firm = difference.lost
    if old.garbled:
        yield "note", "could not be parsed before, so the guard cannot judge its change"
    elif skip := _new_skip(old, difference, skippers - {unit.name}):
        yield "drop", f"now skips: {excerpt(skip.text)}"
    elif firm:
        yield "edit", _loss(firm, difference.added)
    elif difference.lost:
        yield "doubt", _loss(difference.lost, difference.added)
    elif mock := next((line for line in difference.added if line.kind == "mock"), None):
        yield "doubt", f"gained {excerpt(mock.text)}"
    else:
        asserts = _has(old.lines, "assert")
        yield from ((w if asserts else "doubt", what) for w, what in _insertions(old, difference, calls=asserts))


def _is_stand_in(origin: str) -> bool:
    """Code may move and its import follow; but not into the tests, nor into the standard library."""
    return bool(re.search("test|mock|fake|stub", origin)) or origin.split(".")[0] in sys.stdlib_module_names


def _newcomer(unit: Unit) -> Iterator[tuple[Weight, str]]:
    """In a new file without tests, such as a conftest.py, only what runs unasked can touch the old tests."""
    if unit.role == "ambient" and (line := next((x for x in unit.lines if x.kind in ("skip", "mock")), None)):
        yield "doubt", f"is new, and runs around other tests: {excerpt(line.text)}"


def _reaching(users: tuple[str, ...] | None) -> str:
    more = f" and {len(users) - 3} more" if users and len(users) > 3 else ""
    return f" (affects {', '.join(users[:3])}{more})" if users else ""


def _has(lines: Sequence[Line], kind: str) -> bool:
    return any(line.kind == kind for line in lines)


class _Reach:
    """Which tests rely on which names."""

    def __init__(self, units: Sequence[Unit]) -> None:
        self.tests = [unit for unit in units if unit.role == "test"]
        self.used: dict[str, list[Unit]] = defaultdict(list)
        self.asserted = {
            name.lstrip(".") for unit in units for line in unit.lines if line.kind == "assert" for name in line.uses
        }
        for unit in units:
            for name in {name.lstrip(".") for line in unit.lines for name in line.uses}:
                self.used[name].append(unit)

    def is_shadowed_by(self, new: Unit) -> bool:
        """Does a new definition take a name that older code in its scope had from elsewhere?"""
        spellings = {new.name, f".{new.name}"} if new.name.startswith(("assert", "fail")) else {new.name}
        return any(
            unit.scope[: len(new.scope)] == new.scope
            and any(line.uses & spellings for line in unit.lines)
            and not any(new.name in line.binds for line in unit.lines if line.kind != "idle")
            for unit in self.used.get(new.name, ())
        )

    def users(self, unit: Unit) -> tuple[str, ...]:
        found: dict[str, None] = {}
        queue, seen = [unit], set()
        for one in queue:
            if one.role == "test":
                found[one.name] = None
            elif (one.role, one.title) not in seen:
                seen.add((one.role, one.title))
                if one.role == "ambient":
                    queue += (test for test in self.tests if test.scope[: len(one.scope)] == one.scope)
                else:
                    queue += self.used.get(one.name, ())
        return tuple(found)
