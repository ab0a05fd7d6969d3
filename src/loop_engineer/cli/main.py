"""Find the command, and turn every error that a user can fix into one message and an exit code."""

import io
import json
import os
import sys
from importlib import import_module
from typing import NoReturn

import click

from loop_engineer import __version__
from loop_engineer.base.errors import UserError, explained
from loop_engineer.cli import examples

# Each module in `commands/`, with the commands that it holds as `<name>_command`.
_MODULES = {
    "install": ("install", "uninstall"),
    "in_host": ("init", "next", "hook"),
    "control": ("note", "gate", "steer", "plan", "approve", "answer", "cancel", "resume"),
    "show": ("status", "report", "log"),
    "changes": ("diff", "apply", "clean"),
    "backlog": ("tasks", "pr"),
    "servers": ("gui", "mcp"),
} | {name: (name,) for name in ("run", "config", "doctor", "demo", "file", "notify")}
COMMANDS = {name: module for module, names in _MODULES.items() for name in names}


class _Commands(click.Group):
    """Imports a command only when it is called."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in COMMANDS:
            raise click.UsageError(f"There is no command {cmd_name!r}. The commands: {', '.join(COMMANDS)}.")
        module = import_module(f"{__package__}.commands.{COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return examples.attach(command, cmd_name)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog=examples.epilog(""),
)
@click.version_option(__version__, message="loop-engineer %(version)s")
def _program() -> None:
    """Name a goal and walk away: subagents do the thinking, a program keeps the rules."""


def run(argv: list[str]) -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        with explained(), _program.make_context("loop-engineer", list(argv or ["--help"])) as context:
            try:
                _program.invoke(context)
            finally:
                sys.stdout.flush()
    except click.exceptions.Exit as done:
        sys.exit(done.exit_code)
    except (click.Abort, KeyboardInterrupt):
        sys.exit(130)
    except BrokenPipeError:  # as in `loop-engineer diff | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except click.ClickException as error:
        _fail(UserError(_usage(error)), argv)
    except UserError as error:
        _fail(error, argv)
    sys.exit(0)


def _usage(error: click.ClickException) -> str:
    message = error.format_message()
    if isinstance(error, click.NoSuchOption) and error.ctx:
        options = [name for option in error.ctx.command.params for name in option.opts if name.startswith("--")]
        message += f" The options: {' '.join(options)}"
    return message


def _fail(error: UserError, argv: list[str]) -> NoReturn:
    if not error.exit_code:  # there is nothing to do
        print(json.dumps({"version": 1, "items": [], "reason": str(error)}) if "--json" in argv else error)
        sys.exit(0)
    if "--json" in argv:
        print(json.dumps({"error": str(error)}))
    print(f"loop-engineer: {error}", file=sys.stderr)
    sys.exit(error.exit_code)
