"""Take one step to a provider that can be called, and bring back a result or the reason for none."""

import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from loop_engineer.base import files
from loop_engineer.base.templates import line
from loop_engineer.core import loop
from loop_engineer.engine import events as e
from loop_engineer.engine import stages
from loop_engineer.engine.limits import FailedCall, Stop, after_failed_call, reached
from loop_engineer.engine.results import shape
from loop_engineer.engine.state import State
from loop_engineer.engine.types import Step
from loop_engineer.git import activity
from loop_engineer.git.sandboxes import sandbox_of
from loop_engineer.notify import announce
from loop_engineer.providers import calls, failures, schema
from loop_engineer.providers.base import Call
from loop_engineer.runner.availability import Availability, time_in
from loop_engineer.runner.models import Spec
from loop_engineer.runner.options import Options
from loop_engineer.store.batches import Batch
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import STACK, Folder

_BOOKING = threading.Lock()
LONG_WAIT = 120  # seconds, from which the user is notified


class RunContext(NamedTuple):
    """What all of a run's steps share."""

    folder: Folder
    options: Options
    workdir: Path
    env: Mapping[str, str]
    availability: Availability
    stopping: threading.Event
    say: Callable[[str], None]
    batch: Batch | None  # if one is driving the loop

    def limit_of_cost(self, state: State) -> Stop | None:
        return reached(self.options.limits, self.batch.cost if self.batch else state.cost, 0)


def take(context: RunContext, state: State, step: Step) -> Stop | None:
    models, folder, available = context.options.models, context.folder, context.availability
    label = " ".join(filter(None, (f"Step {step.id}:", step.role, step.task)))
    usual, used, errors = models.for_step(state, step), None, []
    while not isinstance(chosen := available.next([usual, *models.fallbacks]), Stop):
        spec, seconds = chosen
        if seconds:
            if _wait(context, state, step, label, seconds, available.why[str(spec)]):
                return None
            if limit := context.limit_of_cost(state):
                return limit
            continue
        if spec is not used:
            context.say(f"{label} started on {(used := spec)}")
            if spec is not usual:
                _warn(folder, f"{spec} took steps over from {usual}, which could not be called.")
        began, name = time.monotonic(), spec.provider.name
        loop.record(folder, e.Called(step.id, name, spec.model))
        reply, ending, denied = _call(context, state, step, spec)
        loop.record(folder, e.Spent(step.id, replace(reply.usage, seconds=round(time.monotonic() - began, 1))))
        if context.batch and reply.usage.cost:
            with _BOOKING:
                context.batch.book(folder.id, Journal(folder).state.cost)
        for action in denied:
            _warn(folder, f"{name} denied the {step.role} this: {action}")
        if reply.text is not None:
            available.answered(spec)
            files.write(folder.step_file(step, ".json"), reply.text.encode(errors="replace"))
            context.say(f"{label} answered in {time.monotonic() - began:.0f} s")
            return None
        if ending != "exited":
            if ending != "stopped":
                loop.reject(folder, step.id, f"the call to {name} {ending}")
            return None
        if reply.usage.cost and (limit := context.limit_of_cost(Journal(folder).state)):
            return limit
        reset_at, error = failures.reset_time(reply, time.time()), line(reply.error)[:400].rstrip(".")
        failed = FailedCall(
            failures.kind(reply), name, error, spec.provider.login_hint, reset_at and reset_at - time.time()
        )
        if failed.kind != "other":
            available.failed(spec, failed)
            continue
        errors.append(time.monotonic())
        pause = after_failed_call(failed._replace(failing_for=errors[-1] - errors[0]), len(errors) - 1, 0, time_in)
        if not isinstance(pause, float | int):
            loop.reject(folder, step.id, f"{name} failed for {len(errors)} calls in a row: {error}", "unavailable")
            return None
        if _wait(context, state, step, label, pause, f"{name} failed ({error})"):
            return None
    return chosen


def _wait(context: RunContext, state: State, step: Step, label: str, seconds: float, cause: str) -> bool:
    """True if the run was stopped meanwhile."""
    why = f"waiting until {time_in(seconds)}: {cause}"
    context.say(f"{label} is {why}")
    loop.record(context.folder, e.Noted(step.id, why[: loop.MAX_NOTE]))
    if seconds >= LONG_WAIT:
        announce.waiting(context.folder, state, why)
    return context.stopping.wait(seconds)


def _warn(folder: Folder, text: str) -> None:
    loop.record(folder, e.Warned(text, "provider"))


def _call(context: RunContext, state: State, step: Step, spec: Spec) -> calls.Called:
    options, folder = context.options, context.folder
    with tempfile.TemporaryDirectory(prefix="loop-engineer-", ignore_cleanup_errors=True) as scratch:
        request = Call(
            brief=folder.step_file(step, ".md"),
            workdir=context.workdir,
            stack=folder.root / STACK,
            scratch=Path(scratch),
            model=spec.model,
            effort=spec.effort,
            **stages.rights(step.stage, state.settings)._asdict(),
            seconds=options.call_minutes * 60,
            checkout=folder.root,
            schema=partial(schema.of, shape(step.role, step.writes)),
            sandbox=options.sandbox,
        )
        terms = calls.Supervision(
            idle=options.idle_minutes * 60,
            stopped=context.stopping.is_set,
            transcript=folder.step_file(step, ".log"),
            action=folder.step_file(step, ".action"),
            last_write=partial(activity.last_write, folder, state) if step.writes else float,
            sandbox=sandbox_of(folder, state, writes=request.write),
        )
        return calls.call(spec.provider, request, context.env, terms)
