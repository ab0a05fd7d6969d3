"""`resume`: reopen a loop."""

import click

from loop_engineer.cli import in_host
from loop_engineer.cli.goal_options import POSITIVE
from loop_engineer.cli.options import chosen, loop_argument
from loop_engineer.core import loop


@click.command("resume")
@loop_argument
@click.option("--max-turns", type=POSITIVE, metavar="N", help="The new total, counting the turns already used.")
def command(name: str | None, max_turns: int | None) -> None:
    """Reopen a loop, with fresh attempts for its skipped and blocked tasks."""
    folder = chosen(name)
    resumed = loop.resume(folder, max_turns)
    in_host.follow(folder, resumed, in_host.calling(None))
    print(f"Loop {resumed.loop} is live. Now run: {resumed.then}")
