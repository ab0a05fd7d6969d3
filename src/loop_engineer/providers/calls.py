"""Make one call to a provider, and leave no process of it behind."""

import os
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import NamedTuple

from loop_engineer.base import files, process
from loop_engineer.base.process import Ending
from loop_engineer.base.sandbox import Sandbox
from loop_engineer.providers import locate, transcript
from loop_engineer.providers.base import Call, Output, Provider, Reply

LINGER_SECONDS = 5  # how long a program may stay silent, and alive, after it has given its result


class Supervision(NamedTuple):
    idle: float  # seconds in which it may neither print, run a tool nor change a file
    stopped: Callable[[], bool]
    transcript: Path
    action: Path  # holds what the agent is doing, while the call lasts
    last_write: Callable[[], float] = float
    sandbox: Sandbox | None = None


class Called(NamedTuple):
    reply: Reply
    ending: Ending
    denied: tuple[str, ...] = ()


def call(provider: Provider, request: Call, env: Mapping[str, str], terms: Supervision) -> Called:
    launch = provider.launch(request)
    argv = [program := locate(provider, env.get("PATH")) or provider.program, *launch.args]
    variables = {**env, "PWD": str(request.workdir), **launch.env}
    if terms.sandbox:
        argv = _with_home(terms.sandbox, provider).command(argv, request.workdir, variables)
    record = transcript.opened(provider, terms.transcript, variables)
    looked = wrote = time.monotonic()
    action = ""

    def reply(code: int | None) -> Reply:
        try:
            return provider.read(Output(code, *record.output, request.scratch))
        except (AttributeError, TypeError, KeyError) as error:
            return Reply(error=f"its output has a shape that this version does not know ({error!r})")

    def watch() -> Ending | None:
        nonlocal looked, wrote, action
        now = time.monotonic()
        if action != (action := record.action):
            with suppress(OSError):
                files.write(terms.action, action)
        if now - max(looked, record.heard) >= LINGER_SECONDS:
            looked = now
            if reply(None).text is not None:
                return "exited"
        if provider.streams and not record.is_busy and now - max(record.heard, wrote) >= terms.idle:
            wrote = now - (time.time() - terms.last_write())
            if now - wrote >= terms.idle:
                return "went silent"
        return "stopped" if terms.stopped() else None

    try:
        with closing(record), ExitStack() as stack:
            stack.callback(terms.action.unlink, missing_ok=True)
            stdin = stack.enter_context(request.brief.open("rb")) if launch.stdin else b""
            out, err = (_piped(stack, record, is_stdout) for is_stdout in (True, False))
            done = process.run(
                argv,
                request.workdir,
                variables,
                stdin=stdin,
                stdout=out,
                stderr=err,
                timeout=request.seconds,
                watch=watch,
                sweep=True,
            )
    except OSError as error:
        return Called(Reply(error=f"{program} could not start: {error.strerror}"), "exited")
    answer = reply(done.code)
    return Called(answer._replace(error=record.masked(answer.error)), done.ending, tuple(record.denied))


def _piped(stack: ExitStack, record: transcript.Transcript, is_stdout: bool) -> int:
    source, sink = os.pipe()
    reader = threading.Thread(target=record.follow, args=(source, is_stdout), daemon=True)
    reader.start()
    stack.callback(reader.join, process.GRACE_SECONDS)
    stack.callback(os.close, sink)
    return sink


def _with_home(sandbox: Sandbox, provider: Provider) -> Sandbox:
    places = list(provider.home())
    for place in (place for place in places if place.suffix != ".json"):
        place.mkdir(parents=True, exist_ok=True)
    return sandbox.allowing(*places).protecting(*(place / name for place in places for name in provider.guarded))
