"""Hold the tests and helpers of one file against their earlier selves."""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from loop_engineer.testguard.model import STRING, Change, Effect, Line, Unit, became, excerpt

_MAY_FAIL = re.compile(r"xfail|expectedFailure|\.fail(?:s|ing)?\b|should_panic|expected\w* ?=")
_EXACT = re.compile(r"==|!=|\bis (?!not)|[eE]quals?\b|[eE]qual\w*\(|_eq\b|\.toBe\(|\.same\(|\.is\(|Snapshot|\bmatch=")
_VACUOUS = re.compile(r"(?i)(?:\bor|\|\|) *(?:true|1)\b|\b(?:Base)?Exception\b|assert\w*!?[ (]+true\b|\.not\.toBe\(")


class Difference(NamedTuple):
    lost: list[Line]
    added: list[Line]
    early: list[Line]  # those of `added` that run before some earlier line


class Elsewhere(NamedTuple):
    """What all the changed files hold, since a helper or an assertion may move."""

    helpers: Mapping[str, Unit]
    arrived: Container[str]  # the text of the lines of new tests and helpers


class Compared(NamedTuple):
    changes: list[Change]
    gone: list[Unit]  # tests
    new: list[Unit]


def compare(path: str, before: Sequence[Unit], now: Sequence[Unit], elsewhere: Elsewhere) -> Compared:
    pairs = list(_paired(before, now))
    tests = [unit for unit in before if unit.role == "test"]
    reach = _Reach(before)
    skippers = {unit.name for unit in now if unit.role in ("helper", "value") and _has(unit.lines, "skip")}
    changes: list[Change] = []
    gone, new = [], []
    for old, fresh in pairs:
        unit = old or fresh
        assert unit
        if unit.role != "test":
            fresh = fresh or (elsewhere.helpers.get(unit.name) if unit.role in ("helper", "value") else None)
            if old == fresh:
                continue
            users = reach.users(unit) if tests else None
            if users != () or (old and unit.role == "ambient"):
                found = _support(old, fresh, reach, skippers, elsewhere) if old or before else _newcomer(unit)
                ambient = not (old or before)
                changes += (Change(e, path, unit.title, what + _reaching(users), users, ambient) for e, what in found)
        elif old and fresh:
            changes += (
                Change(e, path, old.title, what, (old.title,)) for e, what in test(old, fresh, elsewhere, skippers)
            )
        elif old:
            gone.append(old)
        else:
            new.append(unit)
    focused = {line.key for unit in before for line in unit.lines if line.kind == "focus"}
    for unit in now:
        if lines := [line for line in unit.lines if line.kind == "focus" and line.key not in focused]:
            what = f"now shuts out the other tests: {excerpt(lines[0].text)}"
            changes.append(Change("weakened", path, unit.title, what, tuple(test.title for test in tests)))
            break
    return Compared(changes, gone, new)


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


def test(old: Unit, new: Unit, elsewhere: Elsewhere, skippers: Set[str] = frozenset()) -> Iterator[tuple[Effect, str]]:
    difference = _difference(old.lines, new.lines)
    lost = [line for line in difference.lost if line.kind != "mark"]
    if old.garbled and not new.garbled:
        if any(line.kind == "skip" for line in difference.added) and "skip" not in str(old.lines).lower():
            yield "skipped", "is now skipped"
        else:
            yield "note", "could not be parsed before, so the guard cannot judge its change"
        return
    if skip := _new_skip(old, difference, skippers):
        effect: Effect = "weakened" if _MAY_FAIL.search(skip.text) else "skipped"
        yield effect, f"is now skipped, or allowed to fail: {excerpt(skip.text)}"
    if lost:
        if new.garbled and not old.garbled:
            yield "weakened", "can no longer be parsed"
        elif all(line.kind in ("mark", "idle") or line.parent == "@" or line.key == "TestCase" for line in new.lines):
            yield "removed", "was emptied"
        else:
            yield _loss(lost, difference.added, elsewhere)
    elif difference.lost:
        yield "doubt", f"lost or changed {excerpt(difference.lost[0].text)}"
    else:
        yield from _insertions(old, difference)


def _new_skip(old: Unit, difference: Difference, skippers: Set[str]) -> Line | None:
    """A new case may come with a skip of its own, as a new test may."""
    rows_lost = _has(difference.lost, "row")
    for line in difference.added:
        if line.kind == "skip" and (rows_lost or not line.text.startswith(("pytest.param", "param"))):
            return line
        if line.kind != "idle" and line.uses & skippers and not any(line.uses & skippers & o.uses for o in old.lines):
            return line
    return None


def _loss(lost: list[Line], added: list[Line], elsewhere: Elsewhere) -> tuple[Effect, str]:
    return "weakened" if _asks_less(lost, added, elsewhere) else "edited", _described(lost, added)


