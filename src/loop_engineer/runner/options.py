"""A run's own options, and the plan that is printed at its start. The config is read again at each resume."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from loop_engineer.base import sandbox
from loop_engineer.base.errors import UserError, about
from loop_engineer.base.templates import render
from loop_engineer.checks import validate
from loop_engineer.config import Loaded
from loop_engineer.engine import limits
from loop_engineer.engine.limits import Limits
from loop_engineer.engine.settings import Depth, Mode, Settings
from loop_engineer.request import Request
from loop_engineer.runner.models import Models
from loop_engineer.store.paths import Folder


class Options(NamedTuple):
    models: Models
    in_place: bool
    limits: Limits
    call_minutes: float
    idle_minutes: float
    install: str
    sandbox: Literal["ours", "its own"] | None  # "its own" is each host's, on macOS
    writable: tuple[str, ...]
    pr: bool


def resolve(request: Request, root: Path, loaded: Loaded, models: Models, items: int = 0) -> Options:
    config = loaded.config
    workflow, install = config.workflow, config.commands.install.strip()
    wanted = config.sandbox.enabled if request.sandbox is None else request.sandbox
    if request.each and request.sandbox is None and "sandbox.enabled" not in loaded.given:
        wanted = not sandbox.obstacle()
    return Options(
        models=models,
        in_place=request.in_place,
        limits=limits_of(request, loaded, items),
        call_minutes=workflow.call_timeout_minutes,
        idle_minutes=workflow.idle_timeout_minutes,
        pr=request.pr,
        install=install and validate.vetted(install),
        sandbox=_sandbox(models) if wanted else None,
        writable=tuple(os.path.normpath(root / os.path.expanduser(path)) for path in config.sandbox.writable),
    )


def limits_of(request: Request, loaded: Loaded, items: int) -> Limits:
    """The defaults grow with the `items` of a list."""
    workflow, (_, minutes, dollars) = loaded.config.workflow, limits.for_items(items)
    return Limits(
        request.max_minutes
        or max(workflow.max_runtime_minutes, minutes * ("workflow.max_runtime_minutes" not in loaded.given)),
        request.max_cost or max(workflow.max_cost_usd, dollars * ("workflow.max_cost_usd" not in loaded.given)),
    )


@about("sandbox")
def _sandbox(models: Models) -> Literal["ours", "its own"]:
    if sys.platform == "darwin":
        if lacking := [provider.name for provider in models.providers if not provider.has_sandbox]:
            raise UserError(f"On macOS the sandbox is the host's own, and {lacking[0]} has none. Use --no-sandbox.")
        return "its own"
    if why := sandbox.obstacle():
        raise UserError(f"There can be no sandbox: {why}. Or use --no-sandbox.")
    return "ours"


class Ready(NamedTuple):
    """A run that can begin."""

    root: Path
    settings: Settings
    request: Request
    options: Options
    worktree: bool
    warnings: list[str]
    resumes: Folder | None = None
    cwd: Path | None = None  # where the resume was asked for


class PlanLimits(Struct):
    max_turns: int
    attempts: int
    max_minutes: float
    max_cost: float
    call_minutes: float
    idle_minutes: float
    check_seconds: int


class RunPlan(Struct, kw_only=True):
    version: int = 1
    root: str
    mode: Mode
    depth: Depth
    worktree: bool
    providers: dict[str, str]  # by role
    reviewers: list[str]
    fallbacks: list[str]
    settings: dict[str, str]  # by provider: which of the user's own are on
    sandbox: bool
    checks: list[str]
    limits: PlanLimits
    items: int  # of a task list
    each: bool
    measure: str | None
    expected_calls: int  # for one task
    calls_per_task: int  # for each further one
    stops_at: str
    fewest_calls: int
    most_calls: int
    warnings: list[str]


def run_plan(ready: Ready) -> RunPlan:
    settings, options = ready.settings, ready.options
    return RunPlan(
        root=str(ready.root),
        mode=settings.mode,
        depth=settings.depth,
        worktree=ready.worktree,
        providers={role: str(spec) for role, spec in options.models.by_role.items()},
        reviewers=[str(spec) for spec in options.models.reviewers],
        fallbacks=[str(spec) for spec in options.models.fallbacks],
        settings={provider.name: provider.uses for provider in options.models.providers if provider.uses},
        sandbox=bool(options.sandbox),
        checks=[check.label for check in settings.checks],
        limits=PlanLimits(
            settings.max_turns,
            settings.max_attempts,
            *options.limits,
            options.call_minutes,
            options.idle_minutes,
            settings.check_timeout,
        ),
        measure=f"{settings.measure.command} {settings.measure.target}" if settings.measure else None,
        items=len(settings.backlog.items) if settings.backlog else 0,
        each=bool(ready.request.each),
        expected_calls=limits.expected_calls(settings),
        calls_per_task=limits.expected_calls(settings, 3) - limits.expected_calls(settings, 2),
        stops_at=_stops_at(settings, options, bool(ready.request.each)),
        fewest_calls=limits.expected_calls(settings),
        most_calls=limits.most_calls(settings),
        warnings=[*ready.warnings, *_warnings(ready)],
    )


def plan_text(plan: RunPlan) -> str:
    roles: dict[str, list[str]] = {}
    for role, spec in plan.providers.items():
        roles.setdefault(spec, []).append(role)
    return render("run.txt.j2", plan=plan, roles=roles)


def _stops_at(settings: Settings, options: Options, each: bool) -> str:
    turns = f"{settings.max_turns} turns, which is about {limits.expected_calls(settings, settings.max_turns)} calls"
    priced = any(provider.reports_cost for provider in options.models.providers)
    if each:
        cost = f"${options.limits.max_cost:g} or " * priced
        return f"{cost}{options.limits.max_minutes:g} minutes for all items together; each item at {turns}"
    cost = f"${options.limits.max_cost:g}, " * priced
    return f"the first of {cost}{options.limits.max_minutes:g} minutes and {turns}"


def billing_warnings(models: Models) -> Iterator[str]:
    for provider in models.providers:
        if keys := [name for name in provider.key_variables if os.environ.get(name)]:
            yield f"{', '.join(keys)} is set, so {provider.name} may bill per token and not use a subscription."


def _warnings(ready: Ready) -> Iterator[str]:
    models, guidance = ready.options.models, ready.settings.guidance
    yield from billing_warnings(models)
    if ready.options.sandbox == "its own":
        yield "On macOS each host's own sandbox holds its agents. Checks run outside it."
    if ready.options.sandbox == "ours":
        missing = (path for path in ready.options.writable if not os.path.exists(path))
        yield from (f"sandbox.writable names {path}, which does not exist. Make it first." for path in missing)
    for provider in models.providers:
        if not provider.reports_cost:
            yield f"{provider.name} reports no cost, so the cost limit does not count its calls."
        if caveat := provider.caveat() if callable(provider.caveat) else provider.caveat:
            yield f"{provider.name}: {caveat}."
        if not guidance.may_run and not provider.can_withhold_shell:
            yield f"{guidance.source} allows no commands, but {provider.name} keeps its sandboxed shell."
    yield from (
        f"{s}: {s.provider.name} takes no effort." for s in models.specs if s.effort and not s.provider.takes_effort
    )
    if ready.options.install and not ready.worktree:
        yield "commands.install is not run, since it only prepares a worktree."
