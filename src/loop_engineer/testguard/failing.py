"""Which tests were failing before a change. An unclear edit to one of those is no longer given the benefit of doubt."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property

from loop_engineer.checks.junit import Cases
from loop_engineer.checks.regressions import mentions, same_file
from loop_engineer.testguard.model import Change

_PASS = re.compile(r"\bok\b|[✓✔√]|\bPASS(?:ED)?\b|^=== |^# Subtest")
_LOAD_ERROR = re.compile(r"_FailedTest|\[build failed\]|could not compile|COMPILATION ERROR")


class Failing:
    """From each failed check its per-test results or, where it has none, its output."""

    def __init__(self, runs: Iterable[tuple[Cases | None, str]], source: Callable[[str], str]) -> None:
        self.names: set[str] = set()
        self.files: set[str] = set()
        self.output, self.source, self.any_check = "", source, False
        for cases, output in runs:
            self.any_check = True
            for name, case in (cases or {}).items():
                if case.status == "failed":
                    self.names.add(name.split("[")[0])
                    self.files.add(case.file)
            if cases is None and not _LOAD_ERROR.search(output):
                self.output += "".join(line for line in output.splitlines(True) if not _PASS.search(line))

    def includes(self, change: Change) -> bool:
        if change.users is None:
            name = change.subject.split("::")[-1]
            around = not name or change.ambient
            return bool(self.names or self.output) if around else mentions(self._evidence, name)
        # A pytest id names its file; other runners' names are free text.
        ids = (name for name in self.names if ".py::" not in name or same_file(name.split("::")[0], change.path))
        text = "\n".join((*ids, self.output))
        return any(mentions(text, name) for name in change.users)

    @cached_property
    def _evidence(self) -> str:
        return "\n".join((self.output, *map(self.source, self.files)))
