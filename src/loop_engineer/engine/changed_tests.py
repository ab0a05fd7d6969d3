"""What each change to an existing test needs: the plan's foresight, a declaration, a ruling, or the user's word."""

from collections.abc import Iterable
from typing import NamedTuple

from loop_engineer.engine.ownership import matches
from loop_engineer.engine.results import Declaration
from loop_engineer.engine.state import State, Task
from loop_engineer.engine.types import ChangedTest


class Needs(NamedTuple):
    declaration: bool = False
    ruling: bool = False
    user: bool = False
    excused: bool = False  # it rests on a model's word alone, so the best outcome is `reviewed`


def needs(state: State, task: Task, change: ChangedTest) -> Needs:
    if change.kind == "kept" or is_approved(state, task, change):
        return Needs()
    planned = _within(task.plan.may_change_tests, change)
    if change.failing and planned and (change.kind in ("edited", "weakened") or change.replaced):
        return Needs(excused=True)
    if change.failing:
        return Needs(declaration=True, user=True)
    if planned and change.kind == "edited":
        return Needs()
    return Needs(declaration=True, ruling=True, excused=not planned)


def needing(state: State, task: Task, what: str) -> list[ChangedTest]:
    """The task's changes for which that field of `Needs` holds."""
    return [change for change in task.evidence.changes if getattr(needs(state, task, change), what)]


def inherited(state: State) -> dict[str, bool]:
    """Tests that are delivered as a followed loop changed them, each with whether that kept it from `done`."""
    if not (state.worktree and state.worktree.inherited and (follows := state.settings.follows)):
        return {}
    own = (one for task in state.wanted if task.state == "verified" for one in task.evidence.changes)
    judged = {one.test for one in own if one.kind != "kept"}
    return {test: test in follows.excused for test in follows.changed_tests if test not in judged}


def is_approved(state: State, task: Task, change: ChangedTest) -> bool:
    return _within(state.may_change_tests, change) or change.key in task.approved


def declarations(state: State, task: Task) -> list[Declaration]:
    """The latest first. They add up over a task's attempts, as its changes do."""
    return [one for result in reversed(state.writings(task.id)) for one in result.test_changes]


def reasons(state: State, task: Task) -> dict[ChangedTest, str]:
    """Why the writer made each change that it declared."""
    by_name: dict[str, list[Declaration]] = {}
    for one in declarations(state, task):  # a declaration for each of 5,000 tests must not take 25 million looks
        by_name.setdefault(_name(one.test) if "::" in one.test else "", []).append(one)
    found = {}
    for change in task.evidence.changes:
        candidates = (
            *by_name.get(_name(change.test), ()),
            *by_name.get(_name(change.test.rpartition("::")[0]), ()),
            *by_name.get("", ()),
        )
        if why := next((one.why for one in candidates if covers(one, change)), None):
            found[change] = why
    return found


def undeclared(state: State, task: Task) -> list[ChangedTest]:
    declared = reasons(state, task)
    return [change for change in needing(state, task, "declaration") if change not in declared]


def unmatched(state: State, task: Task) -> list[str]:
    """What the latest result declares that is neither a changed file nor a changed test."""
    latest = [one for result in state.writings(task.id)[-1:] for one in result.test_changes]
    return [
        one.test
        for one in latest
        if not any(matches([one.test], path) for path in task.touched)
        and not any(covers(one, change) for change in task.evidence.changes)
    ]


def covers(declaration: Declaration, change: ChangedTest) -> bool:
    """By file, folder or glob; or by a test's id, of which the file or the groups may be left out."""
    file, _, rest = declaration.test.partition("::")
    if not rest:
        return any(matches([file], path) for path in (change.path, *change.related)) or _name(file) == _name(
            change.test
        )
    titles = change.test.split("::")
    return (matches([file], change.path) or file in titles) and (_name(rest) == _name(change.test) or rest in titles)


def _name(test: str) -> str:
    """Without its file, its groups and its parameters."""
    return test.partition("[")[0].rpartition("::")[2] or test


def _within(patterns: Iterable[str], change: ChangedTest) -> bool:
    causes = bool(change.related) and all(matches(patterns, path) for path in change.related)
    return causes or matches(patterns, change.path)
