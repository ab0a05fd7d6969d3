"""A loop's whole change: what `diff` shows, and what `apply` writes."""

import os
from collections import deque
from collections.abc import Collection, Iterator
from typing import NamedTuple

from msgspec import Struct

from loop_engineer.base.templates import line
from loop_engineer.engine.ownership import inside, is_ours
from loop_engineer.engine.settings import SUCCESS
from loop_engineer.engine.state import State, Task
from loop_engineer.engine.types import Snapshot
from loop_engineer.git import committed, lost_work, merge, snapshots
from loop_engineer.git.names import path_of
from loop_engineer.git.snapshot_store import Store


class Change(NamedTuple):
    before: str
    after: str  # differs from `before` in the loop's work alone
    named: list[str]  # changed too, and in no snapshot: ignored or large


class File(Struct):
    path: str
    old_path: str | None
    status: str  # added, deleted, renamed or changed
    new_mode: str | None  # where it is news, as for a link or a program
    added: int | None  # lines; None for a binary file
    removed: int | None
    before: str  # blobs
    after: str


_STATUS = {"A": "added", "D": "deleted", "R": "renamed"}


def whole(store: Store, state: State) -> Change:
    """A worktree is taken as it stands now, with any work that a stopped step left."""
    assert state.first and state.snapshot
    now = state.left if state.outcome and state.left else state.snapshot
    applied = state.ever_applied
    if state.worktree and store.project.is_dir() and store.path.is_dir():
        now = snapshots.take(store)
    elif applied and not applied.verified_only and applied.source in (None, state.tree):  # it has been cleaned away
        now = Snapshot(store.amended(applied.tree, dict.fromkeys(applied.named)), left_out=applied.named)
    return _with_inherited(store, state, at(store, state, now, [t for t in state.wanted if t.state != "skipped"]))


def verified(store: Store, state: State) -> Change:
    """Without the work of unverified tasks, and without whatever nobody claimed after the last verdict."""
    assert state.first and state.snapshot
    first, tasks = state.first.tree, [task for task in state.tasks.values() if task.state == "verified"]
    if state.outcome in SUCCESS:
        return _with_inherited(store, state, at(store, state, state.snapshot, tasks))
    tree = state.verified_tree or first
    for task in reversed([task for task in state.tasks.values() if task.state != "verified"]):
        # It may have shared a wave with a verified one. Only its own files are looked at, and those are no other's.
        written = {path for path in task.touched if not any(path in other.files for other in tasks)}
        for base in {task.touched[path] for path in written}:
            paths = [path for path in written if task.touched[path] == base]
            tree = store.amended(tree, dict.fromkeys(paths) | store.entries(base, paths))
    now = Snapshot(tree, left_out=state.snapshot.left_out)
    return _with_inherited(store, state, at(store, state, now, tasks, only_named=True))


def _with_inherited(store: Store, state: State, own: Change) -> Change:
    if not state.worktree or not (inherited := state.worktree.inherited):
        return own
    named = {path for path in inherited.named if store.file(path).is_file()}
    return Change(inherited.origin, own.after, sorted(named.union(own.named)))


def at(store: Store, state: State, now: Snapshot, tasks: Collection[Task], *, only_named: bool = False) -> Change:
    """In a worktree every change is the loop's, but for the litter of checks and for what the user's work lost."""
    assert state.first
    first, paths = state.first.tree, set(snapshots.changed(store, state.first, now))
    target: merge.Entries = {}
    if not state.worktree:
        paths &= state.files.union(state.unclosed, state.ticked_files)
    else:
        source = store if store.project.is_dir() else store._replace(project=store.origin or store.project)
        outputs = (paths & state.check_outputs) - state.files - state.unowned
        paths -= outputs - committed.entries(source, state.worktree.base, outputs).keys()
        paths -= state.uncovered - state.files
        target = lost_work.users_work(source, state, now.tree, paths - state.dropped)
    listed = {path for task in tasks for path in _listed(store, state, task)}
    large = {*now.left_out, *state.first.left_out}
    unheld = (listed - store.entries(now.tree, listed).keys() - store.entries(first, listed).keys()) | (listed & large)
    unheld |= large if state.worktree and not only_named else set()
    named = sorted(path for path in unheld if _is_written(store, state, path))
    return Change(first, store.amended(first, dict.fromkeys(paths) | store.entries(now.tree, paths) | target), named)


def patch(store: Store, state: State, *, binary: bool) -> bytes:
    """With `binary` it is a patch that `git apply` takes, which passes over the lines before the first file."""
    if not state.first:
        return b""
    change = whole(store, state)
    named = "".join(f"# Changed too, but ignored by git or over 20 MB: {line(path)}\n" for path in change.named)
    return named.encode() + store.diff(change.before, change.after, patch=binary)


def size(store: Store, state: State) -> tuple[int, int, int]:
    """Files changed, lines added and lines removed."""
    change = whole(store, state)
    found = files(store, change)
    return len(found) + len(change.named), sum(one.added or 0 for one in found), sum(one.removed or 0 for one in found)


def files(store: Store, change: Change) -> list[File]:
    """Git lists every file's modes, blobs and names, and then every file's counts of lines, in the same order."""
    said = store.git("diff-tree", "-r", "-M", "-z", "--raw", "--numstat", change.before, change.after)
    words, rows, found = deque(said.split(b"\0")), [], []
    while words[0].startswith(b":"):
        *facts, letter = words.popleft()[1:].decode().split()
        rows.append((facts, letter[0], [path_of(words.popleft(), store.place) for _ in range(1 + (letter[0] == "R"))]))
    for (old_mode, mode, before, after), letter, names in rows:
        *counts, _ = words.popleft().split(b"\t", 2)
        for _ in names if letter == "R" else ():
            words.popleft()
        added, removed = (int(count) if count.isdigit() else None for count in counts)
        new_mode = mode if mode != old_mode and letter != "D" and (old_mode, mode) != ("000000", "100644") else None
        old_path = names[0] if letter == "R" else None
        found.append(File(names[-1], old_path, _STATUS.get(letter, "changed"), new_mode, added, removed, before, after))
    return found


def for_review(store: Store, state: State, task: str | None) -> bytes:
    """A task's diff, with any change made beside it; or the loop's."""
    if not task:
        assert state.snapshot
        change = at(store, state, state.snapshot, ())
        return store.diff(change.before, change.after)
    bases = state.tasks[task].touched
    groups = ((base, sorted(path for path in bases if bases[path] == base)) for base in dict.fromkeys(bases.values()))
    return b"".join(store.diff(base, state.tree, paths) for base, paths in groups)


def _listed(store: Store, state: State, task: Task) -> Iterator[str]:
    names = (name for result in state.writings(task.id) for name in result.files)
    paths = (inside(name, str(store.project), state.place) for name in names)
    return (path for path in paths if path and not is_ours(path))


def _is_written(store: Store, state: State, path: str) -> bool:
    """Since the first checks ran."""
    file = store.file(path)
    return file.is_file() and not file.is_symlink() and bool(state.gates) and written_at(file) >= state.gates[0][0]


def written_at(file: os.PathLike[str]) -> float:
    facts = os.lstat(file)
    return max(facts.st_mtime, facts.st_ctime)
