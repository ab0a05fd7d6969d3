"""Whose change is it? Paths are as plans and results name them: relative to the project, with forward slashes."""

import posixpath
import re
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase

from loop_engineer.engine.results import Texts, Writing
from loop_engineer.engine.state import State


def listed(state: State, root: str, task: str | None = None) -> set[str]:
    """The files that the open wave's results name; those of one task, if given."""
    results = (state.steps[id].result for id in state.wave if task in (None, state.steps[id].step.task))
    named = (path for result in results if isinstance(result, Writing) for path in result.files)
    return set(filter(None, (inside(path, root, state.place) for path in named)))


def owners(state: State, changed: Iterable[str], root: str, added: Collection[str] = ()) -> dict[str, Texts]:
    """The open wave's changes, by writing task. In the user's folder, any other change may be theirs.

    A file that two tasks claim is neither's: reverting it or committing it would harm the other.
    """
    claims: dict[str, set[str]] = {}
    lists: dict[str, set[str]] = {}
    for progress in (state.steps[id] for id in state.wave):
        if progress.step.writes and progress.step.task:
            plan = state.tasks[progress.step.task].plan
            named = progress.result.files if isinstance(progress.result, Writing) else ()
            own = lists.setdefault(progress.step.task, set())
            own.update(filter(None, (inside(path, root, state.place) for path in named)))
            claims[progress.step.task] = {*plan.paths, *plan.may_change_tests, *own}
    owned: dict[str, list[str]] = {id: [] for id in claims}
    for path in changed:
        claimants = [id for id, claim in claims.items() if path in claim]
        if not claimants and (state.worktree or path in added):
            folders = {path[: slash.start()] for slash in re.finditer("/", path)}
            claimants = [id for id, claim in (claims if state.worktree else lists).items() if claim & folders]
        if not claimants and state.worktree and path not in state.check_outputs:
            claimants = [id for id in claims if len(claims) == 1 or matches(state.tasks[id].plan.paths, path)]
        if len(claimants) > 1:
            claimants = [id for id in claimants if path in state.tasks[id].plan.paths]
        if len(claimants) == 1:
            owned[claimants[0]].append(path)
    return {id: tuple(paths) for id, paths in owned.items()}


def inside(path: str, root: str = "", place: str = "") -> str | None:
    """The plain form of a path inside the project, or None for one outside it.

    Given the project's `place` in its repository, a path beside the project has a plain form too.
    """
    plain, root = posixpath.normpath(path.strip().replace("\\", "/")), root.replace("\\", "/").rstrip("/") + "/"
    top = root.removesuffix(place)
    if root != "/" and plain.startswith(top):
        plain = plain.removeprefix(top)
    elif not re.match(r"/|~|[A-Za-z]:/", plain):
        plain = posixpath.normpath(place + plain)
    if re.match(r"/|~|[A-Za-z]:/|\.\.(/|$)", plain) or "\0" in plain:
        return None
    return posixpath.relpath(f"/{plain}", f"/{place}")


def is_ours(path: str) -> bool:
    """The loop's own state and git's: never a task's output."""
    return path.replace("../", "").split("/")[0].lower() in ("loop-stack", ".git")


def matches(patterns: Iterable[str], path: str) -> bool:
    """Does one of these files, folders or globs hold the path? `*` crosses folders, and `**/` may stand for none."""
    return bool(path) and any(
        pattern in (".", path)
        or path.startswith(f"{pattern}/")
        or any(
            fnmatchcase(path, glob + below) for glob in {pattern, pattern.replace("**/", "")} for below in ("", "/*")
        )
        for pattern in patterns
    )


def overlap(first: tuple[str, ...], second: tuple[str, ...]) -> bool:
    """Could two tasks touch one file? A task that names no path could touch any."""
    return not first or not second or any(_meet(_stem(a), _stem(b)) for a in first for b in second)


def _stem(path: str) -> list[str]:
    """The folders and name before the first wildcard, in lower case, as some file systems see them."""
    parts = [] if path == "." else path.lower().split("/")
    return parts[: next((index for index, part in enumerate(parts) if re.search(r"[*?{]", part)), len(parts))]


def _meet(first: list[str], second: list[str]) -> bool:
    return all(a == b for a, b in zip(first, second, strict=False))
