"""Take one step to its provider: wait out usage limits, and bring back a result or the reason for none."""

import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from loop_engineer.base import files
from loop_engineer.base.redact import redact
from loop_engineer.base.templates import line
from loop_engineer.core import loop
from loop_engineer.engine import events as e
from loop_engineer.engine import stages
from loop_engineer.engine.limits import FailedCall, Stop, after_failed_call
from loop_engineer.engine.state import State
from loop_engineer.engine.types import Step
from loop_engineer.git import activity
from loop_engineer.notify import announce
from loop_engineer.providers import calls, failures
from loop_engineer.providers.base import Call
from loop_engineer.runner.models import Spec
from loop_engineer.runner.options import Options
from loop_engineer.store.paths import STACK, Folder

LONG_WAIT = 120  # seconds, from which the user is notified


class RunContext(NamedTuple):
    """What all of a run's steps share."""

    folder: Folder
    options: Options
    workdir: Path
    env: Mapping[str, str]
    deadline: float  # on the monotonic clock
    stopping: threading.Event
    say: Callable[[str], None]


def take(context: RunContext, state: State, step: Step) -> Stop | None:
    spec, folder = context.options.models.for_step(state, step), context.folder
    name, label = spec.provider.name, " ".join(filter(None, (f"Step {step.id}:", step.role, step.task)))
    context.say(f"{label} started on {spec}")
    waits = 0
    while True:
        began = time.monotonic()
        loop.record(folder, e.Called(step.id, name, spec.model))
        reply, ending = _call(context, state, step, spec)
        loop.record(folder, e.Spent(step.id, replace(reply.usage, seconds=round(time.monotonic() - began, 1))))
        if reply.text is not None:
            files.write(folder.step_file(step, ".json"), reply.text.encode(errors="replace"))
            context.say(f"{label} answered in {time.monotonic() - began:.0f} s")
            return None
        if ending == "stopped":
            return None
        kind, error = failures.kind(reply) if ending == "exited" else "other", line(redact(reply.error))[:400]
        reset_at = failures.reset_time(reply, time.time())
        failed = FailedCall(kind, name, error, spec.provider.login_hint, reset_at and reset_at - time.time())
        seconds = after_failed_call(failed, waits, context.deadline - time.monotonic(), _time_in)
        if seconds is None:
            problem = f"{name} failed: {error.rstrip('.')}" if ending == "exited" else f"the call to {name} {ending}"
            loop.reject(folder, step.id, problem)
        if seconds is None or isinstance(seconds, Stop):
            return seconds
        waits, why = waits + 1, f"waiting until {_time_in(seconds)}: {name} is at a usage limit ({error})"
        context.say(f"{label} is {why}")
        loop.record(folder, e.Noted(step.id, why[: loop.MAX_NOTE]))
        if seconds >= LONG_WAIT:
            announce.waiting(folder, state, why)
        if context.stopping.wait(seconds):
            return None


def _time_in(seconds: float) -> str:
    return time.strftime("%a %H:%M:%S", time.localtime(time.time() + seconds))


def _call(context: RunContext, state: State, step: Step, spec: Spec) -> calls.Called:
    options = context.options
    with tempfile.TemporaryDirectory(prefix="loop-engineer-", ignore_cleanup_errors=True) as scratch:
        request = Call(
            brief=context.folder.step_file(step, ".md"),
            workdir=context.workdir,
            stack=context.folder.root / STACK,
            scratch=Path(scratch),
            model=spec.model,
            effort=spec.effort,
            **stages.rights(step.stage, state.settings)._asdict(),
            seconds=options.call_minutes * 60,
        )
        last_write = partial(activity.last_write, context.folder, state) if step.writes else float
        idle = options.idle_minutes * 60
        return calls.call(spec.provider, request, context.env, idle, context.stopping.is_set, last_write)