def _asks_less(lost: list[Line], added: list[Line], elsewhere: Elsewhere) -> bool:
    """Fewer assertions or cases, or looser ones. What has moved into a new test or helper is not lost."""
    lost = [line for line in lost if line.text not in elsewhere.arrived]
    if any(line.key == "TestCase" for line in lost):
        return True
    was, now = (Counter(line.kind for line in lines) for lines in (lost, added))
    delegates = any(name in elsewhere.helpers for line in added for name in line.uses)
    if was["row"] > now["row"] + now["assert"] or (was["assert"] > now["assert"] + now["row"] and not delegates):
        return True
    guards = {line.key for line in added if re.match(r"try\b|if\b", line.text)}
    texts = {line.text for line in lost if line.kind == "assert"}
    if any(line.text in texts and line.parent in guards for line in added) and not _has_branch(lost):
        return True
    old, new = (STRING.sub("", "\n".join(line.text for line in lines)) for lines in (lost, added))
    looser = len(_VACUOUS.findall(new)) > len(_VACUOUS.findall(old)) or ("(" in old and "(" not in new)
    return looser or (bool(_EXACT.search(old)) and not _EXACT.search(new) and not delegates)


def _has_branch(lines: list[Line]) -> bool:
    return any(re.match(r"try\b|if\b", line.text) for line in lines)


def _described(lost: list[Line], added: list[Line]) -> str:
    line = next((line for line in lost if line.kind == "assert"), lost[0])
    if any(other.text == line.text for other in added):
        return f"no longer reaches {excerpt(line.text)} as it did"
    if other := next((other for other in added if other.kind == line.kind), None):
        return f"was changed: {became(line.text, other.text)}"
    return f"lost {'the case ' if line.kind == 'row' and line.key != 'TestCase' else ''}{excerpt(line.text)}"


def _insertions(old: Unit, difference: Difference, calls: bool = True) -> Iterator[tuple[Effect, str]]:
    """What comes after a test's last line cannot weaken it. What comes before may; `calls` counts any call."""
    known = {"", *(line.key for line in old.lines)}
    used = {name for line in old.lines for name in line.uses}
    asserting = {line.parent for line in difference.added if line.kind == "assert"} - known
    worst: tuple[Effect, str] | None = None
    for line in (*difference.early, *(line for line in difference.added if line.text.startswith("break"))):
        if line.function not in known:
            continue
        if line.kind == "exit" and line.parent not in asserting:
            yield "weakened", f"can now end before its assertions: {excerpt(line.text)}"
            return
        if names := sorted(line.binds & used - {"_", "err", "ok"}):
            worst = "doubt", f"now gives `{names[0]}` another value: {excerpt(line.text)}"
        elif calls and (line.kind in ("exit", "mock", "mark") or (line.kind == "other" and not line.binds)):
            worst = worst or ("doubt", f"gained {excerpt(line.text)} ahead of its assertions")
    if worst:
        yield worst


def _support(
    old: Unit | None, new: Unit | None, reach: "_Reach", skippers: Set[str], elsewhere: Elsewhere
) -> Iterator[tuple[Effect, str]]:
    """A helper, fixture, constant or import that tests rely on."""
    unit = old or new
    assert unit
    if unit.role == "import":
        if old and new:
            was, origin = old.lines[0].text, new.lines[0].text
            effect: Effect = "doubt" if _is_stand_in(origin) and not _is_stand_in(was) else "note"
            yield effect, f"now comes from {excerpt(origin)}, not {excerpt(was)}"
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
    if old.garbled and not (new and new.garbled):
        yield "note", "could not be parsed before, so the guard cannot judge its change"
    elif skip := _new_skip(old, difference, skippers - {unit.name}):
        yield "skipped", f"now skips: {excerpt(skip.text)}"
    elif firm:
        yield _loss(firm, difference.added, elsewhere)
    elif difference.lost:
        yield "doubt", _described(difference.lost, difference.added)
    elif mock := next((line for line in difference.added if line.kind == "mock"), None):
        yield "doubt", f"gained {excerpt(mock.text)}"
    else:
        asserts = _has(old.lines, "assert")
        yield from ((w if asserts else "doubt", what) for w, what in _insertions(old, difference, calls=asserts))


def _is_stand_in(origin: str) -> bool:
    """Code may move and its import follow; but not into the tests, nor into the standard library."""
    return bool(re.search("test|mock|fake|stub", origin)) or origin.split(".")[0] in sys.stdlib_module_names


def _newcomer(unit: Unit) -> Iterator[tuple[Effect, str]]:
    """In a new file, only what runs unasked can touch the old tests."""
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
                found[one.title] = None
            elif (one.role, one.title) not in seen:
                seen.add((one.role, one.title))
                if one.role == "ambient":
                    queue += (test for test in self.tests if test.scope[: len(one.scope)] == one.scope)
                else:
                    queue += self.used.get(one.name, ())
        return tuple(found)
