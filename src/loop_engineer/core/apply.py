"""After a run in a worktree: bring its changes home, undo that, and clear the worktree away."""

import os
import signal
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from loop_engineer.base.errors import UserError
from loop_engineer.base.files import locked
from loop_engineer.core import loop
from loop_engineer.engine.events import Applying, Unapplied
from loop_engineer.engine.settings import SUCCESS
from loop_engineer.engine.state import State
from loop_engineer.engine.types import Write
from loop_engineer.git import clones, incoming, merge, snapshots, worktrees
from loop_engineer.git.names import path_of
from loop_engineer.git.snapshot_store import SYMLINK, Store, checkout_of, store_of
from loop_engineer.store import project
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import Folder, runtime
from loop_engineer.views import status


class Conflict(UserError):
    exit_code = 1


class Written(NamedTuple):
    files: tuple[str, ...]
    overruled: list[str]


class Cleaned(NamedTuple):
    path: Path
    kept: str | None  # why
    branch_kept: str | None = None


def apply(folder: Folder, *, verified: bool = False) -> Written:
    """Three-way, all or nothing."""
    with _applying(folder) as journal:
        state, home = journal.state, checkout_of(folder)
        if not state.outcome:
            raise UserError(f"{folder.id} is still live. Let it end, or run `loop-engineer cancel {folder.id}`.")
        if not state.gates:
            return Written((), [])
        _roll_back(journal)
        due = incoming.find(folder, state, verified=verified)
        if due.conflicts:
            raise Conflict(
                f"Nothing of {folder.id} was applied: your changes and the loop's conflict in "
                f"{', '.join(due.conflicts[:20])}. Put yours aside and apply again, or merge by hand from "
                f"{state.worktree and state.worktree.project}."
            )
        if due.write.files:
            with _uninterrupted():
                journal.record(Applying(due.write, _modes(home, due.write.files)))
                try:
                    merge.put(home, dict.fromkeys(due.write.files) | home.entries(due.write.after, due.write.files))
                except OSError:
                    _roll_back(journal)
                    raise
                journal.record(due.applied)
    return Written(due.write.files, due.overruled)


def undo(folder: Folder) -> tuple[str, ...]:
    """Take the latest `apply` back, keeping what the user has done since. Returns the files that changed."""
    with _applying(folder) as journal:
        state = journal.state
        if state.applying:
            return _roll_back(journal)
        if not state.applies:
            raise UserError(f"Nothing of {folder.id} has been applied, so there is nothing to undo.")
        if not (done := state.applies[-1][0]):
            raise UserError(f"{folder.id} was applied by an earlier loop-engineer, which kept nothing to undo it with.")
        target, conflicts = _reversed(home := checkout_of(folder), done.write)
        if conflicts:
            raise Conflict(
                f"Nothing was undone: since {folder.id} was applied, you have changed the same lines in "
                f"{', '.join(conflicts[:20])}. Put those changes aside, and undo again."
            )
        with _uninterrupted():
            _restore(home, done, target)
            journal.record(Unapplied())
    return tuple(sorted(target))


def clean(root: Path, force: bool) -> Iterator[Cleaned]:
    states = {folder: Journal(folder).state for folder in status.listed(root)[0]}
    owners = {Path(state.worktree.top): folder for folder, state in states.items() if state.worktree}
    passed_on = _passed_on(list(states.values()))
    for path in worktrees.ours(root, owners):
        folder = owners.get(path)
        state = states[folder] if folder else None
        if state and not state.outcome:
            yield Cleaned(path, f"{state.id} is live")
        elif (work := _work_in(path, folder, state, passed_on)) and not force:
            yield Cleaned(path, f"{work}; --force removes it all the same")
        else:
            yield Cleaned(path, None, worktrees.remove(root, path, state.worktree if state else None))


