"""Any command as a provider: it gets the brief on standard input, and prints the result."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from loop_engineer.base import system
from loop_engineer.base.errors import UserError
from loop_engineer.providers.base import Call, Launch, Output, Provider, Reply


def provider(name: str, command: Sequence[str], root: Path) -> Provider:
    """A command that is one text is split as a shell would. A program's path is relative to the project."""
    try:
        words = (
            shlex.split(command[0].replace("\\", "/") if system.WINDOWS else command[0])
            if len(command) == 1 and not (root / command[0]).exists()
            else command
        )
        program, *args = words
    except ValueError as error:
        raise UserError(f"providers.{name}.command must be a program and its arguments.") from error

    def launch(call: Call) -> Launch:
        return Launch([word.replace("{brief}", str(call.brief)) for word in args])

    path = str(root / os.path.expanduser(program)) if os.path.dirname(program) else program
    caveat = "nothing but the sandbox limits what it may do"
    return Provider(
        name, path, launch, _read, login_hint="Sign in to it.", has_version=False, streams=False, caveat=caveat
    )


def _read(output: Output) -> Reply:
    return Reply(output.stdout) if output.code == 0 else Reply(error=output.complaint)
