"""Begin a worktree from the result of an earlier loop, where that is not simply the user's checkout."""

from pathlib import Path
from typing import NamedTuple

from loop_engineer.base.errors import UserError
from loop_engineer.engine.settings import SUCCESS
from loop_engineer.engine.state import State
from loop_engineer.engine.types import Worktree
from loop_engineer.git import changes, clones, incoming
from loop_engineer.git.command import attempt
from loop_engineer.git.snapshot_store import Store, store_of
from loop_engineer.store.paths import Folder


class Handover(NamedTuple):
    store: Store  # the earlier loop's
    change: changes.Change
    worktree: Worktree
    head: str
    branch: str | None  # None if the user or another loop has moved it on
    since: float  # as in `Inherited`


def is_unapplied(folder: Folder, state: State) -> bool:
    if not (state.worktree and state.gates and (folder.store / "git").is_dir()):
        return False
    verified = state.applied.verified_only if state.applied else state.outcome not in SUCCESS
    return incoming.find(folder, state, verified=verified).is_due


def find(folder: Folder, state: State) -> Handover | None:
    """Of a loop that fell short, only the verified work is handed over."""
    if not (own := state.worktree) or not state.snapshot or not state.gates:
        return None
    head, tip = state.snapshot.head or own.base, clones.commit_of(folder.root, f"refs/heads/{own.branch}")
    if Path(own.top).is_dir():
        head = clones.commit_of(Path(own.top), f"refs/heads/{own.branch}") or head
    merged = not attempt(folder.root, "merge-base", "--is-ancestor", head, "HEAD").code
    moved_on = not state.pull_request and clones.commit_of(folder.root, "HEAD") != own.base  # as by committing its work
    if (merged or moved_on or not tip) and not is_unapplied(folder, state):
        return None
    store = store_of(folder, state)
    usable = store.path.is_dir() and store.layout.prefix == store.place
    if not usable or not clones.commit_of(folder.root, f"{head}^{{commit}}"):
        raise UserError(f"The commits or snapshots of {state.id} are not all here. Apply or merge its work first.")
    change = changes.whole(store, state) if state.outcome in SUCCESS else changes.verified(store, state)
    since = own.inherited.since if own.inherited else state.created
    return Handover(store, change, own, head, own.branch if tip in (head, None) else None, since)
