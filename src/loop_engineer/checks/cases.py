"""One test's result, in a form that is the same for every runner and every copy of a project."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from loop_engineer.base.redact import redact
from loop_engineer.base.templates import printable
from loop_engineer.engine.types import Counts

MESSAGE_CHARACTERS = 200

Status = Literal["passed", "skipped", "failed", "uncollected"]
_ORDER: tuple[Status, ...] = ("passed", "skipped", "failed", "uncollected")
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Case(NamedTuple):
    status: Status
    file: str = ""  # relative to the project; a folder for a package that did not compile
    message: str = ""  # the first line of the failure


Cases = dict[str, Case]


def merge(found: Iterable[tuple[str, Case]]) -> Cases:
    """Of two cases with one id, the worse counts."""
    cases: Cases = {}
    for name, case in found:
        cases[name] = max(cases.get(name, case), case, key=lambda one: _ORDER.index(one.status))
    return cases


def count(cases: Cases) -> Counts:
    statuses = [case.status for case in cases.values()]
    passed, skipped = statuses.count("passed"), statuses.count("skipped")
    return Counts(passed, len(statuses) - passed - skipped, skipped)


def plain(output: str) -> str:
    return printable(_COLOUR.sub("", output))


class Root:
    """Takes a project's own location out of what runners report."""

    def __init__(self, project: Path) -> None:
        self._paths = sorted({project.absolute(), project.resolve()}, key=lambda path: -len(str(path)))
        self._spellings = [text for path in self._paths for text in (path.as_uri(), str(path), path.as_posix())]

    def file(self, absolute: str) -> str:
        """Empty for a file outside the project."""
        path = Path(os.path.normpath(absolute))
        return next((path.relative_to(root).as_posix() for root in self._paths if path.is_relative_to(root)), "")

    def text(self, text: str) -> str:
        for root in self._spellings:
            text = text.replace(f"{root}/", "").replace(f"{root}\\", "").replace(root, ".")
        return text.encode(errors="replace").decode()

    def message(self, failure: str) -> str:
        first = plain(failure).strip().partition("\n")[0]
        return redact(self.text(first)).strip()[:MESSAGE_CHARACTERS]
