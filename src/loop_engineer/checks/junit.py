"""Per-test results from JUnit XML."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple
from xml.etree import ElementTree

from loop_engineer.engine.types import Counts

Status = Literal["passed", "skipped", "failed", "uncollected"]
_ORDER: tuple[Status, ...] = ("passed", "skipped", "failed", "uncollected")


class Case(NamedTuple):
    status: Status
    file: str = ""


Cases = dict[str, Case]


def read(reports: Iterable[Path]) -> Cases | None:
    """None if there is no readable report. Of two cases with one name, the worse counts."""
    cases: Cases | None = None
    for report in reports:
        try:
            root = ElementTree.parse(report).getroot()
        except (ElementTree.ParseError, OSError):
            continue
        cases = cases or {}
        for element in root.iter("testcase"):
            name, case = _name(element), Case(_status(element), element.get("file", "").replace("\\", "/"))
            cases[name] = max(case, cases.get(name, case), key=lambda one: _ORDER.index(one.status))
    return cases


def count(cases: Cases) -> Counts:
    statuses = [case.status for case in cases.values()]
    passed, skipped = statuses.count("passed"), statuses.count("skipped")
    return Counts(passed, len(statuses) - passed - skipped, skipped)


def _name(element: ElementTree.Element) -> str:
    """For pytest, the id that it takes on its command line."""
    file, group, name = (element.get(key, "") for key in ("file", "classname", "name"))
    file = file.replace("\\", "/")
    module = file.removesuffix(".py").replace("/", ".")
    if file.endswith(".py") and not group:
        return file
    if file.endswith(".py") and f"{group}.".startswith(f"{module}."):
        return "::".join([file, *filter(None, group[len(module) :].split(".")), name])
    return f"{group}::{name}" if group and group != name else name


def _status(element: ElementTree.Element) -> Status:
    error = element.find("error")
    if error is not None and error.get("message") == "collection failure":
        return "uncollected"
    if error is not None or element.find("failure") is not None:
        return "failed"
    return "passed" if element.find("skipped") is None else "skipped"
