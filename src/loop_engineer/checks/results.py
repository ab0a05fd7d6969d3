"""The runs of several checks on one tree, looked at together."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

from loop_engineer.checks.cases import Cases, merge
from loop_engineer.checks.regressions import Unloaded, family
from loop_engineer.checks.runner import CheckRunner
from loop_engineer.engine.types import CheckRun

_NO_TESTS = re.compile(
    r"lint|ruff|flake8|mypy|pyright|\btsc\b|type-?check|prettier|fmt\b|format|clippy|\bvet\b|build\b|--check|^cmake|^echo"
)


def may_run_tests(run: CheckRun) -> bool:
    """A command that we do not know may be anything, and so counts as one that does."""
    return bool(run.tested or run.tests or run.counts or not _NO_TESTS.search(run.command))


class Results:
    def __init__(self, runs: Mapping[str, CheckRun], by_check: Mapping[str, Cases]) -> None:
        """Both are keyed by the label of the loop's check, even where it was narrowed."""
        self.runs, self.by_check = runs, by_check
        self.cases = merge(pair for cases in by_check.values() for pair in cases.items())
        self.unloaded = Unloaded(self.cases)

    @classmethod
    def of(cls, runner: CheckRunner, runs: Mapping[str, CheckRun]) -> "Results":
        return cls(runs, {label: cases for label, run in runs.items() if (cases := runner.cases(run)) is not None})

    def status(self, id: str) -> str | None:
        return self.cases[id].status if id in self.cases else None

    def failed_otherwise(self) -> list[CheckRun]:
        """The checks that failed, though no test of theirs is known to have."""
        return [
            run
            for label, run in self.runs.items()
            if run.status == "failed"
            and all(c.status in ("passed", "skipped") for c in self.by_check.get(label, {}).values())
        ]

    def has_file(self, path: str) -> bool:
        return path in self._index

    def find(self, path: str, title: str) -> list[str]:
        """The ids of a test that the guard knows by its file and title. A runner may know no file for it."""
        *scope, name = title.split("::")
        names = self._index.get(path) or self._index[""]
        name = family(name.rpartition("!")[2] if path.endswith(".rs") else name)
        ids = names.get(name, [])
        if not ids and path in self._index and (start := re.split(r"[%$+]", name)[0]) != name:  # made at run time
            ids = [id for other, more in names.items() if other.startswith(start.strip("'\" ")) for id in more]
        return [id for id in ids if all(part in id for part in scope)] or ids

    @cached_property
    def _index(self) -> dict[str, dict[str, list[str]]]:
        """Ids by file and name. Under "" are those whose file is none, or only a folder."""
        index: dict[str, dict[str, list[str]]] = {"": defaultdict(list)}
        for id, case in self.cases.items():
            file = case.file if re.search(r"\.\w+$", case.file) else ""
            name = family(id).rpartition("::")[2]
            name = name.rpartition(".")[2] if file.endswith(".py") else name  # a doctest's has its module in front
            index.setdefault(file, defaultdict(list))[name if file else name.partition("(")[0]].append(id)
        return index
