"""Run the measuring command, as often as its noise calls for."""

import shlex
import tempfile
from typing import IO

from loop_engineer.base import files, process
from loop_engineer.base.redact import redact
from loop_engineer.base.templates import printable
from loop_engineer.checks import turns
from loop_engineer.checks.execute import Stopped
from loop_engineer.checks.runner import CheckRunner
from loop_engineer.checks.validate import check_of
from loop_engineer.engine import measure
from loop_engineer.engine.settings import Check
from loop_engineer.engine.types import Problem
from loop_engineer.store.paths import Folder

KEPT = 64 * files.KB  # of the end of each stream


def take(folder: Folder, runner: CheckRunner, command: str, baseline: measure.Samples) -> tuple[float, ...] | Problem:
    samples: list[float] = []
    log = f"steps/{runner.label}-measure.log"
    with turns.measuring(folder):
        while len(samples) < measure.runs_wanted(baseline, samples):
            runner.runs += 1
            output, found = _once(runner, check_of(Check(command)))
            files.write(runner.folder / log, output)
            if isinstance(found, str):
                return Problem(f"The measuring command `{command}` {found}", None, output[-1500:], log)
            samples.append(found)
    return tuple(samples)


def _once(runner: CheckRunner, check: Check) -> tuple[str, float | str]:
    """What it printed, and the number or why there is none. It gets none of the hooks that slow a check down."""
    argv, cwd = shlex.split(check.command), runner.project / check.cwd
    env = {"CI": "true", **runner.env, "PYTHONDONTWRITEBYTECODE": "1"}
    argv = runner.sandbox.command(argv, cwd, env) if runner.sandbox else argv
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        try:
            done = process.run(
                argv,
                cwd,
                env,
                stdout=out,
                stderr=err,
                timeout=runner.timeout,
                watch=lambda: "stopped" if runner.stopped() else None,
                sweep=True,
            )
        except OSError as error:
            return "", f"could not start ({error.strerror})"
        streams = [_end_of(out), _end_of(err)]
    if done.ending == "stopped":
        raise Stopped
    output = redact("".join(streams))
    if done.code != 0:
        return output, "timed out" if done.code is None else f"failed (exit {done.code})"
    try:
        numbers = (number for number in map(measure.last_number, streams) if number is not None)
        return output, next(numbers, "printed no number")
    except ValueError as error:
        return output, f"gave no measurement: {error}"


def _end_of(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, 2) - KEPT))
    return printable(file.read().decode(errors="replace").replace("\r", "\n"))
