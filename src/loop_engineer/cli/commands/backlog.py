"""`tasks` and `pr`: read a task list, and open a pull request."""

from pathlib import Path

import click

from loop_engineer.api import batches
from loop_engineer.api.projects import chosen
from loop_engineer.base.templates import line
from loop_engineer.cli.options import json_option, loop_argument, print_json


@click.command("tasks")
@click.argument("source")
@json_option
def tasks_command(source: str, as_json: bool) -> None:
    """Show what is read from a task list: a file, github:LABEL, gitlab:LABEL or an issue's address."""
    items = batches.items(source, Path.cwd())
    if as_json:
        print_json(
            {"items": [{"id": one.id, "title": one.title, "open": one.open, "needs": one.needs} for one in items]}
        )
        return
    for one in items:
        print(
            f"[{' ' if one.open else 'x'}] {one.id}: {one.title}"
            + f" (needs {line(', '.join(one.needs))})" * bool(one.needs)
        )
    print(f"{sum(one.open for one in items)} of {len(items)} items are open.")


@click.command("pr")
@loop_argument
@click.option("--draft", is_flag=True, help="As a draft, which any outcome but `done` is anyway.")
@json_option
def pr_command(name: str | None, draft: bool, as_json: bool) -> None:
    """Push a loop's branch, and open or update its pull request, through gh or glab. It never forces or merges."""
    url = batches.propose(chosen(name), draft=draft)
    print_json({"url": url}) if as_json else print(url)
