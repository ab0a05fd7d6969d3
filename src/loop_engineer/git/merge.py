"""Carry changes onto the project's files, or back out of them, three-way."""

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from loop_engineer.base import files
from loop_engineer.engine.types import Write
from loop_engineer.git import hunks, snapshots
from loop_engineer.git.command import attempt
from loop_engineer.git.letter_case import respelled
from loop_engineer.git.names import path_of
from loop_engineer.git.snapshot_store import EXECUTABLE, SYMLINK, Entry, Store

Entries = dict[str, Entry | None]  # None is a file that does not exist


def revert(store: Store, now: str, writes: Sequence[Write], patch: Path) -> list[str]:
    """Reverse a task's writes, saving them as a patch first. Returns the files that had to stay.

    Safe to repeat after a kill: a file that is already back is left alone, and the first patch is kept.
    """
    target, conflicts = merged(store, now, [Write(w.after, w.before, w.files) for w in reversed(writes)])
    if target and not patch.exists():
        files.write(patch, store.diff(store.amended(now, target), now, patch=True))
    put(store, target)
    return conflicts


def restore(store: Store, now: str, writes: Sequence[Write]) -> Write | None:
    """Make reverted writes again: all of them or, on a conflict, none. Safe to repeat after a kill."""
    target, conflicts = merged(store, now, writes)
    if conflicts:
        return None
    put(store, target)
    after = snapshots.take(store).tree
    undone, _ = three_way(store, after, [Write(w.after, w.before, w.files) for w in reversed(writes)])
    before = store.amended(after, undone | _entries(store, now, target))
    return Write(before, after, tuple(store.changed(before, after)))


def _entries(store: Store, tree: str, paths: Collection[str]) -> Entries:
    return {**dict.fromkeys(paths), **store.entries(tree, paths)}


def merged(store: Store, now: str, changes: Sequence[Write]) -> tuple[Entries, list[str]]:
    """As `three_way`, for the tree that is on disk: a file that no snapshot holds may be in the way."""
    target, conflicts = three_way(store, now, changes)
    free = unobstructed(store, now, target)
    return free, sorted([*conflicts, *(target.keys() - free.keys())])


def unobstructed(store: Store, now: str, target: Entries) -> Entries:
    current = store.entries(now, target)
    return {path: entry for path, entry in target.items() if not _obstructed(store, path, path in current, target)}


def three_way(store: Store, now: str, changes: Sequence[Write], *, touching: bool = False) -> tuple[Entries, list[str]]:
    """The entries that differ once the changes are made on the tree `now`, and the paths where they conflict.

    With `touching`, changes to lines that are next to each other do not conflict.
    """
    paths = sorted({path for change in changes for path in change.files})
    current = store.entries(now, paths)
    sides = [(set(c.files), store.entries(c.before, c.files), store.entries(c.after, c.files)) for c in changes]
    target: Entries = {}
    conflicts = []
    for path in paths:
        steps = [(before.get(path), after.get(path)) for touched, before, after in sides if path in touched]
        entry = current.get(path)
        if entry == steps[-1][1]:
            continue
        try:
            for base, theirs in steps:
                entry = one(store, base, entry, theirs, touching=touching)
        except Conflict:
            conflicts.append(path)
        else:
            if entry != current.get(path):
                target[path] = entry
    return target, conflicts


def put(store: Store, target: Mapping[str, Entry | None]) -> None:
    """Make the project's files match the entries."""
    for path in (path for path, entry in target.items() if entry is None):
        with suppress(NotADirectoryError):
            files.remove(store.file(path))
        with suppress(OSError):  # stops at the first folder that is not empty
            for parent in folders_of(store, path):
                parent.rmdir()
    entries = {path: entry for path, entry in target.items() if entry}
    _respell_folders(store, entries, target.keys() - entries.keys())
    private = snapshots.private(store)
    for path, content in store.contents(entries).items():
        file, mode = store.file(path), entries[path].mode
        if file.is_dir() and not file.is_symlink():  # its files have just gone, and only empty folders are left
            for folder, _, _ in os.walk(file, topdown=False):
                os.rmdir(folder)
        if file.is_symlink() or mode == SYMLINK:
            file.unlink(missing_ok=True)
        if mode == SYMLINK:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.symlink_to(os.fsdecode(content))
            continue
        files.write(file, content, 0o600 if path in private and not file.exists() else None)
        bits = file.stat().st_mode
        if bool(bits & 0o100) != (mode == EXECUTABLE):
            file.chmod(bits | (bits & 0o444) >> 2 if mode == EXECUTABLE else bits & ~0o111)


def _respell_folders(store: Store, coming: Collection[str], gone: Collection[str]) -> None:
    """Where case does not count, an ignored file would keep a folder that was renamed by case under its old name."""
    new, old = ({str(one) for path in paths for one in PurePosixPath(path).parents} for paths in (coming, gone))
    for folder, found in sorted(respelled(store.project, new - old).items()):
        if found in old and store.file(folder).is_dir():
            with suppress(OSError):
                os.rename(store.file(found), store.file(folder))


def folders_of(store: Store, path: str) -> list[Path]:
    """Those that hold the file and not the project, the innermost first."""
    return [parent for parent in store.file(path).parents if not store.project.is_relative_to(parent)]


class Conflict(Exception):
    pass


def one(
    store: Store, base: Entry | None, ours: Entry | None, theirs: Entry | None, *, touching: bool = False
) -> Entry | None:
    if ours in (base, theirs):
        return theirs
    if base == theirs:
        return ours
    if not (base and ours and theirs) or SYMLINK in (base.mode, ours.mode, theirs.mode):
        raise Conflict
    sides = store.contents({"ours": ours, "base": base, "theirs": theirs})
    with store.scratch() as folder:
        for name, content in sides.items():
            (folder / name).write_bytes(content)
        done = attempt(folder, "merge-file", "--stdout", "ours", "base", "theirs")
    whole = done.stdout if not done.code else hunks.merged(store, **sides) if touching else None
    if whole is None:
        raise Conflict
    return Entry(theirs.mode if ours.mode == base.mode else ours.mode, store.add(whole))


def _obstructed(store: Store, path: str, known: bool, target: Entries) -> bool:
    """Would writing here overwrite something that no snapshot holds, or follow a link?"""

    def leaves(file: Path) -> bool:
        name = os.fsencode(Path(os.path.relpath(file, store.project)).as_posix())
        return target.get(path_of(name, ""), True) is None

    file = store.file(path)
    if file.is_dir() and not file.is_symlink():
        return not any(file.iterdir()) or not all(leaves(f) for f in file.rglob("*") if f.is_symlink() or f.is_file())
    parents = folders_of(store, path)
    in_the_way = any((parent.is_symlink() or parent.is_file()) and not leaves(parent) for parent in parents)
    if in_the_way or known or not os.path.lexists(file):
        return in_the_way
    twin = respelled(store.project, [path]).get(path)
    return not twin or target.get(twin, True) is not None
