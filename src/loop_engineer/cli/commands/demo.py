"""`demo`: a whole loop with no account and no model."""

import click

from loop_engineer.api import demo, loops, runs
from loop_engineer.base.templates import line, render
from loop_engineer.views import overview, report


@click.command("demo")
def demo_command() -> None:
    """Watch the gate catch a scripted agent that skips a test, and then prove its fix. Needs no account."""
    ready = demo.prepare()
    print("A scripted agent, not a model, plays every role here. The checks and the gate are real.")
    print(f"The sample project is in {ready.root}.\nThe goal: {ready.settings.goal}.\n", flush=True)
    code = runs.drive(folder := runs.begin(ready), ready.options, lambda _: None)
    ended = report.report(folder)
    if ended.succeeded:
        claims = [entry.summary for entry in overview.detail(folder).timeline if entry.role == "executor"]
        print(render("demo/story.txt.j2", report=ended, claims=claims, diff=loops.diff(folder).decode()))
    print(f"Outcome: {ended.outcome}. {line(ended.reason or '')}\nThe report: {folder.path / 'REPORT.md'}")
    raise click.exceptions.Exit(code)
