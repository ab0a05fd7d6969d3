"""`report`: a loop's report, as it stands."""

import sys

import click

from loop_engineer.base.templates import printable
from loop_engineer.cli.options import chosen, json_option, loop_argument, print_json
from loop_engineer.store.journal import Journal
from loop_engineer.views import markdown, report


@click.command("report")
@loop_argument
@json_option
def command(name: str | None, as_json: bool) -> None:
    """Show the outcome and why, the checks before and after, and each task's evidence."""
    folder = chosen(name)
    summary = report.report(folder, Journal(folder).state)
    if as_json:
        print_json(summary)
    elif sys.stdout.isatty():
        from rich.console import Console
        from rich.markdown import Markdown

        Console().print(Markdown(printable(markdown.report_text(summary))))
    else:
        print(markdown.report_text(summary), end="")
