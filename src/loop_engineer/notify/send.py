"""Send in a process of its own: killing it is the one bound that holds for name look-ups and trickling servers."""

import os
import time
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from loop_engineer.base import process
from loop_engineer.notify.channel_file import Channel

SECONDS = 8  # of the 10 that we promise; the rest is for a slow start and stop

Tone = Literal["info", "success", "warning", "failure"]


class Message(Struct, frozen=True):
    title: str
    body: str
    tone: Tone


class Delivery(Struct, frozen=True):
    channel: str
    problem: str | None  # None if all arrived; holds no secret


class Job(Struct, frozen=True):
    channels: list[Channel]
    messages: list[Message]
    seconds: float


def send(channels: list[Channel], messages: list[Message], deadline: float) -> list[Delivery]:
    """All channels at once, until `deadline` on the monotonic clock."""
    if not channels or not messages:
        return []
    job = Job(channels, messages, deadline - time.monotonic())
    argv = process.own_command("loop_engineer.notify.worker")
    done = process.run(argv, Path(os.sep), stdin=msgspec.json.encode(job), timeout=job.seconds)
    failed = f"The sending process failed with exit code {done.code}."
    silence = f"No answer within {SECONDS} seconds." if done.code is None else failed
    heard = {delivery.channel: delivery for delivery in msgspec.json.Decoder(Delivery).decode_lines(done.stdout)}
    return [heard.get(channel.name, Delivery(channel.name, silence)) for channel in channels]
