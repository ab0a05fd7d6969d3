"""After a run in a worktree: bring its changes home, and clear the worktree away."""

import filecmp
import os
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from loop_engineer.base.errors import UserError
from loop_engineer.core import loop
from loop_engineer.engine.events import Applied
from loop_engineer.engine.ownership import inside, is_ours
from loop_engineer.engine.state import State
from loop_engineer.engine.types import Snapshot, Worktree, Write
from loop_engineer.git import merge, snapshots, worktrees
from loop_engineer.git.command import attempt, split
from loop_engineer.git.snapshot_store import Store, store_of
from loop_engineer.store import project
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import Folder
from loop_engineer.views import status


class Conflict(UserError):
    exit_code = 1


class Cleaned(NamedTuple):
    path: Path
    kept: str | None  # why
    branch_kept: str | None = None


class Extra(NamedTuple):
    """A changed file that no snapshot holds. It travels whole, and its time says who changed it."""

    name: str  # relative to the project
    source: Path
    target: Path

    def conflicts(self, since: float) -> bool:
        """Has the user's own copy changed too?"""
        return os.path.lexists(self.target) and (not _is_plain(self.target) or self.target.stat().st_mtime >= since)

    def copy(self) -> None:
        self.target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(self.source, draft := self.target.with_name(f".{os.urandom(6).hex()}.tmp"))
        draft.replace(self.target)


def apply(folder: Folder) -> list[str]:
    """Three-way, all or nothing. Returns the files that changed."""
    state = Journal(folder).state
    if not state.worktree:
        raise UserError(f"{folder.id} worked in your folder, so its changes are already there.")
    if not state.outcome:
        raise UserError(f"{folder.id} is still live. Let it end, or run `loop-engineer cancel {folder.id}`.")
    if holder := project.holder(folder.root):
        raise UserError(f"The loop {holder} is working in this folder. Let it end, or cancel it, and then apply.")
    change, whole = _unapplied(folder, state)
    if not change.files and not whole:
        return []
    home = store_of(folder, state)._replace(project=folder.root, index_name="home-index")
    now = snapshots.take(home).tree
    target, conflicts = merge.merged(home, now, [change])
    conflicts += [one.name for one in whole if one.conflicts(state.created)]
    if conflicts:
        raise Conflict(
            f"Nothing was applied: your changes and the loop's conflict in {', '.join(conflicts[:20])}. "
            f"Put yours aside and apply again, or merge by hand from {state.worktree.project}."
        )
    before = home.entries(now, target)
    try:
        merge.put(home, target)
        for one in whole:
            one.copy()
    except OSError:
        half = home.changed(now, snapshots.take(home).tree)
        merge.put(home, {path: before.get(path) for path in half if path in target})
        raise
    loop.record(folder, Applied(change.after))
    return sorted([*target, *(one.name for one in whole)])


def clean(root: Path, force: bool) -> Iterator[Cleaned]:
    states = {folder: Journal(folder).state for folder in status.listed(root)[0]}
    owners = {Path(state.worktree.top): folder for folder, state in states.items() if state.worktree}
    for path in worktrees.ours(root, owners):
        folder = owners.get(path)
        state = states[folder] if folder else None
        if state and not state.outcome:
            yield Cleaned(path, f"{state.id} is live")
        elif not force and not state:
            yield Cleaned(
                path, "its loop is gone or unreadable, so nothing says whether it holds work; --force removes it"
            )
        elif not force and folder and state and _holds_work(folder, state):
            yield Cleaned(
                path, f"it holds work that is not applied; run `loop-engineer apply {state.id}`, or use --force"
            )
        else:
            yield Cleaned(path, None, worktrees.remove(root, path, state.worktree if state else None))


def _holds_work(folder: Folder, state: State) -> bool:
    change, whole = _unapplied(folder, state)
    return bool(change.files or whole)


def _unapplied(folder: Folder, state: State) -> tuple[Write, list[Extra]]:
    """All that the checks were run on, whether a task claimed it or not; but not what the checks wrote."""
    if not (state.first and state.snapshot and state.worktree and state.gates):
        return Write("", "", ()), []
    store, base = store_of(folder, state), state.applied or state.first.tree
    now, whole = state.snapshot, []
    if store.project.is_dir():
        now = snapshots.take(store)
        kept = (task.id for task in state.tasks.values() if task.state != "skipped")
        results = [result for id in kept for result in state.writings(id)]
        named = {path for one in results for name in one.files if (path := inside(name, str(store.project)))}
        named = {path for path in named if not is_ours(path)}
        whole = _extras(store, state.worktree, now, named, folder.root, since=state.gates[0][0])
    apart = {*now.left_out, *(os.fsencode(one.name).decode(errors="backslashreplace") for one in whole)}
    apart |= state.check_outputs - state.files - state.unowned
    return Write(base, now.tree, tuple(path for path in store.changed(base, now.tree) if path not in apart)), whole


def _extras(
    store: Store, worktree: Worktree, now: Snapshot, named: Collection[str], root: Path, since: float
) -> list[Extra]:
    """Files beside the project, too large or oddly named, and the ignored ones among those that tasks `named`."""
    listed = split(
        attempt(store.project, "ls-files", "-z", "--cached", "--others", "--exclude-standard", worktree.top).stdout
    )
    unheld = {
        os.fsdecode(name) for name in listed if name.startswith(b"../") or name.decode(errors="ignore").encode() != name
    }
    unheld |= {*now.left_out, *named} - store.entries(now.tree, named).keys()
    found = (Extra(name, store.project / name, Path(os.path.normpath(root / name))) for name in sorted(unheld))
    return [
        one
        for one in found
        if _is_plain(one.source)
        and one.source.stat().st_ctime >= since
        and not (one.target.is_file() and filecmp.cmp(one.source, one.target, shallow=False))
    ]


def _is_plain(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()
