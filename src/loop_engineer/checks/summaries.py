"""How many tests ran, from a runner's summary: for a run that gave no per-test results."""

import re
from collections.abc import Iterator

from loop_engineer.engine.types import Counts

_UNITTEST = re.compile(r"^Ran (\d+) tests? in .*\n\n(?:OK|FAILED|NO TESTS RAN)(.*)", re.MULTILINE)
_CARGO = re.compile(r"^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored", re.MULTILINE)
_NODE = re.compile(r"^[#ℹ] (pass|fail|cancelled|skipped|todo) (\d+)$", re.MULTILINE)
_JEST = re.compile(r"^ *Tests:? +(\d+ \w+.*)", re.MULTILINE)  # and Vitest and Pest
_PYTEST = re.compile(r"^(?:=+ )?(\d+ [a-z]+(?:, \d+ [a-z ]+)*) in [\d.]+s\b", re.MULTILINE)
_MOCHA = re.compile(r"^  (\d+) passing \(.*\)(?:\n  (\d+) pending)?(?:\n  (\d+) failing)?", re.MULTILINE)
_MAVEN = re.compile(  # a module's total; the line of each class goes on with its time
    r"^(?:\[\w+\] )?Tests run: (\d+), Failures: (\d+), Errors: (\d+), Skipped: (\d+)(?:, Flakes: \d+)?$", re.MULTILINE
)

# Runners that we have no hook for. Each pattern names the numbers that it has, or `words` such as "2 failed, 1 passed".
_OTHERS = {
    "ctest": r"^\d+% tests passed(?:, (?P<failed>\d+) tests? failed)? out of (?P<total>\d+)",
    "PHPUnit, green": r"^OK \((?P<total>\d+) tests?, \d+ assertions?\)",
    "PHPUnit": r"^Tests: (?P<total>\d+), Assertions: \d+(?P<words>.*)",
    "RSpec": r"^(?P<total>\d+) examples?(?P<words>, \d+ failures?.*)",
    "minitest": r"^(?P<total>\d+) (?:runs|tests), \d+ assertions(?P<words>, \d+ failures.*)",
    "ExUnit": r"^(?P<kinds>(?:\d+ (?:doctests?|propert(?:y|ies)|tests?), )+)(?P<words>\d+ failures?.*)",
    "dotnet": r"^ *(?:Passed|Failed|Skipped)! +- (?P<words>Failed: .*), Total:",
    "dotnet, terminal logger": r"^Test summary: total: \d+(?P<words>, failed: .*), duration",
    "XCTest": r"^Test Suite '(?:All|Selected) tests' .*\n\s*Executed (?P<total>\d+) tests?, with "
    r"(?:(?P<skipped>\d+) tests? skipped and )?(?P<failed>\d+) failures?",
    "Swift Testing": r"^\S+ +Test run with (?P<total>\d+) tests? (?:in \d+ suites? )?"
    r"(?:passed|failed .* with (?P<failed>\d+) issue)",
    "deno": r"^(?:ok|FAILED) \| (?P<words>\d+ passed.*)",
    "dart": r"\d\d:\d\d \+(?P<passed>\d+)(?: ~(?P<skipped>\d+))?(?: -(?P<failed>\d+))?: "
    r"(?:All (?:other )?tests (?:passed|skipped)|Some tests failed)",
    "bun": r"^(?P<words> +\d+ pass\n(?: +\d+ .*\n){1,6})Ran \d+ tests? across",
    "AVA": r"^  (?P<words>\d+ tests? (?:passed|failed|skipped)(?:\n  \d+ (?:tests?|known) \w+)*)$",
}
_TAP_PLAN = re.compile(r"^1\.\.\d+", re.MULTILINE)
_TAP_TEST = re.compile(r"^(not )?ok(?: \d+\b| - |$)(?i:.*?(# *(?:skip|todo)))?", re.MULTILINE)
_STEMS = (
    ("pass", "succeeded", "xpassed"),
    ("fail", "error", "cancelled", "invalid"),
    ("skip", "todo", "pending", "ignored", "excluded", "incomplete", "xfailed", "known"),
)

