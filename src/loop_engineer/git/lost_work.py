"""Spot what a step did to things that were not its own: the user's uncommitted work, ignored files."""

from collections.abc import Collection, Iterable
from pathlib import PurePosixPath

from loop_engineer.base import files
from loop_engineer.engine.types import Snapshot
from loop_engineer.git import snapshots
from loop_engineer.git.command import attempt, ignored
from loop_engineer.git.snapshot_store import Store


def as_committed(store: Store, tree: str, head: str | None, paths: Iterable[str]) -> set[str]:
    """Those of the paths that the tree has as the commit `head` has them, or lacks as it does."""
    paths = set(paths)
    place = snapshots.prefix(store)
    committed = store.entries(head, [place + path for path in paths]) if head else {}
    committed = {path.removeprefix(place): entry for path, entry in committed.items()}
    held = store.entries(tree, paths)
    same = {path for path in paths if held.get(path) == committed.get(path)}
    rest = (held.keys() & committed.keys()) - same
    ours, theirs = (store.contents({path: side[path] for path in rest}) for side in (held, committed))
    # Snapshots keep line ends as they are; the user's git may convert them.
    return same | {path for path in rest if ours[path].replace(b"\r\n", b"\n") == theirs[path].replace(b"\r\n", b"\n")}


def vanished(store: Store, before: Snapshot, after: Snapshot, paths: Collection[str]) -> list[str]:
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


def uncovered(store: Store, before: Snapshot, changed: tuple[str, ...]) -> set[str]:
    """Files that look new only because git ignored them until now, such as `.env`. They may be older than the task."""
    if not (added := set(changed) - store.entries(before.tree, changed).keys()):
        return set()
    place = snapshots.prefix(store)
    rules = store.read(
        before.tree, {str(above / ".gitignore") for path in added for above in PurePosixPath(path).parents}
    )
    with store.scratch() as top:
        (project := top / place).mkdir(parents=True, exist_ok=True)
        for path, content in rules.items():
            files.write(project / path, content)
        for level in range(place.count("/")):  # the rules above a project in a subfolder are in no snapshot
            if (above := store.project.parents[level] / ".gitignore").is_file():
                files.write(project.parents[level] / ".gitignore", above.read_bytes())
        return ignored(project, added, {"GIT_DIR": str(store.path), "GIT_WORK_TREE": str(top)})


def commits_between(store: Store, before: Snapshot, after: Snapshot) -> list[str]:
    span = f"{before.head}..{after.head}" if before.head else str(after.head)
    done = attempt(store.project, "log", "--max-count=20", "--no-show-signature", "--format=%h %s", span, "--")
    return done.stdout.decode(errors="replace").splitlines()
