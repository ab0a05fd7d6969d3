"""Make the engine's moves, one after another, until it has to wait."""

from typing import assert_never

from loop_engineer.core import waves, worker
from loop_engineer.engine import events as e
from loop_engineer.engine import schedule
from loop_engineer.engine.schedule import End, MakeCommit, Note, OpenWave, Revert, RunGate, Simple
from loop_engineer.git.merge import revert
from loop_engineer.git.snapshot_store import store_of
from loop_engineer.git.snapshots import look
from loop_engineer.memory import learnings, tool_guide
from loop_engineer.store.journal import Journal


def carry_on(journal: Journal, width: int) -> bool:
    """True if the next move is the worker's; False if it is an agent's, or the loop has ended."""
    folder, state = journal.folder, journal.state
    fresh = False  # is the latest snapshot from just now?
    while True:
        match move := schedule.next_move(state, width):
            case Simple("rest"):
                return False
            case Simple("close wave"):
                journal.record(*waves.close(folder, state))
                fresh = True
            case Simple():
                learnings.append(folder.root, state.id, state.for_all)
                tool_guide.save(folder.root, state)
                journal.record(e.Shared())
            case Note():
                journal.record(*move.events)
            case RunGate() | MakeCommit():
                if worker.is_slow(state, move):
                    return True
                journal.record(*worker.do(folder, state, move))
                fresh = True
            case OpenWave() | End() | Revert() if not fresh:
                # Look first: a change since the last snapshot may call for another move.
                if (seen := look(store_of(folder, state), state.snapshot)).snapshot != state.snapshot:
                    journal.record(seen)
                fresh = True
            case OpenWave():
                journal.record(e.WaveOpened(move.steps))
            case Revert():
                journal.record(*_revert(journal, move.task))
            case End():
                journal.record(e.Ended(move.outcome, move.reason))
            case _:
                assert_never(move)


def _revert(journal: Journal, id: str) -> list[e.Event]:
    folder, state, task = journal.folder, journal.state, journal.state.tasks[id]
    store, patch = store_of(folder, state), f"steps/{id}-{len(task.patches) + 1}.patch"
    conflicts = revert(store, state.tree, task.writes, folder.path / patch)
    saved = patch if (folder.path / patch).exists() else None
    return [look(store, state.snapshot, "loop"), e.Reverted(id, saved, tuple(conflicts))]
