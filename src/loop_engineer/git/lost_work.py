"""Spot what a step did to things that were not its own: the user's uncommitted work, ignored files."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import PurePosixPath

from msgspec.structs import replace

from loop_engineer.base import files
from loop_engineer.base.redact import redact
from loop_engineer.engine.events import SnapshotTaken
from loop_engineer.engine.results import Texts
from loop_engineer.engine.state import State
from loop_engineer.engine.types import LostWork, Snapshot
from loop_engineer.git import committed, hunks, merge, snapshots
from loop_engineer.git.command import attempt, ignored
from loop_engineer.git.committed import as_committed
from loop_engineer.git.snapshot_store import SYMLINK, Entry, Store
from loop_engineer.store.paths import Folder


def find(
    folder: Folder, state: State, store: Store, seen: SnapshotTaken, owned: Mapping[str, Texts], listed: set[str]
) -> Iterator[LostWork]:
    """The uncommitted work that a wave undid, each part saved as a patch."""
    assert state.snapshot
    now = seen.snapshot.tree
    saved: set[str] = set()

    def patch(tree: str, paths: list[str], kind: str) -> str:
        file = folder.path / "steps" / f"{kind}-{tree[:8]}-{now[:8]}.patch"
        files.write(file, store.diff(now, tree, paths, patch=True))
        return folder.relative(file)

    for tree, paths in _as_the_user_left_them(state, seen.changed, owned).items():
        if lost := _vanished(store, replace(state.snapshot, tree=tree), seen.snapshot, paths):
            saved.update(lost if tree == state.tree else ())
            yield LostWork(tuple(lost), patch(tree, lost, "uncommitted"), tuple(sorted(listed.intersection(lost))))
    if state.snapshot.head and not state.worktree and any(state.steps[id].step.writes for id in state.wave):
        outputs = state.check_outputs.difference(*owned.values())  # or the user saved it while checks ran
        for tree in dict.fromkeys((state.tree, *state.midway)):
            changed = set(store.changed(tree, now)) - outputs - (saved if tree == state.tree else set())
            if lost := _replaced(store, state, tree, now, changed):
                yield LostWork(tuple(lost), patch(tree, lost, "replaced"), partly=True)


def undo(folder: Folder, store: Store, before: Snapshot, seen: SnapshotTaken) -> LostWork | None:
    """Take out what a reviewer's commands left in a worktree. New files are only litter, so they get no mention."""
    old = store.entries(before.tree, seen.changed)
    patch = folder.path / "steps" / f"undone-{seen.snapshot.tree[:8]}.patch"
    files.write(patch, store.diff(before.tree, seen.snapshot.tree, seen.changed, patch=True))
    paths = set(seen.changed) - uncovered(store, before, seen.changed)
    merge.put(store, merge.unobstructed(store, seen.snapshot.tree, dict.fromkeys(paths) | old))
    return LostWork(tuple(sorted(old)), folder.relative(patch)) if old else None


def put_back(
    store: Store, state: State, seen: SnapshotTaken, owned: Mapping[str, Texts], listed: set[str]
) -> tuple[set[str], set[str]]:
    """In a worktree, undo what a wave did to uncommitted work, unless its result lists that for the second time.

    Returns the paths that were put back, and those that were not.
    """
    assert state.snapshot
    tree, changed = seen.snapshot.tree, set(seen.changed) - state.check_outputs - state.dropped
    target = users_work(store, state, tree, changed)
    meant = target.keys() & listed & state.put_back
    for earlier, paths in _as_the_user_left_them(state, tuple(changed - listed), owned).items():
        lost = _vanished(store, replace(state.snapshot, tree=earlier), seen.snapshot, paths)
        target |= dict.fromkeys(lost) | store.entries(state.tree, lost)
    target = merge.unobstructed(store, tree, {path: target[path] for path in target.keys() - meant})
    merge.put(store, target)
    return set(target), meant


def users_work(store: Store, state: State, tree: str, paths: Collection[str]) -> dict[str, Entry | None]:
    """Those of the paths where the tree lacks uncommitted work that the worktree began with, with that work in."""
    assert state.first and state.worktree
    start, base = state.origin, state.worktree.base
    dirty = set(paths) - as_committed(store, start, base, paths)
    theirs, now = store.entries(start, dirty), store.entries(tree, dirty)
    undone = as_committed(store, tree, base, dirty)
    arrived = set(store.entries(tree, store.changed(start, tree)).values()) if undone else set()
    found = {path: theirs.get(path) for path in undone if path in now or theirs[path] not in arrived}  # or only moved
    edited = {
        path for path in (theirs.keys() & now.keys()) - undone if SYMLINK not in (theirs[path].mode, now[path].mode)
    }
    for path, entry in committed.checked_out(store, committed.entries(store, base, edited)).items():
        sides = store.contents({"base": entry, "ours": theirs[path], "theirs": now[path]})
        if (whole := hunks.put_back(store, **sides)) != sides["theirs"]:
            found[path] = Entry(now[path].mode, store.add(whole))
    return found


