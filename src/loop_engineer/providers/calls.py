"""Make one call to a provider, and leave no process of it behind."""

import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from loop_engineer.base import process
from loop_engineer.base.process import Ending
from loop_engineer.providers import locate
from loop_engineer.providers.base import Call, Output, Provider, Reply

LINGER_SECONDS = 5  # how long a program may stay silent, and alive, after it has given its result


class Called(NamedTuple):
    reply: Reply
    ending: Ending


def call(
    provider: Provider,
    request: Call,
    env: Mapping[str, str],
    idle: float,
    stopped: Callable[[], bool],
    last_write: Callable[[], float] = float,
) -> Called:
    """It is ended after `idle` seconds in which it has neither printed nor changed a file."""
    launch = provider.launch(request)
    argv = [locate(provider, env.get("PATH")) or provider.program, *launch.args]
    variables = {**env, "PWD": str(request.workdir), **launch.env}
    out, err = request.scratch / "stdout", request.scratch / "stderr"

    def reply(code: int | None) -> Reply:
        stdout, stderr = (path.read_text("utf-8", errors="replace") for path in (out, err))
        try:
            return provider.read(Output(code, stdout, stderr, request.scratch))
        except (AttributeError, TypeError, KeyError) as error:
            return Reply(error=f"its output has a shape that this version does not know ({error!r})")

    size, heard, looked = 0, time.monotonic(), time.monotonic()

    def watch() -> Ending | None:
        nonlocal size, heard, looked
        now = time.monotonic()
        if size != (size := out.stat().st_size + err.stat().st_size):
            heard = looked = now
        if now - looked >= LINGER_SECONDS:
            looked = now
            if reply(None).text is not None:
                return "exited"
        if provider.streams and now - heard >= idle:
            heard = max(heard, now - (time.time() - last_write()))
            if now - heard >= idle:
                return "went silent"
        return "stopped" if stopped() else None

    try:
        with request.brief.open("rb") as stdin, out.open("wb") as stdout, err.open("wb") as stderr:
            streams: dict[str, Any] = {"stdin": stdin, "stdout": stdout, "stderr": stderr}
            done = process.run(
                argv, request.workdir, variables, **streams, timeout=request.seconds, watch=watch, sweep=True
            )
    except OSError as error:
        return Called(Reply(error=f"{argv[0]} could not start: {error.strerror}"), "exited")
    return Called(reply(done.code), done.ending)
