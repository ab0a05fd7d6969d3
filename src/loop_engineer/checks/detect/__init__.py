"""Find the checks that a project's own CI would run, from its manifests. No program but git is started."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from loop_engineer.base.errors import UserError
from loop_engineer.checks.detect import scripts, toolchains
from loop_engineer.checks.detect.folders import Folder, Found
from loop_engineer.engine.settings import Check
from loop_engineer.git import command as git

MAX_CHECKS = 20
_DEPTH, _MAX_PARTS = 3, 60
_APPS = {"frontend", "backend", "client", "server", "web", "webapp", "ui", "api", "app", "apps"}


def detect(project: Path) -> tuple[Check, ...]:
    """Builds come first. Beyond the limit, subfolders lose their linters, then their builds, then their tests."""
    top = Folder(project)
    scripts.require_readable(top)
    taken: list[tuple[Folder, Found]] = []
    for folder in _folders(top):
        above = [(parent, one) for parent, one in taken if parent.parts == folder.parts[: len(parent.parts)]]
        found = _in(folder, tested_above=any(one.kind == "test" for _, one in above))
        if folder is top or _has_tests(found) or _APPS & set(folder.parts):
            taken += [(folder, one) for one in found if not any(_covers(*outer, folder, one) for outer in above)]
    kept = sorted(taken, key=lambda x: (bool(x[0].parts), x[1].kind != "test", x[1].kind != "build"))[:MAX_CHECKS]
    ordered = sorted((pair for pair in taken if pair in kept), key=lambda pair: pair[1].kind != "build")
    return tuple(Check(one.command, cwd="/".join(folder.parts)) for folder, one in ordered)


def _folders(top: Folder) -> Iterator[Folder]:
    below = [folder for folder in top.below(_DEPTH) if folder.glob(*toolchains.MANIFESTS)]
    ignored: set[str] = set()
    if below:
        with suppress(UserError):
            ignored = git.ignored(top.path, ["any-name", *("/".join(folder.parts) for folder in below)])
    if "any-name" in ignored:  # the whole project lies in an ignored folder of some other repository
        ignored = set()
    yield top
    yield from [folder for folder in below if "/".join(folder.parts) not in ignored][:_MAX_PARTS]


def _in(folder: Folder, tested_above: bool) -> list[Found]:
    if {"test", "tests"} & {part.lower() for part in folder.parts}:  # manifests there are test data, except in .NET
        return toolchains.dotnet(folder)
    found = [one for find in toolchains.FINDERS for one in find(folder)]
    for find in () if tested_above else toolchains.FALLBACKS:
        found += [] if _has_tests(found) else find(folder)
    return found


def _has_tests(found: list[Found]) -> bool:
    return any(one.kind == "test" for one in found)


def _covers(parent: Folder, outer: Found, folder: Folder, inner: Found) -> bool:
    if outer.tool == inner.tool and outer.reach is None:
        return True
    reached = outer.tool == inner.tool and folder.path in (outer.reach or ())
    return outer.kind == inner.kind and (reached or folder.is_named(outer.script, parent))


def gained(project: Path, known: tuple[Check, ...]) -> tuple[Check, ...]:
    """Those that are new. The same script under another package manager, or pytest under another Python, is not."""
    try:
        return tuple(check for check in detect(project) if _purpose(check) not in map(_purpose, known))
    except UserError:  # a build file that a task has left half written
        return ()


def _purpose(check: Check) -> tuple[str, str]:
    found = re.search(r"\b(?:pytest|unittest)\b|^(?:npm|pnpm|yarn|bun) (?:run )?(\S+)$|^cargo test\b", check.command)
    return check.cwd, (found[1] or found[0]) if found else check.command
