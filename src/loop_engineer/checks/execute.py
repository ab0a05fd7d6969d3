"""Run one check: no shell, a timeout that ends its whole process tree, capped output, per-test results."""

import os
import re
import shlex
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from loop_engineer.base import files, process
from loop_engineer.base.redact import redact
from loop_engineer.base.templates import printable
from loop_engineer.checks import junit, reports, summaries
from loop_engineer.checks.validate import program
from loop_engineer.engine.settings import Check
from loop_engineer.engine.types import CheckRun

HEAD_BYTES = 32 * files.KB
TAIL_BYTES = 224 * files.KB

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Stopped(Exception):
    """The loop ended while a check ran."""


class CheckResult(NamedTuple):
    run: CheckRun
    output: str
    cases: junit.Cases | None = None


def run_check(
    check: Check, project: Path, timeout: float, env: Mapping[str, str], stopped: Callable[[], bool]
) -> CheckResult:
    argv = shlex.split(check.command)
    with tempfile.TemporaryDirectory(prefix="loop-engineer-") as name:
        report, stale = Path(name) / "report.xml", reports.stamps(check, project)
        wrapped = "pytest" not in map(program, argv)

        def watch() -> process.Ending | None:
            if wrapped and report.exists():  # a make target may run pytest several times, each run to the same file
                with suppress(OSError):
                    os.rename(report, report.with_name(f"{time.monotonic_ns()}.xml"))
            return "stopped" if stopped() else None

        (source, sink), head, tail = os.pipe(), bytearray(), bytearray()
        reader = threading.Thread(target=_drain, args=(source, head, tail), daemon=True)
        reader.start()
        try:
            variables = _with_reports(env, report)
            done = process.run(
                argv, project, variables, stdout=sink, stderr=sink, timeout=timeout, watch=watch, sweep=True
            )
        except OSError as error:
            note = f"{argv[0]}: {error.strerror}"
            return CheckResult(CheckRun(check.command, "could not start", note=note), note)
        finally:
            os.close(sink)
            reader.join(process.GRACE_SECONDS)
        if done.ending == "stopped":
            raise Stopped
        output = _text(head, tail)
        in_project, of_pytest = reports.current(check, project, stale, output), sorted(Path(name).glob("*.xml"))
        cases = junit.read(in_project or of_pytest)
    if done.code is None:
        return CheckResult(CheckRun(check.command, "timed out", note=f"after {timeout:g} s"), output)
    one_run = bool(in_project) or len(of_pytest) == 1  # of several runs of pytest, one may be another's retry
    return CheckResult(_judge(check, argv, done.code, output, cases, one_run), output, cases)


def _judge(check: Check, argv: list[str], code: int, output: str, cases: junit.Cases | None, one_run: bool) -> CheckRun:
    counts = summaries.count(output) if cases is None else junit.count(cases)
    missing = re.fullmatch(r"\S+: No module named (\S+)\s*", output) if "-m" in argv else None
    if code and not counts and (missing or code in (126, 127)):
        return CheckRun(check.command, "could not start", note=output.strip()[-200:])
    if counts and code in (0, 5):  # pytest and unittest exit 5 when they find nothing
        idle = not counts.passed + counts.failed and (cases is not None or not summaries.ran_some(output))
        idle |= bool(counts.skipped) and not counts.passed + counts.failed
    elif not code and not counts and ("-m", "unittest") in zip(argv, argv[1:], strict=False):
        idle = True  # something ended the process before its summary
    else:
        idle = summaries.ran_none(output, failed=bool(code))
    if idle:
        return CheckRun(check.command, "ran no test", counts=counts)
    if not code and counts and counts.failed and one_run:
        return CheckRun(check.command, "failed", counts=counts, note="exit 0, but its report holds failures")
    return CheckRun(check.command, "failed" if code else "passed", counts=counts, note=f"exit {code}" if code else "")


def _with_reports(env: Mapping[str, str], report: Path) -> dict[str, str]:
    """Any pytest below the check reads its options from the environment; tox has to be told to pass them on."""
    ours = shlex.join([f"--junitxml={report}", "-o", "junit_family=xunit1", "--continue-on-collection-errors"])
    return {
        **env,
        "PYTEST_ADDOPTS": f"{env.get('PYTEST_ADDOPTS', '')} {ours}".strip(),
        "TOX_OVERRIDE": ";".join(filter(None, [env.get("TOX_OVERRIDE"), "testenv.pass_env+=PYTEST_ADDOPTS"])),
        "TOX_TESTENV_PASSENV": f"{env.get('TOX_TESTENV_PASSENV', '')} PYTEST_ADDOPTS".strip(),
        # Python trusts a cached module whose source has the same size and second, as a quick one-character fix has.
        "PYTHONDONTWRITEBYTECODE": "1",
        "CI": env.get("CI", "true"),  # or Jest and Vitest wait for changes
    }


def _drain(source: int, head: bytearray, tail: bytearray) -> None:
    with open(source, "rb", buffering=0) as stream:
        while chunk := stream.read(65536):
            room = max(0, HEAD_BYTES - len(head))
            head += chunk[:room]
            tail += chunk[room:]
            del tail[:-TAIL_BYTES]


def _text(head: bytearray, tail: bytearray) -> str:
    if len(tail) == TAIL_BYTES:  # cut between lines, so that no half of a secret escapes redaction
        head = head[: head.rfind(b"\n") + 1] + b"[... output cut ...]"
        tail = tail[max(0, tail.find(b"\n")) :]
    return redact(printable(_COLOUR.sub("", (head + tail).decode(errors="replace"))))