# What runners print when they found no test, and when they ran one. Several of them exit 0 either way.
_NONE_AT_ALL = re.compile(
    r"^(?:Ran 0 tests in|[#ℹ] tests 0$|(?:[Ee]rror: )?No tests? (?:files |modules |were )?found|=* ?no tests ran in"
    r"|No tests (?:executed!|ran\.)|There are no tests to run|No test is available in)",
    re.MULTILINE,
)
_NONE_IN_A_PART = re.compile(
    r"^(?:running 0 tests| +0 passing\b|(?:\[\w+\] )?(?:No tests to run|Tests run: 0,)|> Task \S*:test NO-SOURCE)"
    r"|\[no tests? (?:files|to run)\]",
    re.MULTILINE,
)
_SOME = re.compile(
    r"^(?:Ran [1-9]\d* tests? in|running [1-9]|[#ℹ] tests [1-9]| +[1-9]\d* passing\b"
    r"|ok\s+\S+\s+\S+(?:\s+coverage.*)?$|> Task \S*:test(?: UP-TO-DATE| FROM-CACHE)?$)"
    r"|\b[1-9]\d* (?:passed|failed)\b|Tests run: [1-9]",
    re.MULTILINE,
)


def ran_some(output: str) -> bool:
    return bool(_SOME.search(output)) or others_ran(output)


def others_ran(output: str) -> bool:
    """Whether a runner that gives no per-test results ran a test."""
    return any(counts.passed + counts.failed for counts in _others(output))


def ran_none(output: str, *, failed: bool) -> bool:
    """A package or module without tests is no reason to fail, so a run that failed did so for another."""
    return bool(_NONE_AT_ALL.search(output) or (not failed and _NONE_IN_A_PART.search(output))) and not ran_some(output)


def count(output: str) -> Counts | None:
    found = [_unittest(int(ran), rest) for ran, rest in _UNITTEST.findall(output)]
    # Examples in Rust's documentation come and go with the code that they describe.
    found += [Counts(*map(int, numbers)) for numbers in _CARGO.findall(output.split("Doc-tests ")[0])]
    found += [Counts(int(good), int(bad or 0), int(pending or 0)) for good, pending, bad in _MOCHA.findall(output)]
    for ran, failures, errors, skipped in (map(int, numbers) for numbers in _MAVEN.findall(output)):
        found.append(Counts(ran - failures - errors - skipped, failures + errors, skipped))
    if (words := _NODE.findall(output)) and not _is_plain_tap(output):
        found.append(_tally(" ".join(f"{n} {word}" for word, n in words)))
    found += map(_tally, _JEST.findall(output) + _PYTEST.findall(output))
    found += _others(output)
    if not found:
        return None
    return Counts(sum(c.passed for c in found), sum(c.failed for c in found), sum(c.skipped for c in found))


def _unittest(ran: int, rest: str) -> Counts:
    numbers = {word: int(n) for word, n in re.findall(r"[(,] ?([a-z ]+)=(\d+)", rest)}
    skipped = min(ran, numbers.get("skipped", 0) + numbers.get("expected failures", 0))
    failed = min(ran - skipped, numbers.get("failures", 0) + numbers.get("errors", 0))  # each subtest counts
    return Counts(ran - skipped - failed, failed, skipped)


def _others(output: str) -> Iterator[Counts]:
    for pattern in _OTHERS.values():
        for match in re.finditer(pattern, output, re.MULTILINE):
            parts = match.groupdict("0")
            told = _tally(parts.get("words", ""))
            failed, skipped = told.failed + int(parts.get("failed", 0)), told.skipped + int(parts.get("skipped", 0))
            passed = told.passed + int(parts.get("passed", 0))
            if total := parts.get("total") or parts.get("kinds"):
                ran = max(0, sum(map(int, re.findall(r"\d+", total))) - skipped)
                passed, failed = max(0, ran - failed), min(ran, failed)  # some count each failed assertion
            yield Counts(passed, failed, skipped)
    if _is_plain_tap(output):
        tests = [2 if directive else 1 if failed else 0 for failed, directive in _TAP_TEST.findall(output)]
        yield Counts(*map(tests.count, range(3)))


def _is_plain_tap(output: str) -> bool:
    """node:test prints TAP too, with a line for each suite, and sums up better."""
    return bool(_TAP_PLAN.search(output)) and not re.search(r"^[#ℹ] duration_ms ", output, re.MULTILINE)


def _tally(text: str) -> Counts:
    """From "2 failed, 1 test passed" or "Failed: 2, Passed: 1"."""
    pairs = [(n, word) for word, n in re.findall(r"(\w+): +(\d+)", text)]
    pairs = pairs or re.findall(r"\b(\d+) (?:tests? )?(\w+)", text)
    return Counts(*(sum(int(n) for n, word in pairs if word.lower().startswith(stems)) for stems in _STEMS))
