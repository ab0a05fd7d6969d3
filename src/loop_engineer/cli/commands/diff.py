"""`diff`: what a loop changed."""

import sys

import click

from loop_engineer.base.templates import printable
from loop_engineer.cli.options import chosen, loop_argument
from loop_engineer.core import loop


@click.command("diff")
@loop_argument
def command(name: str | None) -> None:
    """Show what the loop's tasks have changed, committed or not."""
    changes = loop.diff(chosen(name), binary=not sys.stdout.isatty())  # in a file, it is a patch that applies
    sys.stdout.buffer.write(printable(changes.decode(errors="replace")).encode() if sys.stdout.isatty() else changes)
