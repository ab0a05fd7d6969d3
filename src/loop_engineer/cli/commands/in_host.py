"""`init`, `next` and `hook`: what a host's agent and its hooks run."""

import sys
from pathlib import Path
from typing import Any

import click

from loop_engineer.api import Request, in_host
from loop_engineer.api.projects import chosen
from loop_engineer.base.templates import line, render
from loop_engineer.cli import hook_entry
from loop_engineer.cli.options import json_option, loop_argument, platform_option, print_json, request_options


@click.command("init")
@request_options("init")
@platform_option(in_host.names())
@json_option
def init_command(platform: str | None, as_json: bool, **fields: Any) -> None:
    """Create a loop in loop-stack/. In a terminal, with no goal, it asks."""
    if (
        all(fields[name] is None for name in ("goal", "goal_file", "tasks", "measure"))
        and sys.stdin.isatty()
        and not as_json
    ):
        modes = next(flag.type for flag in init_command.params if flag.name == "mode")
        fields["mode"] = fields["mode"] or click.prompt("Mode", type=modes, default="build")
        fields["goal"] = click.prompt("Goal")
        fields["git"] = click.confirm("Commit each verified task to git?") if fields["git"] is None else fields["git"]
    created, settings, warnings, host = in_host.init(Request(**fields), Path.cwd(), platform)
    for warning in warnings:
        print(warning, file=sys.stderr)
    if as_json:
        print_json(created)
        return
    path = Path(created.root, created.dir)
    print(f"Created {path} (mode {settings.mode}, depth {settings.depth}, at most {settings.max_turns} turns).")
    none = "none, so only a model will vouch for the result."
    if settings.find_checks:
        none = "none yet; the first tests that the project gains will be used."
    print(f"Checks: {'; '.join(map(line, created.checks)) or none}")
    if sys.stdout.isatty():
        print(f"In your coding agent, type: {host.start if host else '/loop-engineer'} resume {created.loop}")
        print(f"Or run it unattended: loop-engineer run --resume {created.loop}")
    else:
        print(f"Now run: {created.then}")


@click.command("next")
@loop_argument
@click.option("--after", metavar="N", expose_value=False, help="From the last answer; it only makes each call differ.")
@click.option("--retry", type=int, metavar="STEP", multiple=True, help="This step's agent ended without a result.")
@platform_option(in_host.names())
@json_option
def next_command(name: str | None, retry: tuple[int, ...], platform: str | None, as_json: bool) -> None:
    """Collect results, run the gates, and print the steps to start. Safe to repeat."""
    answer, host, named, notice, holder = in_host.advance(folder := chosen(name), platform, retry)
    if as_json:
        print_json(answer)
        return
    base = "" if Path.cwd() == folder.root else f"{folder.root.as_posix()}/"
    values = {"orchestrator": host and host.orchestrator, "named": named, "notice": notice, "holder": holder}
    print(render("next.txt.j2", status=answer, base=base, **values), end="")


@click.command("hook")
@click.argument("event", type=click.Choice(("stop", "bind", "approve")))
@click.option("--platform", required=True, metavar="HOST")
def hook_command(event: str, platform: str) -> None:
    """For the hosts: answer the hook event on stdin. Always exits 0.

    `stop` refuses a stop for the conversation that drives a live loop, `bind` learns which conversation that is, and
    `approve` allows a call of next, status, note or gate.
    """
    hook_entry.answer([event, "--platform", platform])  # `__main__` takes the hosts' own calls straight there