def _passed_on(states: list[State]) -> set[str]:
    """The uids of loops whose whole result was applied with that of a loop that followed them."""
    found: set[str] = set()
    for state in sorted(states, key=lambda one: -one.created):
        if (
            (state.applied or state.uid in found)
            and state.settings.follows
            and state.worktree
            and state.worktree.inherited
        ):
            found.add(state.settings.follows.uid)
    return found & {state.uid for state in states if state.outcome in SUCCESS}


def _work_in(top: Path, folder: Folder | None, state: State | None, passed_on: set[str]) -> str | None:
    if not (folder and state and state.worktree):
        return "its loop is gone or unreadable, so nothing says whether it holds work"
    if state.open_questions:
        return f"{state.id} waits for your reply"
    untouched = state.uid in passed_on and snapshots.take(store_of(folder, state)).tree == state.tree
    due = bool(state.gates) and not untouched and incoming.find(folder, state).is_due
    if clones.publish(top, folder.root, state.worktree.branch):
        return f"it has commits that your branch {state.worktree.branch} lacks"
    part = "" if state.outcome in SUCCESS else ", with --verified to leave unverified work out"
    return f"it holds work that is not applied; run `loop-engineer apply {state.id}`{part}" if due else None


@contextmanager
def _applying(folder: Folder) -> Iterator[Journal]:
    if not Journal(folder).state.worktree:
        raise UserError(f"{folder.id} worked in your folder, so its changes are already there.")
    if holder := project.holder(folder.root):
        raise UserError(f"The loop {holder} is working in this folder. Let it end, or cancel it, and then apply.")
    if not (folder.store / "git").is_dir() and Journal(folder).state.gates:
        raise UserError(f"The snapshots of {folder.id} are not here. Git ignores them, so a clone has none.")
    with locked(runtime(folder.root) / ".applying"), loop.changing(folder) as journal:  # two loops may share a file
        yield journal


def _roll_back(journal: Journal) -> tuple[str, ...]:
    """Undo what an `apply` wrote before it failed or was killed."""
    if not (begun := journal.state.applying):
        return ()
    home = checkout_of(journal.folder)
    for folder in {home.file(path).parent for path in begun.write.files}:
        for draft in folder.glob(f".{'[0-9a-f]' * 12}.tmp"):
            draft.unlink()
    target, conflicts = _reversed(home, begun.write)
    # A file goes before a link or a folder takes its place.
    absent = [path for path in conflicts if not os.path.lexists(home.file(path))]
    _restore(home, begun, target := target | home.entries(begun.write.before, absent))
    journal.record(Unapplied())
    return tuple(sorted(target))


def _reversed(home: Store, write: Write) -> tuple[merge.Entries, list[str]]:
    now = incoming.with_ignored(home, snapshots.take(home).tree, set(write.files))
    return merge.merged(home, now, [Write(write.after, write.before, write.files)])


def _restore(home: Store, done: Applying, target: merge.Entries) -> None:
    unwritten = (path for path in done.write.files if not os.path.lexists(home.file(path)))
    merge.put(home, dict.fromkeys(unwritten) | target)  # so that a folder made for one of them goes too
    for path, mode in done.modes.items():
        if stat.S_ISDIR(mode) and not os.path.lexists(folder := home.file(path)):
            folder.mkdir(parents=True)
        if stat.S_ISDIR(mode) or ((entry := target.get(path)) and entry.mode != SYMLINK):
            with suppress(OSError):
                home.file(path).chmod(stat.S_IMODE(mode))


def _modes(home: Store, paths: tuple[str, ...]) -> dict[str, int]:
    places = {place for path in paths for place in (home.file(path), *merge.folders_of(home, path))}
    present = (place for place in sorted(places) if place.exists() and not place.is_symlink())
    return {
        path_of(os.fsencode(Path(os.path.relpath(one, home.project)).as_posix()), ""): one.stat().st_mode
        for one in present
    }


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ctrl-C would leave half of the files written, so it is not heeded for that moment."""
    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    main = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, signal.SIG_IGN) for number in numbers if main}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
