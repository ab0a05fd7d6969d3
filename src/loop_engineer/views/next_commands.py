"""The commands that a report offers. Each works on the loop as it stands."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from loop_engineer.base.errors import UserError
from loop_engineer.engine import limits
from loop_engineer.engine.liveness import RunState
from loop_engineer.engine.settings import SUCCESS
from loop_engineer.engine.state import State
from loop_engineer.store.paths import Folder


def commands(folder: Folder, state: State, run_state: RunState) -> list[str]:
    unapplied = _is_unapplied(folder, state)
    found = [f"diff {state.id}"] if state.files or unapplied else []
    for one in state.open_questions:
        found += [f"plan {state.id}"] * (one.kind == "plan")
        found += [f"approve {state.id} {one.id}"] * (one.kind != "question")
        found.append(f'answer {state.id} {one.id} "..."')
    if run_state not in ("running", *SUCCESS) and can_resume(state):
        found += _resumes(state)
    if unapplied and state.outcome:
        found.append(f"apply {state.id}")
        if state.outcome not in SUCCESS and not (state.applied and state.applied.verified_only):
            found.append(f"apply {state.id} --verified")
    return [f"loop-engineer {command}" for command in found]


def can_resume(state: State) -> bool:
    return not state.waits_for_reply and (not state.worktree or Path(state.worktree.project).is_dir())


def _resumes(state: State) -> Iterator[str]:
    command = f"{'run --' if state.run_options else ''}resume {state.id}"
    spent = {"max_turns": state.turns >= state.max_turns, f"max_{state.limit}": True}
    budgets = limits.budgets(state, state.max_turns, _stored_limits(state))
    command = " ".join([command, *(one.flag for one in budgets if one.spent or spent.get(one.option))])
    yield command
    if state.final_failure and all(problem.old for problem in state.final_failure.problems):
        yield f"{command} --allow-old-failures"


def _stored_limits(state: State) -> limits.Limits:
    given = [(state.run_options or {}).get(name) for name in limits.Limits._fields]
    return limits.Limits(*(one if isinstance(one, int | float) else math.inf for one in given))


def _is_unapplied(folder: Folder, state: State) -> bool:
    if not state.worktree or not state.gates or not (folder.store / "git").is_dir():
        return False
    if not state.applied and not state.worktree.inherited:  # which spares a look at the files
        standing = (task for task in state.wanted if task.state != "skipped" and not task.kept_aside)
        listed = any(result.files for task in standing for result in state.writings(task.id))
        return bool(state.files or state.unowned or state.unclosed or listed)
    from loop_engineer.git import incoming

    with suppress(UserError, OSError):
        return incoming.find(folder, state).is_due
    return False
