"""A loop that a host's agent drives: create it, and advance it."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from loop_engineer.core import loop
from loop_engineer.engine.events import Warned
from loop_engineer.engine.settings import Settings
from loop_engineer.hosts import catalog, restrictions, stop_hook
from loop_engineer.hosts.catalog import Host, names
from loop_engineer.hosts.render import PLUGIN_VARIABLE, PROGRAM, has_agents
from loop_engineer.prompts.briefs import Audience
from loop_engineer.request import Request
from loop_engineer.store import project
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import Folder
from loop_engineer.views.status import Status, current

__all__ = ["names"]


class Created(NamedTuple):
    status: Status
    settings: Settings
    warnings: list[str]
    host: Host | None


class Advanced(NamedTuple):
    status: Status
    host: Host | None
    knows_roles: bool  # the host has our agent files
    notice: str | None  # for the user
    holder: str | None  # the loop that is using the folder


def init(request: Request, cwd: Path, platform: str | None) -> Created:
    from loop_engineer.core.prepare import GOAL_FILE, prepare

    prepared, host = prepare(request, cwd), _calling(platform)
    if prepared.settings.follows:
        from loop_engineer.core.follow import check

        check(prepared.root, prepared.settings.follows, worktree=False)
    folder, warnings = loop.create(prepared.root, prepared.settings, request.loop_id), prepared.warnings
    if request.goal_file and Path(request.goal_file).name == GOAL_FILE:
        (cwd / request.goal_file).unlink(missing_ok=True)
    follow(folder, created := current(folder), platform)
    if host and (hidden := restrictions.hidden_briefs(host, folder.root)):
        warnings.append(f"Before the loop goes on: {' '.join(hidden)}")
    if platform and host:
        from loop_engineer.api.installs import install_if_missing

        warnings += install_if_missing(host, folder.root)
    return Created(created, prepared.settings, warnings, host)


def advance(folder: Folder, platform: str | None, retry: Collection[int] = ()) -> Advanced:
    host, orchestrator, notice = _calling(platform), loop.Orchestrator(), None
    as_plugin = bool(host and os.environ.get(PLUGIN_VARIABLE) == host.name)
    if host:
        audience = Audience(as_plugin or has_agents(host, folder.root), suffix=host.orchestrator.suffix)
        orchestrator = loop.Orchestrator(audience, host.orchestrator.width, host.orchestrator.patience)
    follow(folder, answer := loop.advance(folder, orchestrator, retry), platform)
    if host and host.sandbox and restrictions.newly_sandboxed(folder, Journal(folder).state, host.sandbox):
        with loop.changing(folder) as journal:
            journal.record(Warned(notice := host.sandbox.advice, "sandbox"))
    for step in answer.steps if as_plugin else ():
        step.agent = f"{PROGRAM}:{step.agent}"
    holder = project.holder(folder.root) if answer.waiting not in (None, "checks", "run") else None
    return Advanced(answer, host, orchestrator.audience.knows_role, notice, holder)


def follow(folder: Folder, answer: Status, platform: str | None = None) -> None:
    """Bind the loop to this conversation while it has work for it, and keep a named host in `then`."""
    if answer.outcome or answer.waiting not in (None, "checks"):
        stop_hook.release(folder)
    elif host := _calling(platform):
        stop_hook.bind(folder, host)
    if platform and answer.then:
        answer.then += f" --platform {platform}"


def _calling(platform: str | None) -> Host | None:
    return catalog.host(platform) if platform else catalog.surrounding()
