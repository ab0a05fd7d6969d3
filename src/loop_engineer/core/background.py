"""Run one of our modules on a loop, in a process of its own."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from loop_engineer.base import process
from loop_engineer.base.errors import UserError
from loop_engineer.store.paths import Folder


def start(module: str, folder: Folder, output: process.Stream) -> "subprocess.Popen[bytes]":
    return process.start([*process.own_command(module), str(folder.root), folder.id], folder.root, stdout=output)


def main(job: Callable[[Folder], int | None]) -> NoReturn:
    """The other end of `start`. What a user can fix becomes the last line of its output."""
    try:
        sys.exit(job(Folder(Path(sys.argv[1]), sys.argv[2])))
    except UserError as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(str(UserError.from_system(error)))
