"""Whose change is it?"""

from collections.abc import Iterable

from loop_engineer.engine.paths import inside
from loop_engineer.engine.results import Texts, Writing
from loop_engineer.engine.state import State


def listed(state: State, root: str) -> set[str]:
    """The files that the open wave's results name."""
    results = (state.steps[id].result for id in state.wave)
    paths = (inside(path, root) for result in results if isinstance(result, Writing) for path in result.files)
    return set(filter(None, paths))


def owners(state: State, changed: Iterable[str], root: str) -> dict[str, Texts]:
    """The open wave's changes, by writing task. Any other change may be the user's.

    A file that two tasks claim is neither's: reverting it or committing it would harm the other.
    """
    claims: dict[str, set[str | None]] = {}
    for progress in (state.steps[id] for id in state.wave):
        if progress.step.writes and progress.step.task:
            plan = state.tasks[progress.step.task].plan
            named = progress.result.files if isinstance(progress.result, Writing) else ()
            claim = claims.setdefault(progress.step.task, {*plan.paths, *plan.may_change_tests})
            claim.update(inside(path, root) for path in named)
    owned: dict[str, list[str]] = {id: [] for id in claims}
    for path in changed:
        claimants = [id for id, claim in claims.items() if path in claim]
        if len(claimants) > 1:
            claimants = [id for id in claimants if path in state.tasks[id].plan.paths]
        if len(claimants) == 1:
            owned[claimants[0]].append(path)
    return {id: tuple(paths) for id, paths in owned.items()}
