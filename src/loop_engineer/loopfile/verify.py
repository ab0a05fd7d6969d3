"""Run a file's checks without a model, and record what they showed."""

import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from loop_engineer import config
from loop_engineer.base import files
from loop_engineer.base.errors import UserError, explained
from loop_engineer.base.templates import line
from loop_engineer.checks.execute import run_check
from loop_engineer.engine.settings import Check
from loop_engineer.loopfile import parse, scaffold, state_json, to_settings
from loop_engineer.loopfile.document import Document

_STAMPED = re.compile(rb"(\xef\xbb\xbf)?(// Completed: \d+ \(\d+ checks? passed\)(?:\r\n|\r|\n))?")
_TAIL_LINES = 30


def verify(path: Path, folder: Path, cwd: Path, say: Callable[[str], None]) -> bool:
    """Whether no check failed. Commands run in `cwd`; the state and the memory file are in `folder`."""
    document = parse.read(path)
    readings, timeout = to_settings.readings(document), config.load(cwd).config.workflow.check_timeout_seconds
    failed: list[str] = []
    broken: list[state_json.FailedTool] = []
    for reading in readings:
        passed = True
        for command in reading.commands:
            run, output, _ = run_check(Check(command), cwd, timeout, os.environ, bool)
            say(f"{run.status}: {line(command)}" + (f" ({line(run.note)})" if run.note else ""))
            if run.status in ("could not start", "timed out"):
                broken.append(state_json.FailedTool(command, f"{run.status}: {run.note}"))
            if run.status != "passed":
                passed = False
                for row in output.splitlines()[-_TAIL_LINES:] if output != run.note else ():
                    say(f"    {row}")
        failed += [] if passed else [reading.sentence]
        if reading.review:
            say(f"not judged: {line(reading.sentence)}")
    prose = sum(reading.review for reading in readings)
    count = len(readings) if not failed and not prose else 0
    with _if_possible(say):
        _record_state(folder, path, document, bool(count), failed, broken)
    with _if_possible(say):
        _record_memory(folder / scaffold.MEMORY, count)
    with _if_possible(say):
        if path.is_file():  # not a pipe
            _stamp(path, count)
    say(_conclusion(len(readings), len(failed), prose))
    return not failed


@contextmanager
def _if_possible(say: Callable[[str], None]) -> Iterator[None]:
    """The exit code speaks of the checks alone, in a read-only checkout too."""
    try:
        with explained():
            yield
    except UserError as error:
        say(f"Not recorded: {error}")


def _conclusion(total: int, failed: int, prose: int) -> str:
    if failed:
        return f"Not complete: {failed} of {total} checks failed."
    if prose:
        return f"Not complete: {prose} of {total} checks need a reader. `file run` gives them to the final review."
    return f"Complete: {total} of {total} checks passed." if total else "Not complete: the file has no check."


def _record_state(
    folder: Path, path: Path, document: Document, complete: bool, failed: list[str], broken: list[state_json.FailedTool]
) -> None:
    name = to_settings.shown(Path(path.name))
    state = state_json.load(folder) if (folder / state_json.STATE).exists() else None
    if not state or state.loop_file not in ("", name):
        state = state_json.View(status="pending")
    if not state.loop:
        state.max_iterations, state.failed_tools = document.max_iterations, broken
    state.loop_file, state.failed_checks = name, failed
    if complete:
        state.status = "complete"
    elif state.status == "complete" and (failed or not state.loop):
        state.status = "pending"
    files.refresh(folder / state_json.STATE, state_json.text(state))


def _record_memory(path: Path, count: int) -> None:
    if not path.exists():
        return
    try:
        memory = msgspec.json.decode(files.read_text(path, state_json.MAX_STATE), type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        raise UserError(f"{path} is not a JSON object ({error}), so it is left as it is.") from error
    if count:
        memory |= {"completed": True, "completed_at": str(int(time.time())), "passing_checks": count}
    elif "completed_at" in memory:
        memory = {key: memory[key] for key in memory if key not in ("completed_at", "passing_checks")}
        memory["completed"] = False
    else:
        return
    files.write(path, scaffold.memory_text(memory))


def _stamp(path: Path, count: int) -> None:
    """The first line says that the file is complete for as long as it is. Every other byte stays."""
    data = path.read_bytes()
    head = _STAMPED.match(data)
    assert head, "every part of the pattern is optional"
    ending = "\r\n" if b"\r\n" in data else "\n"
    stamp = f"// Completed: {int(time.time())} ({count} checks passed){ending}".encode() if count else b""
    if (head[2] or b"").partition(b"(")[2] != stamp.partition(b"(")[2]:
        files.write(path, (head[1] or b"") + stamp + data[head.end() :])
