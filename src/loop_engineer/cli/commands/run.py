"""`run`: drive a loop unattended."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from loop_engineer.api import Folder, Request, batches, runs
from loop_engineer.base.errors import UserError
from loop_engineer.base.templates import line
from loop_engineer.cli.options import json_option, print_json, request_options
from loop_engineer.views import batches as tables
from loop_engineer.views import report, status


@click.command("run")
@click.argument("file", metavar="[FILE.loop]", required=False)
@request_options("run")
@click.option("--resume", metavar="LOOP", help="Go on with this loop.")
@click.option("--detach", is_flag=True, help="Go on in the background, also after the terminal closes.")
@json_option
def run_command(file: str | None, resume: str | None, detach: bool, as_json: bool, **fields: Any) -> None:
    """Run a loop unattended: each step is a fresh call to a host's command line.

    Exits 0 for done or reviewed, 1 for partial, blocked or exhausted, 130 when cancelled, 2 for bad input, and 3 if a
    provider is missing or logged out.
    """
    if file and resume is None and (Path(file).suffix.lower() != ".loop" or fields["goal_file"]):
        raise UserError(f"{file!r} is not the one .loop file. Give a goal with --goal TEXT or --goal-file FILE.")
    fields["goal_file"] = file or fields["goal_file"]
    request = Request(**fields)
    ready = runs.new(request, Path.cwd()) if resume is None else runs.again(resume, request, Path.cwd())
    plan = runs.run_plan(ready)
    if request.dry_run:
        print_json(plan) if as_json else print(runs.plan_text(plan), end="")
        return
    print(runs.plan_text(plan), end="", file=sys.stderr)
    if request.each:
        raise click.exceptions.Exit(_each(ready, detach, as_json))
    folder, code = runs.begin(ready), 0
    if detach:
        print(f"{folder.id} is running; its log is {runs.detach(folder)}", file=sys.stderr)
    else:
        code = drive(folder, ready.options)
    if as_json:
        print_json(status.current(folder))
    elif detach:
        print(f"Watch it: loop-engineer status {folder.id} --watch\nStop it:  loop-engineer cancel {folder.id}")
    else:
        _sum_up(folder)
    raise click.exceptions.Exit(code)


def _each(ready: runs.Ready, detach: bool, as_json: bool) -> int:
    batch, code = batches.begin(ready), 0
    if detach:
        print(f"{batch.id} is running; its log is {batches.detach(batch)}", file=sys.stderr)
    else:
        code = batches.drive(batch, _plain)
    if as_json:
        print_json(tables.table(batch))
    elif detach:
        print(f"Watch it: loop-engineer status {batch.id} --watch\nStop it:  loop-engineer cancel {batch.id}")
    else:
        print(tables.text(tables.table(batch)), end="")
    return code


def drive(folder: Folder, options: runs.Options) -> int:
    """With a live view in a terminal, and plain lines anywhere else."""
    if not sys.stderr.isatty() or os.environ.get("CI"):
        return runs.drive(folder, options, _plain)
    from loop_engineer.cli import display

    with display.live(folder) as console:
        return runs.drive(folder, options, lambda text: console.print(f"{time.strftime('%H:%M:%S')} {text}"))


def _plain(text: str) -> None:
    with suppress(OSError):  # a closed terminal must not keep the run from ending properly
        sys.stderr.write(f"{time.strftime('%H:%M:%S')} {text}\n")


def _sum_up(folder: Folder) -> None:
    ended = report.report(folder)
    print(f"{ended.loop}: {ended.outcome}. {line(ended.reason or '')}")
    if ended.spend:
        costs = [one.cost for one in ended.spend if one.cost is not None]
        unpriced = " or more" if any(one.unpriced_calls for one in ended.spend) else ""
        print(f"Model calls: {ended.calls}. Cost: {f'${sum(costs):.2f}{unpriced}' if costs else 'unknown'}.")
    print(f"Report: {folder.path / 'REPORT.md'}")
    if ended.pull_request:
        print(f"Pull request: {ended.pull_request}")
    for command in ended.next:
        print(f"Next: {command}")
