"""A loop's own git worktree, outside the project: make it, find it, remove it."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path

from loop_engineer.engine.types import Worktree
from loop_engineer.git import merge, snapshots
from loop_engineer.git.command import attempt, git, ignored, repository, text
from loop_engineer.git.snapshot_store import Store


def is_possible(root: Path) -> bool:
    """It takes a commit to branch from, in a repository that holds the project."""
    repo = repository(root)
    return bool(repo and repo.head and not (repo.prefix and ignored(repo.top, [repo.prefix.rstrip("/")])))


def make(root: Path, id: str, scratch: Path) -> Worktree:
    """A checkout of HEAD on a new branch, with the user's uncommitted edits on top."""
    repo = repository(root)
    assert repo and repo.head
    taken = text(git(root, "for-each-ref", "--format=%(refname)", "refs/heads/loop")).split()
    # Git cannot have both a branch `loop` and branches under `loop/`.
    stem = "loop-engineer" if "refs/heads/loop" in taken else "loop"
    names = (f"{id}-{number}" if number > 1 else id for number in count(1))
    name = next(n for n in names if f"refs/heads/{stem}/{n}" not in taken and not (_shelf(root) / n).exists())
    top = _shelf(root) / name
    git(root, "worktree", "add", "--quiet", "-b", f"{stem}/{name}", str(top), repo.head)
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        theirs = Store(repo.top, Path(folder) / "git")
        ours = theirs._replace(project=top, index_name="worktree-index")
        wanted, present = snapshots.take(theirs), snapshots.take(ours)
        differing = snapshots.changed(ours, present, wanted)
        merge.put(ours, dict.fromkeys(differing) | ours.entries(wanted.tree, differing))
    (top / repo.prefix).mkdir(parents=True, exist_ok=True)
    return Worktree(str(top), str(top / repo.prefix), f"{stem}/{name}", repo.head)


def environment(worktree: Worktree | None, env: Mapping[str, str]) -> Mapping[str, str]:
    """Programs in a worktree find its code, and do not take the user's own environment for theirs to install into."""
    if not worktree:
        return env
    found = {name: value for name, value in env.items() if name != "VIRTUAL_ENV"}
    for name, folders in worktree.search_paths.items():
        found[name] = os.pathsep.join(filter(None, (*folders, env.get(name))))
    return found


def ours(root: Path, recorded: Iterable[Path]) -> list[Path]:
    """Of the `recorded` ones, also those that lost their repository when the project was moved."""
    shelf = _shelf(root)
    moved = (
        path
        for path in recorded
        if path.resolve().parent.parent == shelf.parent and path.is_dir() and not repository(path)
    )
    return sorted(path for path in {*shelf.glob("*"), *moved} if (path / ".git").is_file())


def remove(root: Path, top: Path, worktree: Worktree | None) -> str | None:
    """Returns the branch, if it stays because it has commits of its own."""
    attempt(root, "worktree", "repair", str(top))
    if attempt(root, "worktree", "remove", "--force", "--force", str(top)).code:
        shutil.rmtree(top)  # the repository has forgotten it
    if not worktree:
        return None
    if text(attempt(root, "rev-parse", "--verify", "--quiet", f"refs/heads/{worktree.branch}").stdout) != worktree.base:
        return worktree.branch
    return worktree.branch if attempt(root, "branch", "-D", worktree.branch).code else None


def _shelf(root: Path) -> Path:
    """Where this project's worktrees lie."""
    import platformdirs

    digest = hashlib.sha256(os.fsencode(root)).hexdigest()[:8]
    return (
        platformdirs.user_data_path("loop-engineer", appauthor=False).resolve() / "worktrees" / f"{root.name}-{digest}"
    )
