"""Hold an audit's findings against the files that they cite."""

import os
from pathlib import Path

from loop_engineer.base import files
from loop_engineer.base.redact import redact
from loop_engineer.engine.ownership import inside
from loop_engineer.engine.results import Finding
from loop_engineer.engine.types import CheckedFinding

SLACK_LINES = 2  # models count lines a little off
MAX_FILE = 20 * files.MB


def confirm(finding: Finding, project: Path) -> CheckedFinding:
    return CheckedFinding(finding, _doubt(finding, project))


def _doubt(finding: Finding, project: Path) -> str | None:
    if not (finding.file and finding.line and finding.quote.strip()):
        return "it does not give a file, a line and a quote"
    path = inside(finding.file, str(project))
    if path is None or not (file := Path(os.path.realpath(project / path))).is_relative_to(project.resolve()):
        return "the file lies outside the project"
    if not os.path.isfile(file):  # unlike Path's, it takes a name that is too long
        return "the file does not exist"
    if file.stat().st_size > MAX_FILE or not os.access(file, os.R_OK):
        return "the file is too large to check, or cannot be read"
    lines = file.read_text("utf-8-sig", errors="replace").removesuffix("\n").split("\n")
    if not 1 <= finding.line <= len(lines):
        return f"the file has {len(lines)} lines"
    last = finding.line + finding.quote.count("\n") + SLACK_LINES
    near = "\n".join(lines[max(0, finding.line - 1 - SLACK_LINES) : last])
    # The stored quote is redacted, so one that holds a secret matches only redacted text.
    if any(_squeezed(finding.quote) in _squeezed(text) for text in (near, redact(near))):
        return None
    return f"the quote is not at line {finding.line}"


def _squeezed(text: str) -> str:
    return "".join(text.split())
