"""A loop's own checkout, outside the project: make it, find it, remove it."""

import filecmp
import hashlib
import os
import shutil
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from loop_engineer.base import files
from loop_engineer.base.errors import UserError
from loop_engineer.engine.settings import Base
from loop_engineer.engine.types import Inherited, Worktree
from loop_engineer.git import clones, dependencies, merge, snapshots
from loop_engineer.git.command import attempt, git, ignored, repository, text
from loop_engineer.git.handover import Handover
from loop_engineer.git.snapshot_store import Store


def is_possible(root: Path) -> bool:
    """It takes a commit to branch from, in a repository that holds the project."""
    repo = repository(root)
    return bool(repo and repo.head and not (repo.prefix and ignored(repo.top, [repo.prefix.rstrip("/")])))


def make(root: Path, id: str, checkout: Store, earlier: Handover | None = None, base: Base | None = None) -> Worktree:
    """A checkout of HEAD on a new branch, with the user's uncommitted edits; or of an earlier result or a base."""
    repo = repository(root)
    assert repo and repo.head
    taken = text(
        git(root, "for-each-ref", "--format=%(refname)", "refs/heads/loop", "refs/heads/loop-engineer")
    ).split()
    # Git cannot have both a branch `loop` and branches under `loop/`.
    stem = "loop-engineer" if "refs/heads/loop" in taken else "loop"
    names = (f"{id}-{number}" if number > 1 else id for number in count(1))
    name = next(n for n in names if f"refs/heads/{stem}/{n}" not in taken and not (_shelf(root) / n).exists())
    top, branch = _shelf(root) / name, f"{stem}/{name}"
    head, branch = (earlier.head, earlier.branch or branch) if earlier else (repo.head, branch)
    clones.make(repo._replace(head=base.commits[0] if base else head), top, branch)
    (top / repo.prefix).mkdir(parents=True, exist_ok=True)
    if base:
        git(root, "update-ref", f"refs/heads/{branch}", base.commits[0])
        return Worktree(str(top), str(top / repo.prefix), branch, _merged(root, top, branch, base))
    ours = Store(top / repo.prefix, checkout.path, origin=root)
    wanted, present = snapshots.take(checkout), snapshots.take(ours)
    lender, copied = checkout, set(wanted.left_out)
    if earlier:
        ours.adopt(earlier.store, earlier.change.before, earlier.change.after)
        wanted = replace(wanted, tree=earlier.change.after)
        if earlier.store.project.is_dir():
            lender, copied = earlier.store, copied.union(earlier.change.named)
    differing = snapshots.changed(ours, present, wanted)
    merge.put(ours, dict.fromkeys(differing) | ours.entries(wanted.tree, differing))
    for source, target in ((lender.file(path), ours.file(path)) for path in copied):
        if os.access(source, os.R_OK) and not (target.is_file() and filecmp.cmp(source, target)):
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(source, target)
    if not clones.commit_of(root, f"refs/heads/{branch}"):
        git(root, "update-ref", f"refs/heads/{branch}", head)
    made = Worktree(str(top), str(top / repo.prefix), branch, head)
    if not earlier:
        return made
    inherited = Inherited(earlier.change.before, tuple(earlier.change.named), earlier.since)
    return replace(made, base=earlier.worktree.base, inherited=inherited)


def _merged(root: Path, top: Path, branch: str, base: Base) -> str:
    for commit in base.commits[1:]:
        if (
            done := attempt(
                top,
                "-c",
                f"core.hooksPath={os.devnull}",
                "merge",
                "--ff",
                "--no-edit",
                "-m",
                "Merge the work that this needs",
                commit,
            )
        ).code:
            shutil.rmtree(top)
            attempt(root, "branch", "-D", branch)
            raise UserError(f"The branches that it needs cannot be merged: {text(done.stdout + done.stderr)[-300:]}")
    clones.publish(top, root, branch)
    return text(git(top, "rev-parse", "HEAD"))


def environment(worktree: Worktree | None, env: Mapping[str, str]) -> Mapping[str, str]:
    """Programs in a worktree find its code, and do not take the user's own environment for theirs to install into."""
    if not worktree:
        return env
    found = {name: value for name, value in env.items() if name != "VIRTUAL_ENV"}
    return dependencies.searching(found, worktree.search_paths)


def ours(root: Path, recorded: Iterable[Path]) -> list[Path]:
    """Of the `recorded` ones, also those that were made before the project was moved."""
    shelf = _shelf(root)
    moved = (
        path for path in recorded if path.resolve().parent.parent == shelf.parent and not _serves_another(path, root)
    )
    return sorted(path for path in {*shelf.glob("*"), *moved} if (path / ".git").exists())


def _serves_another(top: Path, root: Path) -> bool:
    """A copy of a project names the worktrees of the original."""
    lender, repo = clones.lender(top), repository(root)
    return bool(lender and lender.exists() and not (repo and lender.is_relative_to(repo.common_dir)))


def remove(root: Path, top: Path, worktree: Worktree | None) -> str | None:
    """Returns the branch, if it stays because it has commits of its own."""
    if (top / ".git").is_file():
        attempt(root, "worktree", "repair", str(top))
        attempt(root, "worktree", "remove", "--force", "--force", str(top))
    if top.exists():
        files.remove_tree(top)
    if not worktree:
        return None
    if clones.commit_of(root, f"refs/heads/{worktree.branch}") != worktree.base:
        return worktree.branch
    return worktree.branch if attempt(root, "branch", "-D", worktree.branch).code else None


def _shelf(root: Path) -> Path:
    """Where this project's worktrees lie."""
    import platformdirs

    digest = hashlib.sha256(os.fsencode(root)).hexdigest()[:8]
    return (
        platformdirs.user_data_path("loop-engineer", appauthor=False).resolve() / "worktrees" / f"{root.name}-{digest}"
    )
