"""The tools. Their names, arguments and answers are a public contract."""

import functools
import threading
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from loop_engineer.api import notifications
from loop_engineer.base.errors import UserError
from loop_engineer.core import loop as door
from loop_engineer.core import prepare
from loop_engineer.engine.settings import Depth, Mode, Severity
from loop_engineer.notify.channel_file import Kind
from loop_engineer.store import project as projects
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import STACK, Folder
from loop_engineer.views import overview, report, status, timeline
from loop_engineer.web import orders
from loop_engineer.web.server import Dashboard

Turns = Annotated[int, Field(ge=1, le=orders.MAX_TURNS)]


def loop_start(
    project: str,
    goal: str,
    mode: Mode = "build",
    depth: Depth | None = None,
    stop: str | None = None,
    checks: tuple[str, ...] = (),
    no_check: bool = False,
    git: bool = False,
    in_place: bool = False,
    provider: str | None = None,
    reviewers: tuple[str, ...] = (),
    roles: dict[str, str] | None = None,
    block_severities: tuple[Severity, ...] | None = None,
    max_turns: Turns | None = None,
    max_minutes: float | None = None,
    max_cost: float | None = None,
    dry_run: bool = False,
) -> object:
    order = orders.Start(
        goal=goal,
        mode=mode,
        depth=depth,
        stop=stop,
        checks=checks,
        no_check=no_check,
        git=git,
        in_place=in_place,
        provider=provider,
        reviewers=reviewers,
        roles=roles or {},
        block_severities=block_severities,
        max_turns=max_turns,
        max_minutes=max_minutes,
        max_cost=max_cost,
        dry_run=dry_run,
    )
    return orders.start(_root(project), order)


def loop_list(project: str) -> object:
    return overview.listing(_root(project))


def loop_status(project: str, loop: str) -> object:
    return status.current(_folder(project, loop))


def loop_tail(project: str, loop: str, count: Annotated[int, Field(ge=1, le=200)] = 10) -> object:
    folder = _folder(project, loop)
    state = Journal(folder).state
    entries = timeline.entries(state)[-count:]
    return {"state": overview.standing(folder, state), "reason": state.reason, "timeline": entries}


def loop_result(project: str, loop: str) -> object:
    folder = _folder(project, loop)
    return report.report(folder, Journal(folder).state)


def loop_steer(project: str, loop: str, text: str) -> object:
    door.steer(folder := _folder(project, loop), text)
    return status.current(folder)


def loop_cancel(project: str, loop: str) -> object:
    return door.cancel(_folder(project, loop))


def loop_resume(
    project: str,
    loop: str,
    max_turns: Turns | None = None,
    max_minutes: float | None = None,
    max_cost: float | None = None,
) -> object:
    limits = orders.Limits(max_turns=max_turns, max_minutes=max_minutes, max_cost=max_cost)
    return orders.resume(_folder(project, loop), limits)


def loop_dashboard(project: str, loop: str | None = None, open_browser: bool = True) -> object:
    page = f"#/loop/{_folder(project, loop).id}" if loop else ""
    dashboard = _dashboard(_root(project))
    if open_browser:
        dashboard.show(page)
    return {"url": dashboard.url + page}


def loop_notify(
    action: Literal["list", "add", "test", "enable", "disable", "remove"],
    name: str | None = None,
    kind: Kind | None = None,
    secret: str = "",
    to: str = "",
) -> object:
    if action == "test":
        return {"deliveries": notifications.send_test(name)}
    if action == "add":
        notifications.add(kind or "", secret, to, name)
    elif action == "remove":
        notifications.remove(name or "")
    elif action != "list":
        notifications.set_enabled(name or "", action == "enable")
    return {"channels": notifications.listed()}


READING = (loop_list, loop_status, loop_tail, loop_result)
ACTING = (loop_start, loop_steer, loop_cancel, loop_resume, loop_dashboard, loop_notify)


def _root(project: str) -> Path:
    """There is no default: a host may start its servers in any folder, the home folder included."""
    path = Path(project)
    if not path.is_absolute() or not path.is_dir():
        raise UserError(f"{project[:200]!r} is not the absolute path of a folder. Give the project's.")
    return prepare.root_for(path.resolve())


def _folder(project: str, name: str) -> Folder:
    if not ((root := _root(project)) / STACK).is_dir():
        raise UserError(f"{root} has no loop yet. Start one with loop_start.")
    return projects.named(root, name)


@functools.cache
def _dashboard(root: Path) -> Dashboard:
    """It lives as long as this server."""
    dashboard = Dashboard(root)
    threading.Thread(target=dashboard.serve, daemon=True).start()
    return dashboard
