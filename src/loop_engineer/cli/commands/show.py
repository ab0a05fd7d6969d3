"""`status`, `report` and `log`: how the loops stand. They change nothing."""

import sys
from pathlib import Path

import click

from loop_engineer.api import Folder, projects
from loop_engineer.api.projects import chosen
from loop_engineer.base.errors import UserError
from loop_engineer.base.templates import printable
from loop_engineer.cli.options import json_option, loop_argument, print_json
from loop_engineer.views import batches, logs, markdown, report, status


@click.command("status")
@loop_argument
@json_option
@click.option("--watch", is_flag=True, help="Keep the view up to date until the loop ends.")
def status_command(name: str | None, as_json: bool, watch: bool) -> None:
    """Show one loop's tasks and progress, a batch's table, or every loop."""
    if as_json and watch:
        raise UserError("--json prints one object, so it cannot go with --watch. Give one of them.")
    root = projects.nearest(Path.cwd())
    if name is not None and (batch := projects.batch(name)):
        from loop_engineer.cli import display

        print_json(batches.table(batch)) if as_json else display.show_batch(lambda: batches.table(batch), watch)
        return
    folders: dict[Folder, status.Status] = {}
    tables = batches.tables(root) if root and name is None else []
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
        print_json({"loops": found, "batches": tables} if name is None else found[0])
    elif tables and (under_way := projects.batch(None)):
        from loop_engineer.cli import display

        display.show_batch(lambda: batches.table(under_way), watch)
    elif not folders:
        print("No loop here yet. Type /loop-engineer in your coding agent, or see `loop-engineer run --help`.")
    else:
        from loop_engineer.cli import display

        display.show(list(folders), watch)
        for table in tables:
            print(f"{table.batch}: {table.tally}. `loop-engineer status {table.batch}` has its table.")


@click.command("report")
@loop_argument
@json_option
def report_command(name: str | None, as_json: bool) -> None:
    """Show what happened, what needs you, what proves it, and what to type next."""
    summary = report.report(chosen(name))
    if as_json:
        print_json(summary)
    elif sys.stdout.isatty():
        from rich.console import Console
        from rich.markdown import Markdown

        Console().print(Markdown(printable(markdown.report_text(summary))))
    else:
        print(markdown.report_text(summary, plain=True), end="")


@click.command("log")
@loop_argument
@click.option("--step", type=int, metavar="N", help="Only this step's.")
@click.option("--follow", is_flag=True, help="Keep printing while it runs.")
def log_command(name: str | None, step: int | None, follow: bool) -> None:
    """Print what the agents of an unattended loop said and did."""
    for piece in logs.pieces(chosen(name), step, follow):
        print(printable(piece), end="", flush=follow)
