"""What a run is about to do: printed at its start, and all that --dry-run prints."""

import os
from collections.abc import Iterator

from msgspec import Struct

from loop_engineer.api.runs import Ready
from loop_engineer.base.templates import render
from loop_engineer.engine import budget
from loop_engineer.engine.settings import Depth, Mode


class Limits(Struct):
    max_turns: int
    attempts: int
    max_minutes: float
    max_cost: float
    call_minutes: float
    idle_minutes: float
    check_seconds: int


class Summary(Struct, kw_only=True):
    version: int = 1
    root: str
    mode: Mode
    depth: Depth
    worktree: bool
    providers: dict[str, str]  # by role
    reviewers: list[str]
    checks: list[str]
    limits: Limits
    fewest_calls: int
    most_calls: int
    warnings: list[str]


def summary(ready: Ready) -> Summary:
    settings, options = ready.settings, ready.options
    return Summary(
        root=str(ready.root),
        mode=settings.mode,
        depth=settings.depth,
        worktree=ready.worktree,
        providers={role: str(spec) for role, spec in options.models.by_role.items()},
        reviewers=[str(spec) for spec in options.models.reviewers],
        checks=[check.command for check in settings.checks],
        limits=Limits(
            settings.max_turns,
            settings.max_attempts,
            options.max_minutes,
            options.max_cost,
            options.call_minutes,
            options.idle_minutes,
            settings.check_timeout,
        ),
        fewest_calls=budget.fewest_calls(settings),
        most_calls=budget.most_calls(settings),
        warnings=[*ready.warnings, *_warnings(ready)],
    )


def text(plan: Summary) -> str:
    roles: dict[str, list[str]] = {}
    for role, spec in plan.providers.items():
        roles.setdefault(spec, []).append(role)
    return render("run.txt.j2", plan=plan, roles=roles)


def _warnings(ready: Ready) -> Iterator[str]:
    models, guidance = ready.options.models, ready.settings.guidance
    for provider in models.providers:
        if keys := [name for name in provider.key_variables if os.environ.get(name)]:
            yield f"{', '.join(keys)} is set, so {provider.name} may bill per token and not use a subscription."
        if not provider.reports_cost:
            yield f"{provider.name} reports no cost, so the cost limit does not count its calls."
        if provider.caveat:
            yield f"{provider.name}: {provider.caveat}."
        if not guidance.may_run and not provider.can_withhold_shell:
            yield f"{guidance.source} allows no commands, but {provider.name} keeps its sandboxed shell."
    yield from (
        f"{s}: {s.provider.name} takes no effort." for s in models.specs if s.effort and not s.provider.takes_effort
    )
    if ready.options.install and not ready.worktree:
        yield "commands.install is not run, since it only prepares a worktree."
