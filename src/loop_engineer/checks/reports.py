"""Find the JUnit reports that a check leaves in the project, and tell this run's from an earlier one's."""

import shlex
from pathlib import Path

from loop_engineer.checks.validate import program
from loop_engineer.engine.settings import Check

_MAVEN, _GRADLE = "**/target/*-reports/TEST-*.xml", "**/build/test-results/*/TEST-*.xml"
_USUAL = {"mvn": _MAVEN, "mvnw": _MAVEN, "gradle": _GRADLE, "gradlew": _GRADLE}

Stamps = dict[Path, int]


def stamps(check: Check, project: Path) -> Stamps:
    pattern = check.junit or _USUAL.get(program(shlex.split(check.command)[0]).split(".")[0])
    folders = {project / check.cwd, project} if check.junit else {project / check.cwd}
    return {path: path.stat().st_mtime_ns for folder in folders for path in folder.glob(pattern)} if pattern else {}


def current(check: Check, project: Path, before: Stamps, output: str) -> list[Path]:
    """Gradle does not rerun a task whose inputs are unchanged. It says so, and that task's reports then still hold."""
    return [
        path
        for path, stamp in stamps(check, project).items()
        if before.get(path) != stamp or f":{path.parent.name} UP-TO-DATE" in output
    ]
