"""`demo`: a whole loop with no account and no model."""

import click

from loop_engineer.api import demo, loops, runs
from loop_engineer.cli.commands.run import drive
from loop_engineer.views import status


@click.command("demo")
def demo_command() -> None:
    """Watch the gate catch a scripted agent that skips a failing test. Needs no account."""
    ready = demo.prepare()
    print(f"A sample project with one failing test is in {ready.root}.")
    print("A scripted agent, not a model, will first skip that test and say that all is well.", end=" ")
    print("The gate is real.\n", flush=True)
    code = drive(folder := runs.begin(ready), ready.options)
    print(f"\n{loops.diff(folder).decode()}")
    print(f"Outcome: {status.current(folder).outcome}. The report: {folder.path / 'REPORT.md'}")
    raise click.exceptions.Exit(code)
