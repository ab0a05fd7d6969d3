"""Decide what a loop's owner has yet to hear, and say it once. Nothing here raises or takes over 10 seconds."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import msgspec
from msgspec import Struct

from loop_engineer.base import files
from loop_engineer.base.files import locked
from loop_engineer.base.redact import redact
from loop_engineer.base.templates import line
from loop_engineer.engine.liveness import STUCK_SECONDS, is_stuck
from loop_engineer.engine.settings import SUCCESS
from loop_engineer.engine.state import State
from loop_engineer.notify import channel_file, send
from loop_engineer.notify.channel_file import Channel
from loop_engineer.notify.send import Message, Tone
from loop_engineer.store.paths import Folder
from loop_engineer.views.model import moment

MAX_LINE = 300
_LOCK_SECONDS = 3

News = Iterator[tuple[str, Message]]  # each message with a key that names what it tells


class _Told(Struct):
    uid: str  # a deleted loop's id can be taken again
    version: int = 1
    events: int = 0
    keys: list[str] = []


def loop_changed(folder: Folder, state: State) -> None:
    """Send what is due of the start, a stuck step and the outcome. Call it outside the loop's lock."""
    _tell(folder, state, lambda: _news(folder, state))


def waiting(folder: Folder, state: State, why: str) -> None:
    """Report a long wait. The same `why` is sent again only after the loop has moved on."""

    def news() -> News:
        answered = sum(progress.result is not None for progress in state.steps.values())
        yield f"wait {answered} {_short(why)}", _message(folder, state, "waiting", "warning", why)

    _tell(folder, state, news, always=True)


def batch_ended(title: str, lines: Sequence[str], tone: Tone) -> None:
    try:
        message = Message(title, "\n".join(map(_short, lines)), tone)
        channels = [channel for channel in channel_file.load() if channel.enabled]
        _deliver(channels, [message], time.monotonic() + send.SECONDS)
    except Exception as error:
        _warn(str(error))


def _deliver(channels: list[Channel], messages: list[Message], deadline: float) -> None:
    for delivery in send.send(channels, messages, deadline):
        if delivery.problem:
            _warn(f"{delivery.channel}: {delivery.problem}")


def _tell(folder: Folder, state: State, news: Callable[[], News], always: bool = False) -> None:
    deadline = time.monotonic() + send.SECONDS
    try:
        if not (stored := channel_file.load()) or not folder.journal.exists():
            return
        messages = _claim(folder, state, dict(news()), always)
        _deliver([channel for channel in stored if channel.enabled], messages, deadline)
    except Exception as error:
        _warn(str(error))


def _warn(problem: str) -> None:
    with suppress(OSError, ValueError):
        print(f"loop-engineer: a notification was not sent; the loop is not affected. {problem}", file=sys.stderr)


def _claim(folder: Folder, state: State, news: dict[str, Message], always: bool) -> list[Message]:
    """Mark before sending, so that a dead server holds up one call and not each that follows."""
    marker = folder.runtime("notified")
    with locked(folder.runtime("notifying"), _LOCK_SECONDS) as got:
        if not got:
            raise TimeoutError(f"Another process holds on to {marker}.")
        told = _Told(state.uid)
        with suppress(FileNotFoundError, msgspec.DecodeError):
            if (kept := msgspec.json.decode(marker.read_bytes(), type=_Told)).uid == state.uid:
                told = kept
        if state.events >= told.events:
            told.events = state.events
            if not state.outcome:  # it may have been resumed, and then it ends again
                told.keys = [key for key in told.keys if not key.startswith("end ")]
        elif not always:  # a slower caller, whose state has been overtaken
            return []
        due = [key for key in news if key not in told.keys]
        told.keys += due
        files.refresh(marker, msgspec.json.encode(told).decode())
    return [news[key] for key in due]


def _news(folder: Folder, state: State) -> News:
    for one in state.open_questions:
        how = f"`loop-engineer approve {folder.id} {one.id}`, or `answer`. {one.text}"
        if one.kind == "question":
            how = f'`loop-engineer answer {folder.id} {one.id} "..."`. {one.text}'
        yield f"question {one.id}", _message(folder, state, f"question {one.id}", "warning", how)
    if state.settings.backlog and state.settings.backlog.batch:  # the batch sums up
        return
    if outcome := state.outcome:
        tone: Tone = "success" if outcome in SUCCESS else "warning" if outcome == "cancelled" else "failure"
        yield f"end {outcome} {len(state.steps)}", _message(folder, state, outcome, tone, state.reason or "")
        return
    if not any(progress.closed for progress in state.steps.values()):  # else a channel added later would hear it
        yield "start", _message(folder, state, "started", "info", "")
    for progress in (state.steps[id] for id in state.wave):
        # `next` replaces a stuck step that only reads before we see it. The runner times its own calls.
        replaced = progress.rejection == "stuck"
        if replaced or (is_stuck(progress, moment(folder, state)) and not progress.provider):
            step = progress.step
            then = "It is tried again." if replaced else "See whether its agent waits for you."
            why = f"Step {step.id} ({step.role}) has been silent for {STUCK_SECONDS // 60} minutes. {then}"
            yield f"stuck {step.id}", _message(folder, state, "waiting", "warning", why)


def _message(folder: Folder, state: State, word: str, tone: Tone, why: str) -> Message:
    lines = (_short(why), f"Goal: {_short(state.settings.goal)}", f"Project: {_short(folder.root.name)}")
    return Message(f"Loop {folder.id}: {word}", "\n".join(filter(None, lines)), tone)


def _short(text: str) -> str:
    """Redacted before it is cut, since half a secret would not be recognised."""
    whole = line(redact(text)).encode(errors="replace").decode()
    return whole if len(whole) <= MAX_LINE else whole[: MAX_LINE - 1] + "…"
