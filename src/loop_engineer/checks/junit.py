"""Per-test results from JUnit XML."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from loop_engineer.checks.cases import Case, Cases, Root, Status, merge

__all__ = ["Case", "Cases", "outermost", "read"]


def read(reports: Iterable[Path], project: Path, cwd: str = "") -> Cases | None:
    """None if there is no readable report."""
    documents, root = [document for _, document in _parsed(reports)], Root(project)
    elements = (element for document in documents for element in document.iter("testcase"))
    return merge(_case(element, root, (project / cwd).absolute()) for element in elements) if documents else None


def outermost(reports: Iterable[Path]) -> list[Path]:
    """Without pytest's reports of runs that began and ended within another: a test started those."""
    spans = {}
    for report, document in _parsed(reports):
        suite = next(document.iter("testsuite"), document)
        spans[report] = (0.0, 0.0)
        with suppress(ValueError):
            start = datetime.fromisoformat(suite.get("timestamp", "")).timestamp()
            spans[report] = (start, start + float(suite.get("time", "")))
    return [one for one, (start, end) in spans.items() if not any(a < start and end < b for a, b in spans.values())]


def _parsed(reports: Iterable[Path]) -> Iterator[tuple[Path, Element]]:
    for report in reports:
        with suppress(ElementTree.ParseError, OSError):
            yield report, ElementTree.parse(report).getroot()


def _case(element: Element, root: Root, folder: Path) -> tuple[str, Case]:
    """For pytest, the id is the one that it takes on its command line."""
    given, group, name = (element.get(key, "") for key in ("file", "classname", "name"))
    given = given.replace("\\", "/")
    # A runner spells files from its own root, which may lie above the check's folder.
    base = next((base for base in (folder, *folder.parents) if os.path.exists(base / given)), folder)
    file = given and (root.file(str(base / given)) or root.file(str(folder / given)))
    module = given.removesuffix(".py").replace("/", ".")
    if given.endswith(".py") and not group:
        name = file or given
    elif given.endswith(".py") and f"{group}.".startswith(f"{module}."):
        name = "::".join([file or given, *filter(None, group[len(module) :].split(".")), name])
    elif group and group != name:
        name = f"{group}::{name}"
    status, failure = _outcome(element)
    return root.text(name), Case(status, file, root.message(failure))


def _outcome(element: Element) -> tuple[Status, str]:
    for problem in (*element.findall("error"), *element.findall("failure")):
        if problem.get("message") == "collection failure":
            return "uncollected", "".join(re.findall(r"^E +(.*)", problem.text or "", re.MULTILINE)[-1:])
        return "failed", problem.get("message") or problem.text or ""
    return "passed" if element.find("skipped") is None else "skipped", ""
