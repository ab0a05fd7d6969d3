"""The process that `sending` starts. It reads a job, and prints a line for each channel as that one finishes."""

import os
import sys
import threading
import time

import msgspec

from loop_engineer.notify import desktop
from loop_engineer.notify.channel_file import Channel
from loop_engineer.notify.send import Delivery, Job, Message


def main() -> None:
    job = msgspec.json.decode(sys.stdin.buffer.read(), type=Job)
    deadline = time.monotonic() + job.seconds
    threads = [threading.Thread(target=_serve, args=(channel, job.messages)) for channel in job.channels]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(deadline + 1 - time.monotonic())
    os._exit(0)  # even if our parent was killed and a server never answers


def _serve(channel: Channel, messages: list[Message]) -> None:
    try:
        problems = [problem for message in messages if (problem := _deliver(channel, message))]
    except Exception as error:  # its text may quote the URL
        problems = [f"Sending failed with {type(error).__name__}."]
    os.write(1, msgspec.json.encode(Delivery(channel.name, problems[0] if problems else None)) + b"\n")


def _deliver(channel: Channel, message: Message) -> str | None:
    if channel.kind == "desktop":
        return desktop.show(message)
    if channel.kind == "sound":
        return desktop.chime()
    from loop_engineer.notify import services

    return services.deliver(channel.url, message)


if __name__ == "__main__":
    main()
