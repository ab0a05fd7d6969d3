"""`cancel`: stop a loop."""

import click

from loop_engineer.cli.options import chosen, loop_argument
from loop_engineer.core import loop


@click.command("cancel")
@loop_argument
def command(name: str | None) -> None:
    """Stop a loop and write its report. It can be resumed."""
    ended = loop.cancel(chosen(name))
    print(f"Loop {ended.loop} has ended: {ended.outcome}. Its report: {ended.dir}/REPORT.md")
