"""Detach a run through a process that exits at once, so that the run is no descendant of a long-lived server.

When they exit, OpenCode and Copilot end every descendant of an MCP server, even one in a session of its own.
"""

import subprocess

from loop_engineer.api import runs
from loop_engineer.base.errors import UserError
from loop_engineer.core import background
from loop_engineer.store.paths import Folder


def detach(folder: Folder) -> None:
    child = background.start(__spec__.name, folder, subprocess.PIPE)
    said = child.communicate()[0].decode(errors="replace").strip()
    if child.returncode:
        raise UserError(said or f"The run of {folder.id} did not start. Resume it.")


def _relay(folder: Folder) -> None:
    runs.detach(folder)


if __name__ == "__main__":
    background.main(_relay)
