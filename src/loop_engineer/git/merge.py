"""Carry changes onto the project's files, or back out of them, three-way."""

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from loop_engineer.base import files
from loop_engineer.engine.types import Write
from loop_engineer.git import snapshots
from loop_engineer.git.command import attempt
from loop_engineer.git.snapshot_store import EXECUTABLE, SYMLINK, Entry, Store

Entries = dict[str, Entry | None]  # None is a file that does not exist


def revert(store: Store, now: str, writes: Sequence[Write], patch: Path) -> list[str]:
    """Reverse a task's writes, saving them as a patch first. Returns the files that had to stay.

    Safe to repeat after a kill: a file that is already back is left alone, and the first patch is kept.
    """
    target, conflicts = merged(store, now, [Write(w.after, w.before, w.files) for w in reversed(writes)])
    if target and not patch.exists():
        files.write(patch, store.diff(store.amended(now, target), now, apply_at=snapshots.prefix(store)))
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
    current = store.entries(now, target)
    conflicts += [path for path in target if _obstructed(store.project, path, path in current, target)]
    return {path: target[path] for path in target.keys() - conflicts}, sorted(conflicts)


def three_way(store: Store, now: str, changes: Sequence[Write]) -> tuple[Entries, list[str]]:
    """The entries that differ once the changes are made on the tree `now`, and the paths where they conflict."""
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
                entry = _merge(store, base, entry, theirs)
        except _Conflict:
            conflicts.append(path)
        else:
            if entry != current.get(path):
                target[path] = entry
    return target, conflicts


def put(store: Store, target: Mapping[str, Entry | None]) -> None:
    """Make the project's files match the entries."""
    for path in (path for path, entry in target.items() if entry is None):
        (store.project / path).unlink(missing_ok=True)
        with suppress(OSError):  # stops at the first folder that is not empty
            for parent in Path(path).parents[:-1]:
                (store.project / parent).rmdir()
    entries = {path: entry for path, entry in target.items() if entry}
    private = snapshots.private(store)
    for path, content in store.contents(entries).items():
        file, mode = store.project / path, entries[path].mode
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


class _Conflict(Exception):
    pass


def _merge(store: Store, base: Entry | None, ours: Entry | None, theirs: Entry | None) -> Entry | None:
    if ours in (base, theirs):
        return theirs
    if not (base and ours and theirs) or SYMLINK in (base.mode, ours.mode, theirs.mode):
        raise _Conflict
    with store.scratch() as folder:
        for name, content in store.contents({"ours": ours, "base": base, "theirs": theirs}).items():
            (folder / name).write_bytes(content)
        done = attempt(folder, "merge-file", "--stdout", "ours", "base", "theirs")
    if done.code:
        raise _Conflict
    return Entry(theirs.mode if ours.mode == base.mode else ours.mode, store.add(done.stdout))


def _obstructed(project: Path, path: str, known: bool, target: Entries) -> bool:
    """Would writing here overwrite something that no snapshot holds, or follow a link?"""

    def leaves(file: Path) -> bool:
        return target.get(file.relative_to(project).as_posix(), True) is None

    file = project / path
    if file.is_dir() and not file.is_symlink():
        return not any(file.iterdir()) or not all(leaves(f) for f in file.rglob("*") if f.is_symlink() or f.is_file())
    parents = [project / parent for parent in Path(path).parents[:-1]]
    in_the_way = any((parent.is_symlink() or parent.is_file()) and not leaves(parent) for parent in parents)
    return in_the_way or (not known and os.path.lexists(file))
