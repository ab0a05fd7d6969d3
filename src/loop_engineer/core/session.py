"""Open a loop for writing, and look at its files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from loop_engineer.base.locks import locked
from loop_engineer.engine.events import SnapshotTaken
from loop_engineer.engine.state import State
from loop_engineer.engine.types import Snapshot
from loop_engineer.git import snapshots
from loop_engineer.git.snapshot_store import Store
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import Folder


@contextmanager
def opened(folder: Folder) -> Iterator[Journal]:
    if not folder.journal.exists():
        Journal(folder)  # says so; taking the lock would make `loop-stack/` again
    with locked(folder.runtime("lock")):
        yield Journal(folder)


def store_of(folder: Folder, state: State) -> Store:
    return Store(Path(state.worktree.project) if state.worktree else folder.root, folder.store / "git")


def look(store: Store, since: Snapshot | None, by: Literal["others", "checks", "loop"] = "others") -> SnapshotTaken:
    now = snapshots.take(store)
    return SnapshotTaken(now, snapshots.changed(store, since, now) if since else (), by)
