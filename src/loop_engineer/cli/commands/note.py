"""`note`: a step's heartbeat."""

import click

from loop_engineer.cli.options import chosen
from loop_engineer.core import loop


@click.command("note", context_settings={"ignore_unknown_options": True})
@click.argument("name", metavar="LOOP")
@click.argument("step", type=int)
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
def command(name: str, step: int, words: tuple[str, ...]) -> None:
    """Say that a step is still being worked on. Shown in STATUS.md."""
    loop.note(chosen(name), step, " ".join(words))
    print("Noted.")
