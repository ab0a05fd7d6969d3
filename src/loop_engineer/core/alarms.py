"""What a wave did that its owner must hear of: a changed branch, lost work, commits of its own."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from loop_engineer.base import files
from loop_engineer.base.redact import redact
from loop_engineer.engine import events as e
from loop_engineer.engine.ownership import listed
from loop_engineer.engine.results import Texts
from loop_engineer.engine.state import State
from loop_engineer.engine.types import Snapshot
from loop_engineer.git import lost_work, snapshots
from loop_engineer.git.snapshot_store import Store
from loop_engineer.store.paths import Folder


def raised(
    folder: Folder, state: State, store: Store, after: Snapshot, changed: Texts, owned: Mapping[str, Texts]
) -> Iterator[e.Event]:
    before, halts = state.snapshot, []
    assert before
    if before.branch and after.branch != before.branch:
        halts.append(f"The branch changed from {before.branch} to {after.branch or 'none'} during a step.")
    # The fault that a task was asked to fix may be an uncommitted edit, and what changed under a check its litter.
    doubtful = listed(state, str(store.project)) | state.check_outputs
    for tree, paths in _as_the_user_left_them(state, changed, owned).items():
        if not (lost := lost_work.vanished(store, replace(before, tree=tree), after, paths)):
            continue
        patch = folder.path / "steps" / f"uncommitted-{tree[:8]}-{after.tree[:8]}.patch"
        files.write(patch, store.diff(after.tree, tree, lost, apply_at=snapshots.prefix(store)))
        where = f"({', '.join(lost[:5])}). `git apply {folder.relative(patch)}` brings it back."
        if doubtful.issuperset(lost):
            yield e.Warned(f"A step undid an uncommitted change, perhaps on purpose {where}")
        else:
            halts.append(f"Uncommitted work vanished during a step {where}")
    if halts:
        yield e.Halted(" ".join(halts))
    elif after.head != before.head:
        made = (
            "; ".join(lost_work.commits_between(store, before, after))
            or f"HEAD moved from {before.head} to {after.head}"
        )
        yield e.Warned(f"Commits that the loop did not make were left as they are: {redact(made)}")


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
