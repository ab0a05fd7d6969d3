"""`hook`, for its help. `__main__` takes the hosts' own calls straight to `hook_entry`."""

import click

from loop_engineer.cli import hook_entry


@click.command("hook")
@click.argument("event", type=click.Choice(("stop", "bind", "approve")))
@click.option("--platform", required=True, metavar="HOST")
def command(event: str, platform: str) -> None:
    """For the hosts: answer the hook event on stdin. Always exits 0.

    `stop` refuses a stop for the conversation that drives a live loop, `bind` learns which conversation that is, and
    `approve` allows a call of next, status or note.
    """
    hook_entry.answer([event, "--platform", platform])
