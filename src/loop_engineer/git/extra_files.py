"""A worktree's changed files that no snapshot holds. They travel whole, and their times say who changed them."""

import filecmp
import os
import shutil
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from loop_engineer.engine.types import Snapshot, Worktree
from loop_engineer.git.command import attempt, split
from loop_engineer.git.snapshot_store import Store


class Extra(NamedTuple):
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


def find(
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
