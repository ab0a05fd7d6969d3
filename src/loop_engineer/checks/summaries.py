"""How many tests ran, from the summary of a runner that writes no JUnit XML unasked."""

import re

from loop_engineer.engine.types import Counts

_UNITTEST = re.compile(r"^Ran (\d+) tests? in .*\n\n(?:OK|FAILED|NO TESTS RAN)(.*)", re.MULTILINE)
_CARGO = re.compile(r"^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored", re.MULTILINE)
_NODE = re.compile(r"^[#ℹ] (pass|fail|cancelled|skipped|todo) (\d+)$", re.MULTILINE)
_JEST = re.compile(r"^ *Tests:? +(\d+ \w+.*)", re.MULTILINE)  # and Vitest
_MOCHA = re.compile(r"^  (\d+) passing \(.*\)(?:\n  (\d+) pending)?(?:\n  (\d+) failing)?", re.MULTILINE)
_MAVEN = re.compile(  # a module's total; the line of each class goes on with its time
    r"^(?:\[\w+\] )?Tests run: (\d+), Failures: (\d+), Errors: (\d+), Skipped: (\d+)(?:, Flakes: \d+)?$", re.MULTILINE
)

# What runners print when they found no test, and when they ran one. Several of them exit 0 either way.
_NONE_AT_ALL = re.compile(
    r"^(?:Ran 0 tests in|[#ℹ] tests 0$|(?:Error: )?No tests? (?:files )?found|=* ?no tests ran in)", re.MULTILINE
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
    return bool(_SOME.search(output))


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
    words = _NODE.findall(output)
    words += [(word, n) for line in _JEST.findall(output) for n, word in re.findall(r"\b(\d+) (\w+)", line)]
    if words:
        stems = (("pass",), ("fail", "cancelled"), ("skipped", "todo"))
        found.append(Counts(*(sum(int(n) for word, n in words if word.startswith(stem)) for stem in stems)))
    if not found:
        return None
    return Counts(sum(c.passed for c in found), sum(c.failed for c in found), sum(c.skipped for c in found))


def _unittest(ran: int, rest: str) -> Counts:
    numbers = {word: int(n) for word, n in re.findall(r"[(,] ?([a-z ]+)=(\d+)", rest)}
    skipped = min(ran, numbers.get("skipped", 0) + numbers.get("expected failures", 0))
    failed = min(ran - skipped, numbers.get("failures", 0) + numbers.get("errors", 0))  # each subtest counts
    return Counts(ran - skipped - failed, failed, skipped)