def _as_the_user_left_them(state: State, changed: Texts, owned: Mapping[str, Texts]) -> dict[str, list[str]]:
    """The changed paths, by the tree to judge them in. The loop's earlier attempts and scratch files are no loss."""
    claimed = {path for paths in owned.values() for path in paths}
    earlier: dict[str, str] = {}
    for task in state.tasks.values():
        kept = set() if task.id in owned else set(task.files) - claimed  # verified work, which nobody may drop unasked
        earlier = {path: tree for path, tree in task.touched.items() if path not in kept} | earlier
    by_tree: dict[str, list[str]] = {}
    for path in changed:
        by_tree.setdefault(earlier.get(path, state.tree), []).append(path)
    return by_tree


def _vanished(store: Store, before: Snapshot, after: Snapshot, paths: Collection[str]) -> list[str]:
    """Of these changed paths, the ones that held uncommitted work and are now back at the old commit."""
    if not before.branch:
        return []
    reverted = as_committed(store, after.tree, before.head, paths)
    if (
        after.head != before.head
        and attempt(store.project, "merge-base", "--is-ancestor", str(before.head), str(after.head)).code == 1
    ):
        reverted |= as_committed(store, after.tree, after.head, paths)  # as after `git reset --hard HEAD~`
    lost = reverted - as_committed(store, before.tree, before.head, reverted)
    gone = store.entries(before.tree, lost - store.entries(after.tree, lost).keys())
    if gone:  # a file that was only moved is not lost
        arrived = set(store.entries(after.tree, snapshots.changed(store, before, after)).values())
        lost -= {path for path, entry in gone.items() if entry in arrived}
    if after.head != before.head:
        lost -= as_committed(store, before.tree, after.head, lost)
    return sorted(lost)


def _replaced(store: Store, state: State, before: str, after: str, paths: set[str]) -> list[str]:
    """Of these changed paths, the ones that lost a line which is neither in the last commit nor a task's."""
    assert state.snapshot

    def lines(entries: Mapping[str, Entry]) -> dict[str, set[bytes]]:
        return {path: set(map(bytes.strip, text.splitlines())) for path, text in store.contents(entries).items()}

    head = state.snapshot.head
    gone = lines(store.entries(before, paths - as_committed(store, before, head, paths)))
    if not gone:
        return []
    kept = {line for rows in lines(store.entries(after, paths)).values() for line in rows}  # wherever they went
    for path, rows in lines(committed.checked_out(store, committed.entries(store, head, gone))).items():
        gone[path] -= rows
    for write in (write for task in state.tasks.values() for write in task.writes if gone.keys() & write.files):
        old = set().union(
            *lines(store.entries(write.before, write.files)).values()
        )  # a line that it moved is not its own
        for path, rows in lines(store.entries(write.after, gone.keys() & write.files)).items():
            gone[path] -= rows - old
    return sorted(path for path, rows in gone.items() if rows - kept - {b""})


def uncovered(store: Store, before: Snapshot, changed: tuple[str, ...]) -> set[str]:
    """Files that look new only because git ignored them until now, such as `.env`. They may be older than the task."""
    if not (added := set(changed) - store.entries(before.tree, changed).keys()):
        return set()
    place = store.layout.prefix
    folders = {
        *("../" * n for n in range(place.count("/") + 1)),
        *(str(f) for path in added for f in PurePosixPath(path).parents),
    }
    rules = store.read(before.tree, {str(PurePosixPath(folder, ".gitignore")) for folder in folders})
    with store.scratch() as top:
        (project := top / place).mkdir(parents=True, exist_ok=True)
        for path, content in rules.items():
            files.write(project / path, content)
        for level in range(0 if store.place else place.count("/")):  # the rules above are in no snapshot
            if (above := store.project.parents[level] / ".gitignore").is_file():
                files.write(project.parents[level] / ".gitignore", above.read_bytes())
        return ignored(project, added, {"GIT_DIR": str(store.path), "GIT_WORK_TREE": str(top)})


def commits_between(store: Store, before: Snapshot, after: Snapshot) -> Texts:
    if before.head == after.head:
        return ()
    span = f"{before.head}..{after.head}" if before.head else str(after.head)
    done = attempt(store.project, "log", "--max-count=20", "--no-show-signature", "--format=%h %s", span, "--")
    return tuple(redact(done.stdout.decode(errors="replace")).splitlines())
