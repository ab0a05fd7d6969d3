"""`init`: create a loop."""

import sys
from pathlib import Path
from typing import Any

import click

from loop_engineer.base.errors import UserError
from loop_engineer.base.templates import line
from loop_engineer.cli import in_host
from loop_engineer.cli.goal_options import MODES, goal_options
from loop_engineer.cli.options import json_option, print_json
from loop_engineer.core import loop, prepare
from loop_engineer.engine.settings import Settings
from loop_engineer.hosts import restrictions
from loop_engineer.hosts.catalog import Host
from loop_engineer.views import status


@click.command("init")
@goal_options
@in_host.platform_option
@json_option
def command(platform: str | None, as_json: bool, **options: Any) -> None:
    """Create a loop in loop-stack/. In a terminal, with no goal, it asks."""
    request = prepare.Request(**options)
    if request.goal is None and request.goal_file is None and sys.stdin.isatty() and not as_json:
        request = _ask(request)
    prepared = prepare.prepare(request, Path.cwd())
    folder = loop.create(prepared.root, prepared.settings, request.loop_id)
    if request.goal_file and request.goal_file.name == prepare.GOAL_FILE:
        request.goal_file.unlink(missing_ok=True)
    for warning in prepared.warnings:
        print(warning, file=sys.stderr)
    created, host = status.current(folder), in_host.calling(platform)
    in_host.follow(folder, created, host, platform)
    if host and (blind := restrictions.of(host, prepared.root)):
        print(f"Before the loop goes on: {blind.text} {blind.fix}", file=sys.stderr)
    if platform and host:
        _install_if_missing(host, prepared.root)
    if as_json:
        print_json(created)
        return
    settings = prepared.settings
    print(f"Created {folder.path} (mode {settings.mode}, depth {settings.depth}, at most {settings.max_turns} turns).")
    print(f"Checks: {_checks(settings)}")
    if sys.stdout.isatty():
        print(f"In your coding agent, type: {host.start if host else '/loop-engineer'} resume {folder.id}")
        print(f"Or run it unattended: loop-engineer run --resume {folder.id}")
    else:
        print(f"Now run: {created.then}")


def _install_if_missing(host: Host, root: Path) -> None:
    """For a person who names a host that has no install. The loop stands whether or not this works."""
    from loop_engineer.cli.installing import account
    from loop_engineer.hosts import after_install, install, manifest

    scope = manifest.Scope(root, user=False)
    try:
        installs = (*manifest.load(scope).installs, *manifest.load(manifest.Scope(root, user=True)).installs)
        if any(one.owner.host == host.name for one in installs):
            return
        done = install.install(scope, [host.name], install.Options())
        said = account(done, False, {host.name: after_install.after_install(scope, done.installs[0])})
    except (UserError, OSError) as error:
        said = f"That failed: {error}"
    print(f"{host.title} had no install, so it gets one in this project.\n{said}", file=sys.stderr)


def _ask(request: prepare.Request) -> prepare.Request:
    mode = request.mode or click.prompt("Mode", type=MODES, default="build")
    goal = click.prompt("Goal")
    git = click.confirm("Commit each verified task to git?") if request.git is None else request.git
    return request._replace(mode=mode, goal=goal, git=git)


def _checks(settings: Settings) -> str:
    if settings.checks:
        return "; ".join(line(check.command) for check in settings.checks)
    if settings.find_checks:
        return "none yet; the first tests that the project gains will be used."
    return "none, so only a model will vouch for the result."
