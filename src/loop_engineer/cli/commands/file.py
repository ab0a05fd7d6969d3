"""`file`: the commands of the `.loop` language, with the arguments and exit codes that its users know."""

import sys
from collections.abc import Iterable
from pathlib import Path

import click

from loop_engineer.api import loop_files
from loop_engineer.base.errors import UserError, explained
from loop_engineer.base.templates import printable

_FOLDER = click.Path(path_type=Path)
_file_argument = click.argument("file", type=click.Path(path_type=Path))
_dir_argument = click.argument("folder", metavar="[DIR]", type=_FOLDER, default=".")
_dir_option = click.option(
    "--dir", "folder", type=_FOLDER, default=".", metavar="DIR", help="Where .loop/ and Memory/ are. Default: ."
)


class _Group(click.Group):
    """In this language's tools an error exits 1, and only bad usage 2."""

    def invoke(self, ctx: click.Context) -> object:
        try:
            with explained():
                return super().invoke(ctx)
        except UserError as error:
            if error.exit_code == UserError.exit_code:
                error.exit_code = 1
            raise


@click.group("file", cls=_Group)
def file_command() -> None:
    """Work with .loop files: goals that can be reviewed, committed and run again.

    Errors exit 1, and bad usage 2.
    """


@file_command.command()
@_dir_argument
def init(folder: Path) -> None:
    """Write a Goal.loop to fill in, with its state and guides."""
    _list(loop_files.write_scaffold(folder))
    print(f"Fill in {folder / 'Goal.loop'}, then give it to `loop-engineer file check`.")


@file_command.command()
@_file_argument
@click.pass_context
def check(context: click.Context, file: Path) -> None:
    """Validate a file, and show how each check is read. Writes nothing."""
    text, valid = loop_files.check(file, Path.cwd())
    print(printable(text), end="")
    context.exit(0 if valid else 1)


@file_command.command()
@_file_argument
def inspect(file: Path) -> None:
    """Print a file as it was parsed, with its defaults."""
    print(printable(loop_files.source(file)), end="")


@file_command.command()
@_file_argument
@_dir_option
def scaffold(file: Path, folder: Path) -> None:
    """Write Goal.md, the memory file and the state for a file."""
    _list(loop_files.write_scaffold(folder, file))


@file_command.command(context_settings={"ignore_unknown_options": True})
@click.argument("arguments", metavar="FILE [OPTIONS OF RUN]", nargs=-1, required=True, type=click.UNPROCESSED)
@click.option("--provider", metavar="SPEC", help="NAME[:MODEL[:EFFORT]]. Default: the first that is logged in.")
@click.option("--session", metavar="LABEL", help="Printed at the start, and nothing more.")
@click.pass_context
def run(context: click.Context, arguments: tuple[str, ...], provider: str | None, session: str | None) -> None:
    """Run a file unattended, as `loop-engineer run FILE` does."""
    from loop_engineer.cli.commands.run import run_command as real

    with real.make_context("run", [*(["--provider", provider] if provider else []), *arguments], context) as inner:
        if not inner.params["file"]:
            raise click.UsageError("Name the .loop file to run.")
        if session:
            print(f"Session: {printable(session)}", file=sys.stderr)
        real.invoke(inner)


@file_command.command()
@_file_argument
@_dir_option
@click.pass_context
def verify(context: click.Context, file: Path, folder: Path) -> None:
    """Run a file's checks here, without a model.

    The file is marked complete only if every check is a command and passes. Exits 1 if one fails.
    """
    context.exit(0 if loop_files.verify(file, folder, Path.cwd(), lambda text: print(text, flush=True)) else 1)


@file_command.command()
@_dir_argument
def status(folder: Path) -> None:
    """Print .loop/state.json."""
    print(loop_files.status(folder), end="")


def _list(paths: Iterable[tuple[Path, bool]]) -> None:
    for path, written in paths:
        print(f"wrote {path}" if written else f"kept  {path}")
