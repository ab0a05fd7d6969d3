"""What the user changed while a loop stood still is theirs. What its agents had changed before stays the agents'."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from loop_engineer.engine import events as e
from loop_engineer.engine.ownership import listed
from loop_engineer.engine.state import State
from loop_engineer.engine.types import Write
from loop_engineer.git import merge
from loop_engineer.git.snapshot_store import Store
from loop_engineer.git.snapshots import look, take


def resumed(store: Store, state: State, max_turns: int, *, retries: bool = True) -> Iterator[e.Event]:
    """The earlier versions that tasks are judged against take on the user's edits, so that no task is blamed."""
    left = state.left if state.wave else state.snapshot
    if not state.outcome or not left or not state.snapshot:
        cut_off = not state.worktree and any(progress.step.writes for progress in state.open_steps)
        yield e.Resumed(max_turns, retries=retries, midway=take(store).tree if cut_off else None)
        return
    seen = look(store, left)
    # A host's agent outlives `cancel`, and may have finished since.
    edited = tuple(sorted(set(seen.changed) - listed(state, str(store.project))))
    mixed: set[str] = set()

    def with_edits(tree: str, paths: Collection[str]) -> str:
        target, conflicts = merge.three_way(store, tree, [Write(left.tree, seen.snapshot.tree, tuple(paths))])
        mixed.update(conflicts)
        target |= dict.fromkeys(conflicts) | store.entries(seen.snapshot.tree, conflicts)
        return store.amended(tree, target) if target else tree

    bases = {
        task.id: {path: with_edits(task.touched[path], [path]) for path in edited if path in task.touched}
        for task in state.tasks.values()
        if task.editable
    }
    assert state.first
    unjudged = state.unowned.intersection(edited).difference(state.awaiting_user)
    bases[""] = {path: with_edits(state.user_edits.get(path, state.first.tree), [path]) for path in sorted(unjudged)}
    yield e.SnapshotTaken(
        replace(seen.snapshot, tree=with_edits(state.tree, edited)) if state.wave else seen.snapshot, edited
    )
    yield e.Resumed(max_turns, edited, bases, retries)
    if mixed:
        names = ", ".join(sorted(mixed)[:8])
        yield e.Warned(
            f"You edited the same lines as an unverified task, so its changes now count as yours: {names}.",
            "files",
        )


def reopened(store: Store, state: State) -> list[e.Event]:
    """To go with the user's reply, if the loop ended only for want of one."""
    return [*resumed(store, state, state.max_turns, retries=False)] if state.waits_for_reply else []
