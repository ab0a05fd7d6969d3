"""The tools. Their names, arguments and answers are a public contract."""

import functools
import inspect
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from loop_engineer import api
from loop_engineer.api import Folder, Request, batches, loops, notifications, plans, projects, runs
from loop_engineer.base.errors import UserError
from loop_engineer.views import batches as tables
from loop_engineer.views import listing, overview, report, status
from loop_engineer.web.server import Dashboard

Tool = Callable[..., object]


def _taking(command: api.Command) -> Callable[[Tool], Tool]:
    """Show a tool's `**fields` as the fields of a request that the command takes."""

    def decorate(tool: Tool) -> Tool:
        *parameters, _ = inspect.signature(tool).parameters.values()
        for name, kind, option in api.options(command):
            low, high = option.bounds or (None, None)
            hint, default = Annotated[kind, Field(description=option.help, ge=low, le=high)], getattr(Request(), name)
            parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=hint))
        vars(tool)["__signature__"] = inspect.Signature(parameters)
        return tool

    return decorate


@_taking("run")
def loop_start(project: str, **fields: Any) -> object:
    return runs.start(_root(project), Request(**fields))


def loop_list(project: str) -> object:
    return listing.listing(_root(project))


def loop_status(project: str, loop: str) -> object:
    return (
        tables.table(batch)
        if (batch := projects.batch(loop, _root(project)))
        else status.current(_folder(project, loop))
    )


def loop_tail(project: str, loop: str, count: Annotated[int, Field(ge=1, le=200)] = 10) -> object:
    detail = overview.detail(_folder(project, loop))
    return {"state": detail.state, "reason": detail.reason, "timeline": detail.timeline[-count:]}


def loop_result(project: str, loop: str) -> object:
    return report.report(_folder(project, loop))


def loop_steer(project: str, loop: str, text: str, replan: bool = False) -> object:
    return loops.steer(_folder(project, loop), text, replan=replan)


def loop_plan(project: str, loop: str, plan: str | None = None) -> object:
    folder = _folder(project, loop)
    if plan is not None:
        plans.replace(folder, plan)
    return {"plan": plans.text(folder), "status": status.current(folder)}


def loop_approve(project: str, loop: str, question: str | None = None) -> object:
    return loops.reply(_folder(project, loop), question)


def loop_answer(project: str, loop: str, question: str, text: str) -> object:
    return loops.reply(_folder(project, loop), question, text)


def loop_cancel(project: str, loop: str) -> object:
    return (
        batches.cancel(batch)
        if (batch := projects.batch(loop, _root(project)))
        else loops.cancel(_folder(project, loop))
    )


def loop_pr(project: str, loop: str, draft: bool = False) -> object:
    return {"url": batches.propose(_folder(project, loop), draft=draft)}


@_taking("resume")
def loop_resume(project: str, loop: str, **fields: Any) -> object:
    return runs.resume(_folder(project, loop), Request(**fields))


def loop_dashboard(project: str, loop: str | None = None, open_browser: bool = True) -> object:
    page = f"#/loop/{_folder(project, loop).id}" if loop else ""
    dashboard = _dashboard(_root(project))
    if open_browser:
        dashboard.show(page)
    return {"url": dashboard.url + page}


def loop_notify(
    action: Literal["list", "add", "test", "enable", "disable", "remove"],
    name: str | None = None,
    kind: notifications.Kind | None = None,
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
ACTING = (
    loop_start,
    loop_steer,
    loop_plan,
    loop_approve,
    loop_answer,
    loop_cancel,
    loop_pr,
    loop_resume,
    loop_dashboard,
    loop_notify,
)


def _root(project: str) -> Path:
    """There is no default: a host may start its servers in any folder, the home folder included."""
    path = Path(project)
    if not path.is_absolute() or not path.is_dir():
        raise UserError(f"{project[:200]!r} is not the absolute path of a folder. Give the project's.")
    return projects.root_for(path.resolve())


def _folder(project: str, name: str) -> Folder:
    return projects.named(_root(project), name)


@functools.cache
def _dashboard(root: Path) -> Dashboard:
    """It lives as long as this server."""
    dashboard = Dashboard(root)
    threading.Thread(target=dashboard.serve, daemon=True).start()
    return dashboard
