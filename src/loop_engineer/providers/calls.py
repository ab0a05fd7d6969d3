"""Make one call to a provider, and leave no process of it behind."""

import subprocess
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from loop_engineer.base import process
from loop_engineer.providers import locate
from loop_engineer.providers.base import Call, Output, Provider, Reply

LINGER_SECONDS = 5  # how long a program may stay silent, and alive, after it has given its result

Ending = Literal["exited", "timed out", "went silent", "stopped"]


class Called(NamedTuple):
    reply: Reply
    ending: Ending


def call(provider: Provider, request: Call, env: Mapping[str, str], idle: float, stopped: Callable[[], bool]) -> Called:
    launch, mark = provider.launch(request), process.new_mark()
    argv = [locate(provider, env.get("PATH")) or provider.program, *launch.args]
    variables = process.marked({**env, "PWD": str(request.workdir), **launch.env}, mark)
    out, err = request.scratch / "stdout", request.scratch / "stderr"

    def reply(code: int | None) -> Reply:
        stdout, stderr = (path.read_text("utf-8", errors="replace") for path in (out, err))
        try:
            return provider.read(Output(code, stdout, stderr, request.scratch))
        except (AttributeError, TypeError, KeyError) as error:
            return Reply(error=f"its output has a shape that this version does not know ({error!r})")

    try:
        with request.brief.open("rb") as stdin, out.open("wb") as stdout, err.open("wb") as stderr:
            child = process.start(argv, request.workdir, variables, stdin=stdin, stdout=stdout, stderr=stderr)
    except OSError as error:
        return Called(Reply(error=f"{argv[0]} could not start: {error.strerror}"), "exited")
    try:
        limits = (request.seconds, idle if provider.streams else request.seconds)
        ending = _wait(child, (out, err), limits, stopped, lambda: reply(None).text is not None)
        code = child.poll()
    finally:
        process.end_tree(mark, child)
    return Called(reply(code), ending)


def _wait(
    child: "subprocess.Popen[bytes]",
    outputs: tuple[Path, ...],
    limits: tuple[float, float],
    stopped: Callable[[], bool],
    has_result: Callable[[], bool],
) -> Ending:
    (seconds, idle), size = limits, 0
    began = heard = looked = time.monotonic()
    while True:
        with suppress(subprocess.TimeoutExpired):
            child.wait(0.05)
            return "exited"
        now = time.monotonic()
        if size != (size := sum(path.stat().st_size for path in outputs)):
            heard = looked = now
        if stopped():
            return "stopped"
        if now - began >= seconds:
            return "timed out"
        if now - heard >= idle:
            return "went silent"
        if now - looked >= LINGER_SECONDS:
            if has_result():
                return "exited"
            looked = now
