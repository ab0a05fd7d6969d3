"""`apply`: bring a worktree's changes into the project."""

import click

from loop_engineer.base.templates import line
from loop_engineer.cli.options import chosen, loop_argument
from loop_engineer.core import apply
from loop_engineer.engine.settings import SUCCESS
from loop_engineer.views import status


@click.command("apply")
@loop_argument
def command(name: str | None) -> None:
    """Merge a run's changes into your files: all of them or, on a conflict, none. It commits and stages nothing."""
    folder = chosen(name)
    changed = apply.apply(folder)
    print("\n".join(["Applied:", *map(line, changed)]) if changed else "Nothing to apply: you have all of its changes.")
    if changed and (outcome := status.current(folder).outcome) not in SUCCESS:
        print(f"The loop ended as {outcome}, so read `loop-engineer report {folder.id}` for what is unverified.")
