"""What a set of changed files did to the existing tests and checks. Whether that is allowed is the engine's to say."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from loop_engineer.testguard import compare, definitions, doctests, languages, suppressions
from loop_engineer.testguard.compare import Elsewhere
from loop_engineer.testguard.model import STRING, Change, Unit, excerpt

MAX_PAIRS = 10_000  # of lost and new tests in one file, to look for likeness in
_SNAPSHOTS = (".snap", ".ambr", ".golden")
_NO_DATA = re.compile(r"/(?:readme|requirements|\.git|makefile|cmakelists|dockerfile|tsconfig)[^/]*$", re.IGNORECASE)
_ASSERTS = re.compile(r"(?i)\b(?:\w*assert|expect|require\b|check|refute|should|must)|^(?:ok|is|is_deeply)\(")

_Words = tuple[set[str], set[str]]  # of a test's name, and of its body
Placed = tuple[str, Unit]


class Edit(NamedTuple):
    """None where the file does not exist."""

    before: bytes | None
    now: bytes | None


class Before(NamedTuple):
    """The project as it was before the change."""

    commands: Sequence[str]
    read: Callable[[str], bytes | None]
    had_tests: bool
    failures: str = ""  # the output of checks that failed for something else than a failing test
    outputs: Collection[str] = ()  # files that the checks write as they run, which are no test data


class Found(NamedTuple):
    changes: list[Change]
    new_tests: list[tuple[str, str]]  # file and title


def find(paths: Collection[str], load: Callable[[list[str]], Mapping[str, Edit]], before: Before) -> Found:
    """`load` is asked only for the paths that concern the guard."""
    checks = definitions.Definitions(before.commands, before.read, before.had_tests, paths)
    wanted = [
        path
        for path in sorted(paths)
        if before.failures or path.endswith(".py") or _is_code(path, checks) or _is_data(path) or checks.covers(path)
    ]
    edits = {path: edit for path, edit in load(wanted).items() if edit.before != edit.now}
    changes, new_tests = _tests({path: edit for path, edit in edits.items() if _is_code(path, checks)}, checks)
    for path, edit in edits.items():
        small = max(len(side or b"") for side in edit) <= languages.MAX_FILE
        if checks.covers(path):
            measured = "cover" in before.failures.lower()  # its settings count only while coverage falls short
            changes += (one for one in checks.changes(path, *edit) if one.effect != "suppression" or measured)
        elif _is_data(path):
            changes += _data(path, edit) if path not in before.outputs else ()
        elif path.endswith(".py") and b">>>" in (edit.before or b"") and small:
            changes += doctests.changes(path, *map(languages.text_of, edit))
        if before.failures and small and (edit.before is not None or path.endswith("ignore")):
            old, new = map(languages.text_of, edit)
            changes += suppressions.changes(path, old, new, before.failures)
    return Found(changes, new_tests)


def _is_code(path: str, checks: definitions.Definitions) -> bool:
    return languages.may_hold_tests(path) or (path in checks.scripts and bool(languages.language_of(path)))


def _is_data(path: str) -> bool:
    if path.endswith(_SNAPSHOTS) or languages.is_test_source(path):
        return True
    return languages.in_test_folder(path) and not languages.language_of(path) and not _NO_DATA.search(path)


def _tests(edits: Mapping[str, Edit], checks: definitions.Definitions) -> Found:
    parsed: dict[str, tuple[list[Unit], list[Unit]]] = {}
    changes: list[Change] = []
    for path, edit in edits.items():
        before = languages.read(path, edit.before)
        now = languages.read(path, edit.now, edit.before if before else None)
        if before is not None and now is not None:
            parsed[path] = before, now
        elif before and (tests := tuple(unit.title for unit in before if unit.role == "test")):
            changes.append(Change("weakened", path, "", "can no longer be parsed", tests))
        elif edit.before is not None:
            changes.append(Change("doubt", path, "", "is too large or too broken for the guard to read"))
    known = {(path, unit.title) for path, (before, _) in parsed.items() for unit in before}
    units = [(path, unit) for path, (_, now) in parsed.items() for unit in now]
    elsewhere = Elsewhere(
        {unit.name: unit for _, unit in units if unit.role in ("helper", "value")},
        {line.text for path, unit in units if (path, unit.title) not in known for line in unit.lines},
    )
    gone: list[Placed] = []
    new: list[Placed] = []
    for path, (before, now) in parsed.items():
        if not before and any(unit.role == "test" for unit in now):
            new += ((path, unit) for unit in now if unit.role == "test")
            # Its set-up is its own tests' affair, except where its top level rules a whole package or process.
            now = [unit for unit in now if unit.role == "ambient" and not unit.scope and _rules_others(path, unit)]
        compared = compare.compare(path, before, now, elsewhere)
        changes += compared.changes if checks.had_tests or before else ()
        gone += ((path, unit) for unit in compared.gone)
        new += ((path, unit) for unit in compared.new)
    departures = _departures(gone, [one for one in new if languages.is_collected(one[0])], elsewhere)
    return Found([*departures, *changes], [(path, unit.title) for path, unit in new])


def _rules_others(path: str, unit: Unit) -> bool:
    patches = not unit.name and any(line.kind == "mock" or "exit(" in line.text for line in unit.lines)
    return path.endswith(".go") or (path.endswith(".py") and patches)


def _departures(gone: list[Placed], new: list[Placed], elsewhere: Elsewhere) -> Iterator[Change]:
    """A test that is gone may live on: with the same body, under the same name, or as one much like it."""
    successors: dict[int, Placed] = {}
    left = dict(enumerate(new))
    likenesses: tuple[Callable[[Unit], object], ...] = (
        lambda unit: (unit.name, _body(unit)),
        _body,
        lambda unit: unit.name,
    )
    for key in likenesses:
        alike = defaultdict(list)
        for index, (_, unit) in reversed(left.items()):
            alike[key(unit)].append(index)
        for index, (_, unit) in enumerate(gone):
            if index not in successors and (twins := alike.get(key(unit))):
                successors[index] = left.pop(twins.pop())
    by_file: dict[str, dict[int, _Words]] = defaultdict(dict)
    for index, (path, unit) in left.items():
        by_file[path][index] = _words(unit)
    lost = Counter(path for path, _ in gone)
    for index, (path, unit) in enumerate(gone):
        if index not in successors and 0 < len(near := by_file[path]) * lost[path] <= MAX_PAIRS:
            words = _words(unit)
            likeness, best = max((_likeness(words, other), n) for n, other in near.items())
            if likeness >= 0.8:
                successors[index] = left[best]
                del near[best]
        if index not in successors:
            yield Change("removed", path, unit.title, "was removed", (unit.title,), replaced=bool(by_file[path]))
            continue
        where, twin = successors[index]
        fate = f"was moved or renamed to {where}::{twin.title}"
        found = [(effect, f"{fate}, and {what}") for effect, what in compare.test(unit, twin, elsewhere)]
        if _body(unit) == _body(twin):  # the marks of its new place are no edit, unless they skip it
            found = found if compare.is_skipped(twin) and not compare.is_skipped(unit) else []
        counted = [(effect, what) for effect, what in found if effect not in ("doubt", "note")]
        for effect, what in counted or [("moved", fate)]:
            yield Change(effect, path, unit.title, what, (unit.title,), became=(where, twin.title))


def _body(test: Unit) -> tuple[str, ...]:
    return tuple(line.key for line in test.lines if line.kind not in ("mark", "skip", "idle"))


def _words(test: Unit) -> _Words:
    body = " ".join(line.text for line in test.lines if line.kind not in ("mark", "idle"))
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]{3,}", test.name)} - {"test", "should"}, {
        "",
        *re.findall(r"\b[^\W\d]\w*", STRING.sub("", body)),
    }


def _likeness(first: _Words, second: _Words) -> float:
    """Short tests share most of their words, so a word in both names counts for much."""
    return len(first[1] & second[1]) / len(first[1] | second[1]) + 0.2 * bool(first[0] & second[0])


def _data(path: str, edit: Edit) -> Iterator[Change]:
    """Expected output may grow with new tests."""
    old, new = map(languages.text_of, edit)
    before, now = (Counter(line.strip(" \t,") for line in text.split("\n")) for text in (old, new))
    if "".join(old.split()) == "".join(new.split()) or edit.before is None:
        return
    lost, added = [line for line in (before - now).elements() if line], list((now - before).elements())
    asserts = [line for line in lost if _ASSERTS.search(line)]
    if lost and path.endswith(_SNAPSHOTS):
        yield Change("edited", path, "", f"is expected output, and lost {excerpt(lost[0])}")
    elif not languages.is_test_source(path):
        yield from [Change("doubt", path, "", f"is test data, and lost {excerpt(lost[0])}")] if lost else ()
    elif len(asserts) > sum(bool(_ASSERTS.search(line)) for line in added) and _ASSERTS.search(old):
        yield Change("weakened", path, "", f"lost {excerpt(asserts[0])}")
    elif lost or any(re.match(r"(?i)return\b|exit\b|#if 0|\W*(?:skip|pending)", line) for line in added):
        what = f"lost {excerpt(lost[0])}" if lost else "may now end early"
        yield Change("doubt", path, "", f"holds tests in a language that the guard cannot read, and {what}")
