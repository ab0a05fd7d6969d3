"""Find the project, and the loop that is meant."""

import os
from pathlib import Path

from loop_engineer.base.errors import UserError
from loop_engineer.store import batches, project
from loop_engineer.store.batches import Batch
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import STACK, WORKERS_PROJECT, Folder
from loop_engineer.store.project import nearest
from loop_engineer.views import status

__all__ = ["nearest"]


def root_for(cwd: Path) -> Path:
    """Where a new loop would be made."""
    from loop_engineer.git.command import repository

    return project.for_init(cwd, repo.top if (repo := repository(cwd)) else None)


def root_to_serve(cwd: Path) -> Path:
    """A server starts runs, so it never takes a `loop-stack/` from above the repository."""
    from loop_engineer.git.command import repository

    near, repo = nearest(cwd), repository(cwd)
    return near if near and (not repo or near.is_relative_to(repo.top)) else root_for(cwd)


def named(root: Path, name: str) -> Folder:
    if not (root / STACK).is_dir():
        raise UserError(f"{root} has no loop yet. Start one.")
    return project.named(root, name)


def project_root() -> Path:
    # A step in a worktree has no loop-stack/ above it.
    if root := nearest(Path.cwd()) or (WORKERS_PROJECT in os.environ and Path(os.environ[WORKERS_PROJECT])):
        return root
    raise UserError("There is no loop-stack/ here or in a folder above. Start a loop with `loop-engineer init`.")


def chosen(name: str | None) -> Folder:
    """The loop that was named; else the only live one; else, if none is live, the latest."""
    root = project_root()
    if name is not None:
        if batch(name, root) and not Folder(root, name).journal.exists():
            raise UserError(f"{name} is a batch. Name one of its loops, which `loop-engineer status {name}` lists.")
        return project.named(root, name)
    folders, problems = status.listed(root)
    live = [folder for folder, found in folders.items() if not found.outcome]
    if problems and not live:
        raise problems[0]
    if len(live) > 1:
        raise UserError(f"Several loops are live. Name one: {', '.join(folder.id for folder in live)}.")
    if not folders:
        raise UserError(f"{root} has no loop yet. Start one with `loop-engineer init`.")
    return live[0] if live else max(folders, key=lambda folder: folder.journal.stat().st_mtime_ns)


def batch_of(folder: Folder) -> Batch | None:
    return batches.holding(folder, Journal(folder).state.settings)


def named_batch(root: Path, name: str) -> Batch:
    if not (found := batch(name, root)):
        raise UserError(f"There is no batch {name!r} in {root / STACK}.")
    return found


def batch(name: str | None, root: Path | None = None) -> Batch | None:
    """The one that was named; with no name, the one that is under way."""
    if not (root := root or nearest(Path.cwd())):
        return None
    if name is not None:
        return found if (found := Batch(root, name)).exists else None
    return next((one for one in batches.of(root) if one.runtime("mark").exists()), None)
