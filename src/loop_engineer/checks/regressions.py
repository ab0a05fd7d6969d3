"""Compare two runs of a check: what broke, and which tests no longer run."""

import re
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from loop_engineer.checks.junit import Case, Cases

SHOWN = 8


class AllowedChanges(NamedTuple):
    """The files in which a plan lets tests change, and the tests that the guard saw give way to others there."""

    files: Collection[str] = ()
    renamed: Collection[str] = ()


def broken(before: Cases, now: Cases) -> list[str]:
    """Tests that passed and now fail, or sit in a file that no longer loads."""
    uncollected = {case.file for case in now.values() if case.status == "uncollected"}
    return [
        name
        for name, case in before.items()
        if case.status == "passed" and (now[name].status == "failed" if name in now else case.file in uncollected)
    ]


def silenced(before: Cases, now: Cases, allowed: AllowedChanges) -> dict[str, str]:
    """Tests that ran and now do not, and what became of each."""
    uncollected = {case.file for case in now.values() if case.status == "uncollected"}
    running = {case.file for case in now.values() if case.status != "skipped"}
    families_before, families_now = _families(before), _families(now)
    found, excused = {}, []
    for name, case in before.items():
        family = _family(name)
        if case.status == "uncollected":
            # A file that did not load must load or still fail to, not drop out of the run.
            if case.file not in running and not (allowed.renamed and in_any(case, allowed.files)):
                found[name] = "no longer runs"
        elif case.status == "skipped" or case.file in uncollected:
            continue
        elif name in now:
            if now[name].status == "skipped":
                found[name] = "is now skipped"
        elif families_now[family] < families_before[family]:
            if _excused(name, case, allowed):
                excused.append(name)
            else:
                found[name] = "no longer runs"
    if len(excused) > (families_now - families_before).total():  # renamed to something that the runner passes over
        found |= dict.fromkeys(excused, "no longer runs")
    return found


def _excused(name: str, case: Case, allowed: AllowedChanges) -> bool:
    """A test that still stands in its file and does not run was deselected, which nothing allows."""
    if case.file and not in_any(case, allowed.files):
        return False
    is_doctest = bool(case.file) and "test" not in case.file.lower()
    return is_doctest or any(mentions(name, re.split(r"[%$]", old)[0].strip()) for old in allowed.renamed)


def in_any(case: Case, paths: Collection[str]) -> bool:
    return bool(case.file) and any(same_file(case.file, path) for path in paths)


def same_file(first: str, second: str) -> bool:
    """A runner spells files from its own root, which may lie above or below the project."""
    return f"/{first}".endswith(f"/{second}") or f"/{second}".endswith(f"/{first}")


def mentions(text: str, name: str) -> bool:
    return name in text and bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text))


def named(names: Collection[str]) -> str:
    more = f" and {len(names) - SHOWN} more" if len(names) > SHOWN else ""
    return ", ".join(name[:200] for name in sorted(names)[:SHOWN]) + more


def _family(name: str) -> str:
    """Parameters in a name may differ from run to run, as a time or an address does."""
    return name.split("[")[0]


def _families(cases: Cases) -> Counter[str]:
    return Counter(_family(name) for name, case in cases.items() if case.status != "skipped")
