"""Run a loop's checks on one tree, keeping logs and per-test results, and remembering passes."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import msgspec

from loop_engineer.base import files
from loop_engineer.base.sandbox import Sandbox
from loop_engineer.checks import summaries
from loop_engineer.checks.cases import Cases
from loop_engineer.checks.execute import run_check
from loop_engineer.engine.settings import Check
from loop_engineer.engine.types import CheckRun, Problem

TAIL_CHARACTERS = 2000
TAIL_LINES = 50  # a brief cuts what is longer, and from the end


@dataclass
class CheckRunner:
    project: Path
    folder: Path  # the loop's
    cache: Path
    label: str  # names this gate's logs
    tree: str
    timeout: float
    env: Mapping[str, str]
    stopped: Callable[[], bool]
    sandbox: Sandbox | None = None
    turn: Callable[[], AbstractContextManager[None]] = nullcontext
    runs: int = 0

    def run(self, check: Check, *, afresh: bool = False) -> CheckRun:
        """Only a pass is remembered: a failure may be the machine's."""
        passed = self.cache / f"{_digest(f'{self.project} {self.tree} {check.label}'.encode())}.pass"
        if passed.exists() and not afresh:
            return msgspec.json.decode(passed.read_bytes(), type=CheckRun)
        with self.turn():
            run, output, cases = run_check(check, self.project, self.timeout, self.env, self.stopped, self.sandbox)
        self.runs += 1
        tested = bool(run.counts and run.counts.passed + run.counts.failed) or summaries.ran_some(output)
        run = msgspec.structs.replace(run, log=f"steps/{self.label}-{self.runs}.log", tested=tested)
        files.write(self.folder / run.log, output)
        if cases is not None:
            data = msgspec.json.encode(cases)
            run = msgspec.structs.replace(run, tests=f"{_digest(data)}.tests")
            files.write(self.cache / str(run.tests), data)
        if run.status == "passed":
            files.write(passed, msgspec.json.encode(run))
        return run

    def cases(self, run: CheckRun) -> Cases | None:
        return msgspec.json.decode((self.cache / run.tests).read_bytes(), type=Cases) if run.tests else None

    def output(self, run: CheckRun) -> str:
        log = self.folder / run.log
        return log.read_text("utf-8", errors="replace").rstrip() if log.is_file() else ""

    def problem(self, text: str, run: CheckRun, task: str | None = None) -> Problem:
        """With the end of the output, where test runners sum up."""
        lines = [line for line in self.output(run).split("\n") if line.strip()]
        return Problem(text, task, "\n".join(lines[-TAIL_LINES:])[-TAIL_CHARACTERS:], run.log)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
