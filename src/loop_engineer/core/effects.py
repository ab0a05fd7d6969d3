"""Carry out one move on real files and processes, and report what was found. Nothing here decides."""

from collections.abc import Callable
from typing import assert_never

from loop_engineer.engine import events as e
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
)
from loop_engineer.engine.state import State
from loop_engineer.git import lost_work, merge
from loop_engineer.git.snapshot_store import store_of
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
    busy = bool(state.checks) or state.detects_checks or "sources" in state.mode.gate
    return isinstance(move, MakeCommit | Deliver) or (isinstance(move, RunGate) and busy)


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
