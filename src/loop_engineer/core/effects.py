"""Carry out one move on real files and processes, and report what was found. Nothing here decides."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import assert_never

from loop_engineer.base.errors import UserError
from loop_engineer.engine import events as e
from loop_engineer.engine import items
from loop_engineer.engine.ownership import listed, owners
from loop_engineer.engine.results import Texts
from loop_engineer.engine.schedule import (
    CloseWave,
    Deliver,
    Effect,
    MakeCommit,
    Restore,
    Revert,
    RunGate,
    Share,
    TakeSnapshot,
    Tick,
)
from loop_engineer.engine.state import State
from loop_engineer.engine.types import Write
from loop_engineer.git import lost_work, merge
from loop_engineer.git.snapshot_store import Store, store_of
from loop_engineer.git.snapshots import look
from loop_engineer.memory import learnings, tool_guide
from loop_engineer.store.paths import Folder


def perform(folder: Folder, state: State, move: Effect, stopped: Callable[[], bool] = bool) -> list[e.Event]:
    store = store_of(folder, state)
    match move:
        case TakeSnapshot():
            return [seen] if (seen := look(store, state.snapshot)).snapshot != state.snapshot else []
        case CloseWave():
            return [_close_wave(folder, state)]
        case Share():
            learnings.append(folder.root, state.id, state.to_share, but=state.shared)
            tool_guide.save(folder.root, state)
            return [e.Shared()]
        case RunGate():
            from loop_engineer.gates.run import run_gate

            return run_gate(folder, state, move, stopped)
        case Revert():
            task = state.tasks[move.task]
            patch = f"steps/{task.id}-{len(task.patches) + 1}.patch"
            conflicts = merge.revert(store, state.tree, task.writes, folder.path / patch)
            saved = patch if (folder.path / patch).exists() else None
            return [look(store, state.snapshot, "loop"), e.Reverted(task.id, saved, tuple(conflicts))]
        case Restore():
            write = merge.restore(store, state.tree, state.tasks[move.task].kept_aside)
            return [look(store, state.snapshot, "loop"), e.Restored(move.task, write)]
        case Tick():
            return _tick(store, state, move.tasks)
        case MakeCommit():
            from loop_engineer.gates import delivery

            return delivery.commit_task(folder, state, state.tasks[move.task], stopped)
        case Deliver():
            from loop_engineer.gates import delivery

            return delivery.deliver(folder, state, stopped)
        case _:
            assert_never(move)


def is_slow(state: State, move: Effect) -> bool:
    """With no command to run and nothing to fetch, a gate is not worth a process."""
    busy = bool(state.checks) or state.detects_checks or "sources" in state.mode.gate or bool(state.settings.measure)
    return isinstance(move, MakeCommit | Deliver) or (isinstance(move, RunGate) and busy)


def _tick(store: Store, state: State, tasks: Texts) -> list[e.Event]:
    from loop_engineer.backlog import lists

    assert state.settings.backlog
    path, problem = store.project / (source := state.settings.backlog.source), ""
    by_a_worker = any(source in state.tasks[id].files for id in tasks)  # who may have ticked what is not verified
    unverified = set(items.unfinished(state) if by_a_worker else ())
    early = [item for item in state.settings.items if item.id in unverified]
    try:
        if state.worktree and not (path.exists() and path.resolve().is_relative_to(state.worktree.top)):
            problem = "it is not among the files of the worktree"
        elif lost := lists.tick(path, items.completed_by(state, tasks), early):
            problem = f"it no longer has {', '.join(item.id for item in lost)}"
    except (UserError, OSError) as error:
        problem = str(error).rstrip(".")
    seen = look(store, state.snapshot, "loop")
    own = tuple(name for name in seen.changed if store.file(name) == Path(os.path.normpath(path)))
    others = [e.SnapshotTaken(seen.snapshot, rest)] if (rest := tuple(set(seen.changed) - set(own))) else []
    ticked = (e.Ticked(id, Write(state.tree, seen.snapshot.tree, own) if own else None) for id in tasks)
    return [seen, *others, *ticked, *([e.Warned(f"{source} was not ticked: {problem}.", "files")] if problem else [])]


def _close_wave(folder: Folder, state: State) -> e.WaveClosed:
    store, before = store_of(folder, state), state.snapshot
    assert before
    seen, root = look(store, before), str(store.project)
    if state.worktree and seen.changed and not any(state.steps[id].step.writes for id in state.wave):
        undone, seen = lost_work.undo(folder, store, before, seen), look(store, before)
        if not seen.changed:
            return e.WaveClosed(seen.snapshot, undone=undone)
    uncovered, named = lost_work.uncovered(store, before, seen.changed), listed(state, root)

    def attributed() -> dict[str, Texts]:
        changed = [path for path in seen.changed if path not in uncovered]
        return owners(state, changed, root, added=set(changed) - store.entries(before.tree, changed).keys())

    owned = attributed()
    back, dropped = lost_work.put_back(store, state, seen, owned, named) if state.worktree else (set(), set())
    if back:
        seen = look(store, before)
        owned = attributed()
    by_task = {id: back & listed(state, root, id) for id in owned} | {"": back - named}
    return e.WaveClosed(
        seen.snapshot,
        seen.changed,
        owned,
        lost=tuple(lost_work.find(folder, state, store, seen, owned, named)),
        commits=lost_work.commits_between(store, before, seen.snapshot),
        uncovered=tuple(sorted(uncovered)),
        put_back={id: tuple(sorted(paths)) for id, paths in by_task.items() if paths},
        dropped=tuple(sorted(dropped)),
    )
