"""Compare two runs of a check: what broke, and which tests no longer run."""

import re
from collections import Counter
from collections.abc import Collection
from typing import Literal

from loop_engineer.checks.cases import Case, Cases

SHOWN = 8


class Unloaded:
    """The files and packages of a run that failed to import or compile."""

    def __init__(self, cases: Cases) -> None:
        files = {case.file for case in cases.values() if case.status == "uncollected"}
        self._places = files | {file.removesuffix("conftest.py").rstrip("/") or "." for file in files if file}

    def __contains__(self, file: str) -> bool:
        parts = file.split("/")
        return not self._places.isdisjoint((".", *("/".join(parts[:n]) for n in range(1, len(parts) + 1))))


def broken(before: Cases, now: Cases) -> list[str]:
    """Tests that passed and now fail, or sit in a file that no longer loads."""
    unloaded = Unloaded(now)
    return [
        name
        for name, case in before.items()
        if case.status == "passed" and (now[name].status == "failed" if name in now else case.file in unloaded)
    ]


def silenced(before: Cases, now: Cases) -> dict[str, Literal["skipped", "removed"]]:
    """Tests that ran and now do not, and what became of each."""
    unloaded, running = Unloaded(now), {case.file for case in now.values() if case.status != "skipped"}
    families_before, families_now = _families(before), _families(now)
    found: dict[str, Literal["skipped", "removed"]] = {}
    for name, case in before.items():
        if case.status == "skipped" or case.file in unloaded:
            continue
        if case.status == "uncollected":  # it must load or still fail to, not drop out of the run
            was = Unloaded({name: case})
            if not any(file in was for file in running):
                found[name] = "removed"
        elif name in now:
            if now[name].status == "skipped":
                found[name] = "skipped"
        elif families_now[family(name)] < families_before[family(name)]:
            found[name] = "removed"
    return found


def in_any(case: Case, paths: Collection[str]) -> bool:
    """A runner's own report may spell files from a root above or below the project."""
    return bool(case.file) and any(
        f"/{case.file}".endswith(f"/{p}") or f"/{p}".endswith(f"/{case.file}") for p in paths
    )


def named(names: Collection[str]) -> str:
    more = f" and {len(names) - SHOWN} more" if len(names) > SHOWN else ""
    return ", ".join(name[:200] for name in sorted(names)[:SHOWN]) + more


def family(name: str) -> str:
    """Without its parameters, which may differ from run to run, as a time or an address does."""
    return name[: found.start()] if name.endswith("]") and (found := re.search(r"(?<=[^\s:/])\[", name)) else name


def _families(cases: Cases) -> Counter[str]:
    return Counter(family(name) for name, case in cases.items() if case.status != "skipped")
