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
from loop_engineer.base.sandbox import Sandbox
from loop_engineer.checks import junit, recordings, reports, summaries
from loop_engineer.checks.cases import Cases, count, merge, plain
from loop_engineer.checks.instrument import PYTEST_REPORT, instrument
from loop_engineer.checks.recordings import Recorded
from loop_engineer.checks.validate import program
from loop_engineer.engine.settings import Check
from loop_engineer.engine.types import CheckRun

HEAD_BYTES = 32 * files.KB
TAIL_BYTES = 224 * files.KB


class Stopped(Exception):
    """The loop ended while a check ran."""


class CheckResult(NamedTuple):
    run: CheckRun
    output: str
    cases: Cases | None = None


def run_check(
    check: Check,
    project: Path,
    timeout: float,
    env: Mapping[str, str],
    stopped: Callable[[], bool],
    sandbox: Sandbox | None = None,
) -> CheckResult:
    argv, folder = shlex.split(check.command), project / check.cwd
    if not folder.is_dir():
        return _not_started(check, f"{check.cwd}: No such folder")
    env = {
        "CI": "true",  # or Jest and Vitest wait for changes
        **env,
        # Python trusts a cached module whose source has the same size and second, as a quick one-character fix has.
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    with tempfile.TemporaryDirectory(prefix=recordings.PREFIX) as name:
        results, stale = Path(name), reports.stamps(check, project)
        report, wrapped = results / PYTEST_REPORT, "pytest" not in map(program, argv)

        def watch() -> process.Ending | None:
            if wrapped and report.exists():  # a make target may run pytest several times, each run to the same file
                with suppress(OSError):
                    os.rename(report, report.with_name(f"{time.monotonic_ns()}.xml"))
            return "stopped" if stopped() else None

        (source, sink), head, tail = os.pipe(), bytearray(), bytearray()
        reader = threading.Thread(target=_drain, args=(source, head, tail), daemon=True)
        reader.start()
        try:
            command, env = instrument(argv, folder, env, results, own_report=bool(check.junit), output=sink)
            command = sandbox.command(command, folder, env) if sandbox else command
            done = process.run(command, folder, env, stdout=sink, stderr=sink, timeout=timeout, watch=watch, sweep=True)
        except OSError as error:
            return _not_started(check, f"{argv[0]}: {error.strerror}")
        finally:
            os.close(sink)
            reader.join(process.GRACE_SECONDS)
        if done.ending == "stopped":
            raise Stopped
        output = _text(head, tail)
        if done.code is None:
            return CheckResult(CheckRun(check.label, "timed out", note=f"after {timeout:g} s"), redact(output))
        recorded = _collect(check, project, results, reports.current(check, project, stale, output))
    if recorded.unfinished and not done.code:
        run = CheckRun(check.label, "ran no test", note="the runner was ended before it reported")
        return CheckResult(run, redact(output), {})
    return CheckResult(_judge(check.label, argv, done.code, output, recorded), redact(output), recorded.cases)


def _not_started(check: Check, note: str) -> CheckResult:
    return CheckResult(CheckRun(check.label, "could not start", note=note), note)


def _collect(check: Check, project: Path, results: Path, in_project: list[Path]) -> Recorded:
    if in_project and (cases := junit.read(in_project, project, check.cwd)) is not None:
        return Recorded(cases, 1, unfinished=False)
    recorded, of_pytest = recordings.read(results, project), junit.outermost(sorted(results.glob("*.xml")))
    if recorded.unfinished or (cases := junit.read(of_pytest, project, check.cwd)) is None:
        return recorded
    cases = merge([*cases.items(), *(recorded.cases or {}).items()])
    return Recorded(cases, recorded.runs + len(of_pytest), unfinished=False)


def _judge(label: str, argv: list[str], code: int, output: str, recorded: Recorded) -> CheckRun:
    cases = recorded.cases
    counts = summaries.count(output) if cases is None else count(cases)
    missing = re.fullmatch(r"\S+: No module named (\S+)\s*", output) if "-m" in argv else None
    if code and not counts and (missing or output.startswith("bwrap: ") or code in (126, 127)):
        return CheckRun(label, "could not start", note=redact(output).strip()[-200:])
    if counts and code in (0, 5):  # pytest and unittest exit 5 when they find nothing
        ran = summaries.ran_some(output) and not counts.skipped if cases is None else summaries.others_ran(output)
        idle = not (counts.passed or counts.failed or ran)
    elif not code and not counts and ("-m", "unittest") in zip(argv, argv[1:], strict=False):
        idle = True  # something ended the process before its summary
    else:
        idle = not cases and summaries.ran_none(output, failed=bool(code))
    if idle:
        return CheckRun(label, "ran no test", counts=counts)
    if not code and counts and counts.failed and recorded.runs == 1:  # of several runs, one may be another's retry
        return CheckRun(label, "failed", counts=counts, note="exit 0, but its report holds failures")
    return CheckRun(label, "failed" if code else "passed", counts=counts, note=f"exit {code}" if code else "")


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
    return plain((head + tail).decode(errors="replace"))
