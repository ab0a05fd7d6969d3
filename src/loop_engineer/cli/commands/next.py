"""`next`: advance a loop, and tell its orchestrator what to start."""

import os
from pathlib import Path

import click

from loop_engineer.base.templates import render
from loop_engineer.cli import in_host
from loop_engineer.cli.options import chosen, json_option, loop_argument, print_json
from loop_engineer.core import loop, sandbox
from loop_engineer.hosts.catalog import Host
from loop_engineer.hosts.render import PLUGIN_VARIABLE, PROGRAM, has_agents
from loop_engineer.prompts.briefs import Audience


@click.command("next")
@loop_argument
@click.option("--after", metavar="N", expose_value=False, help="From the last answer; it only makes each call differ.")
@click.option("--retry", type=int, metavar="STEP", multiple=True, help="This step's agent ended without a result.")
@in_host.platform_option
@json_option
def command(name: str | None, retry: tuple[int, ...], platform: str | None, as_json: bool) -> None:
    """Collect results, run the gates, and print the steps to start. Safe to repeat."""
    folder, host = chosen(name), in_host.calling(platform)
    as_plugin = bool(host and os.environ.get(PLUGIN_VARIABLE) == host.name)
    orchestrator = _orchestrator(host, as_plugin or has_agents(host, folder.root)) if host else loop.Orchestrator()
    answer = loop.advance(folder, orchestrator, retry)
    in_host.follow(folder, answer, host, platform)
    notice = sandbox.notice(folder, host.sandbox) if host and host.sandbox else None
    for step in answer.steps if as_plugin else ():
        step.agent = f"{PROGRAM}:{step.agent}"
    if as_json:
        print_json(answer)
        return
    base = "" if Path.cwd() == folder.root else f"{folder.root.as_posix()}/"
    values = {"orchestrator": host and host.orchestrator, "named": orchestrator.audience.knows_role, "notice": notice}
    print(render("next.txt.j2", status=answer, base=base, **values), end="")


def _orchestrator(host: Host, knows_role: bool) -> loop.Orchestrator:
    return loop.Orchestrator(
        Audience(knows_role, suffix=host.orchestrator.suffix), host.orchestrator.width, host.orchestrator.patience
    )
