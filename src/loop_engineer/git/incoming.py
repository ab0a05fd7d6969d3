"""What `apply` would write, found by comparing trees: the loop's change, what was applied, and the user's files."""

from contextlib import suppress
from typing import NamedTuple

from loop_engineer.engine.events import Applied
from loop_engineer.engine.settings import SUCCESS
from loop_engineer.engine.state import State
from loop_engineer.engine.types import Write
from loop_engineer.git import changes, merge, snapshots
from loop_engineer.git.snapshot_store import Entry, Store, checkout_of, store_of
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import Folder

MAX_BESIDE = 20


class Incoming(NamedTuple):
    write: Write  # on the user's files
    conflicts: list[str]
    overruled: list[str]  # applied earlier, and changed by the user since
    applied: Applied  # to record once it is written

    @property
    def is_due(self) -> bool:
        return bool(self.write.files or self.conflicts)


def find(folder: Folder, state: State, *, verified: bool = False) -> Incoming:
    store, home, last = store_of(folder, state), checkout_of(folder), state.applied or _applied_before(folder, state)
    change = changes.verified(store, state) if verified else changes.whole(store, state)
    named = store.on_disk(change.named)
    if (kept := state.ever_applied or last) and not store.project.is_dir():
        named = store.entries(kept.tree, kept.named)
    wanted = store.amended(change.after, named)
    paths = {*store.changed(change.before, wanted), *(store.changed(change.before, last.tree) if last else ())}
    seen = snapshots.take(home).tree
    now = with_ignored(home, seen, paths)
    sides = [home.entries(tree, paths) for tree in (change.before, last.tree if last else change.before, wanted, now)]
    target: merge.Entries = {}
    conflicts, overruled = [], []
    for path in sorted(paths):
        base, earlier, theirs, ours = (side.get(path) for side in sides)
        if not base and not earlier and _is_the_source(home, state, path):
            base = earlier = ours
        entry: Entry | None = ours
        try:
            if earlier != base and ours != theirs:  # the user may have taken the earlier one out again
                entry = _caught_up(home, base, ours, earlier)
                overruled += [path] if entry is ours and ours != earlier and earlier == theirs else []
            entry = merge.one(home, earlier, entry, theirs)
        except merge.Conflict:
            conflicts.append(path)
        else:
            target |= {path: entry} if entry != ours else {}
    free = merge.unobstructed(home, now, target)
    after = home.amended(now, free)
    # The worktree may have been edited since the loop ended.
    late = store.changed(changes.verified(store, state).after, change.after) if state.outcome in SUCCESS else ()
    beside = [path for path in dict.fromkeys([*late, *home.changed(wanted, after)]) if path not in state.check_outputs]
    applied = Applied(wanted, tuple(named), state.tree, verified, tuple(beside[:MAX_BESIDE]))
    return Incoming(
        Write(now, after, tuple(sorted(free))), sorted([*conflicts, *target.keys() - free]), overruled, applied
    )


def _applied_before(folder: Folder, state: State) -> Applied | None:
    """The latest `apply` of the loops whose work this one took over."""
    own = store_of(folder, state)
    while state.worktree and state.worktree.inherited and (follows := state.settings.follows):
        if not (earlier := Folder(folder.root, follows.loop)).journal.exists():
            break
        if (state := Journal(earlier).state).uid != follows.uid:
            break
        if state.applied and (store := store_of(earlier, state)).path.is_dir():
            own.adopt(store, state.applied.tree)
            return state.applied
    return None


def with_ignored(home: Store, tree: str, paths: set[str]) -> str:
    """The user's snapshot, with those of the paths that are ignored or large there."""
    return home.amended(tree, home.on_disk(paths - home.entries(tree, paths).keys()))


def _caught_up(home: Store, base: Entry | None, ours: Entry | None, earlier: Entry | None) -> Entry | None:
    with suppress(merge.Conflict):
        return merge.one(home, base, ours, earlier)
    return ours


def _is_the_source(home: Store, state: State, path: str) -> bool:
    """Did the worktree begin with a copy of this ignored or large file, which the user has left alone since?"""
    assert state.first and state.worktree
    copied = path in state.first.left_out or any(f"{path}/".startswith(f"{one}/") for one in state.worktree.supplied)
    inherited = state.worktree.inherited
    since = inherited.since if inherited else state.created
    return copied and home.file(path).is_file() and changes.written_at(home.file(path)) < since
