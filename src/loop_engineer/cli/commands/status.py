"""`status`: how the loops stand. It changes nothing."""

import sys
from pathlib import Path

import click

from loop_engineer.base.errors import UserError
from loop_engineer.cli.options import chosen, json_option, loop_argument, print_json
from loop_engineer.store import project
from loop_engineer.store.paths import Folder
from loop_engineer.views import status


@click.command("status")
@loop_argument
@json_option
@click.option("--watch", is_flag=True, help="Keep the view up to date until the loop ends.")
def command(name: str | None, as_json: bool, watch: bool) -> None:
    """Show one loop's tasks and progress, or every loop."""
    if as_json and watch:
        raise UserError("--json prints one object, so it cannot go with --watch. Give one of them.")
    root = project.nearest(Path.cwd())
    folders: dict[Folder, status.Status] = {}
    if name is not None:
        folders = {(folder := chosen(name)): status.current(folder)}
    elif root:
        folders, problems = status.listed(root)
        if problems and not folders:
            raise problems[0]
        for problem in problems:
            print(problem, file=sys.stderr)
    if as_json:
        found = list(folders.values())
        print_json({"loops": found} if name is None else found[0])
    elif not folders:
        print("No loop here yet. Type /loop-engineer in your coding agent, or see `loop-engineer run --help`.")
    else:
        from loop_engineer.cli import display

        display.show(list(folders), watch)
