"""`run`: drive a loop unattended."""

import sys
from pathlib import Path
from typing import Any

import click

from loop_engineer.api import runs
from loop_engineer.base.errors import UserError
from loop_engineer.cli import watching
from loop_engineer.cli.goal_options import goal_options
from loop_engineer.cli.options import chosen, json_option, print_json
from loop_engineer.core import prepare
from loop_engineer.runner import run_plan
from loop_engineer.runner.options import Flags
from loop_engineer.views import status


@click.command("run")
@click.argument("file", metavar="[FILE.loop]", required=False, type=click.Path(path_type=Path))
@goal_options
@click.option("--resume", metavar="LOOP", help="Go on with this loop.")
@click.option("--provider", metavar="SPEC", help="NAME[:MODEL[:EFFORT]]. Default: the first that is logged in.")
@click.option("--reviewer", "reviewers", metavar="SPEC", multiple=True, help="Who reviews. If repeated, all must pass.")
@click.option("--config", type=click.Path(path_type=Path), metavar="FILE", help="Default: loop-engineer.yml.")
@click.option("--in-place", is_flag=True, help="Work in the project itself, not in a git worktree.")
@click.option("--detach", is_flag=True, help="Go on in the background, also after the terminal closes.")
@click.option("--dry-run", is_flag=True, help="Print providers, checks and limits, and write nothing.")
@click.option("--max-minutes", type=float, metavar="N", help="Over all of the loop's runs. Default: 480.")
@click.option("--max-cost", type=float, metavar="USD", help="Where the provider reports cost. Default: 25.")
@json_option
@click.pass_context
def command(
    context: click.Context,
    /,
    file: Path | None,
    resume: str | None,
    config: Path | None,
    detach: bool,
    dry_run: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Run a loop unattended: each step is a fresh call to a host's command line.

    Exits 0 for done or reviewed, 1 for partial, blocked or exhausted, 130 when cancelled, 2 for bad input, and 3 if a
    provider is missing or logged out.
    """
    own = {name: options.pop(name) for name in ("provider", "in_place", "max_minutes", "max_cost")}
    reviewers = tuple(options.pop("reviewers") or ())
    flags = Flags(**own, reviewers=reviewers, config=str(config.resolve()) if config else None)
    ready = _ready(file, resume, prepare.Request(**options), flags)
    plan = run_plan.summary(ready)
    if dry_run:
        print_json(plan) if as_json else print(run_plan.text(plan), end="")
        return
    print(run_plan.text(plan), end="", file=sys.stderr)
    folder, code = runs.begin(ready), 0
    if detach:
        log = runs.detach(folder)
        print(f"{folder.id} is running; its log is {log}", file=sys.stderr)
    else:
        code = watching.drive(folder, ready.options)
    if as_json:
        print_json(status.current(folder))
    elif detach:
        print(f"Watch it: loop-engineer status {folder.id} --watch\nStop it:  loop-engineer cancel {folder.id}")
    else:
        watching.sum_up(folder)
    context.exit(code)


def _ready(file: Path | None, resume: str | None, request: prepare.Request, flags: Flags) -> runs.Ready:
    if resume is not None:
        fixed = [name for name, value in request._asdict().items() if name != "max_turns" and value not in (None, ())]
        if file or [name for name in fixed if name != "no_check" or request.no_check]:
            raise UserError("A loop's goal, mode and checks are fixed when it begins, so they cannot go with --resume.")
        return runs.again(chosen(resume), flags, request.max_turns)
    if file and (file.suffix.lower() != ".loop" or request.goal_file):
        raise UserError(f"{str(file)!r} is not the one .loop file. Give a goal with --goal TEXT or --goal-file FILE.")
    return runs.new(request._replace(goal_file=file) if file else request, flags, Path.cwd())
