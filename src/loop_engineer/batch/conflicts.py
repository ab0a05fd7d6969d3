"""Which of a batch's branches could not both be merged."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations

from loop_engineer.base.errors import UserError
from loop_engineer.engine.types import Write
from loop_engineer.git import clones, merge
from loop_engineer.git.command import attempt, text
from loop_engineer.git.snapshot_store import Store, checkout_of
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import Folder


def among(folders: Sequence[Folder]) -> list[tuple[str, str]]:
    branches = list(_branches(folders))
    found = []
    for (store, first, paths), (_, second, others) in combinations(branches, 2):
        if shared := paths & others:
            tips = [f"refs/heads/{name}" for name in (first, second)]
            ours, theirs = (clones.commit_of(store.project, tip) or "" for tip in tips)
            base = text(attempt(store.project, "merge-base", ours, theirs).stdout)
            if base and merge.three_way(store, ours, [Write(base, theirs, tuple(shared))])[1]:
                found.append((first, second))
    return found


def _branches(folders: Sequence[Folder]) -> Iterator[tuple[Store, str, set[str]]]:
    """Each with the files that it changed. A loop's store borrows the user's objects, so it can read any commit."""
    for folder in folders:
        with suppress(UserError):
            own, store = Journal(folder).state.worktree, checkout_of(folder)
            if own and (tip := clones.commit_of(folder.root, f"refs/heads/{own.branch}")):
                yield store, own.branch, set(store.changed(own.base, tip))
