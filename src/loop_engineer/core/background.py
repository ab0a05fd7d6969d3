"""Run one of our modules on a loop, in a process of its own."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from loop_engineer.base import process
from loop_engineer.base.errors import UserError, explained
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import Folder


def start(module: str, folder: Folder, output: process.Stream) -> process.Child:
    return process.start([*process.own_command(module), str(folder.root), folder.id], folder.root, stdout=output)


def detach(module: str, folder: Folder) -> None:
    """Start a runner through a process that exits at once, so that it is no descendant of a long-lived server.

    When they exit, OpenCode and Copilot end every descendant of an MCP server, even one in a session of its own.
    """
    done = process.run([*process.own_command(__spec__.name), str(folder.root), folder.id, module], folder.root)
    if done.code:
        raise UserError(done.stderr.decode(errors="replace").strip() or f"The run of {folder.id} did not start.")


def main(job: Callable[[Folder], int | None]) -> NoReturn:
    """The other end of `start`. What a user can fix becomes the last line of its output."""
    try:
        with explained():
            sys.exit(job(Folder(Path(sys.argv[1]), sys.argv[2])))
    except UserError as error:
        sys.exit(str(error))


def _relay(folder: Folder) -> None:
    with (log := folder.runtime("log")).open("ab") as output:
        child = start(sys.argv[3], folder, output)
    while child.poll() is None and not folder.runtime("mark").exists():
        time.sleep(0.02)
    if child.poll() and not (folder.journal.exists() and Journal(folder).state.outcome):
        raise UserError(f"The run of {folder.id} did not start: {log.read_text('utf-8', errors='replace')[-500:]}")


if __name__ == "__main__":
    main(_relay)
