"""`steer`: a word from the user to every later step."""

import click

from loop_engineer.cli.options import chosen
from loop_engineer.core import loop


@click.command("steer", context_settings={"ignore_unknown_options": True})
@click.argument("name", metavar="LOOP")
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
def command(name: str, words: tuple[str, ...]) -> None:
    """Add a remark to every later brief."""
    loop.steer(chosen(name), " ".join(words))
    print("Every later brief will carry that. Steps that are already running have not seen it.")
