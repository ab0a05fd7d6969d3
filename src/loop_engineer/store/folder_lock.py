"""One loop drives a working tree at a time."""

from pathlib import Path

from loop_engineer.base import files
from loop_engineer.base.errors import UserError
from loop_engineer.base.locks import locked
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import Folder, runtime


def claim(folder: Folder) -> str | None:
    """Take the project's working tree, or name the live loop that has it."""
    record = runtime(folder.root) / ".tenant"
    if record.exists() and record.read_text("utf-8") == folder.id:
        return None
    with locked(runtime(folder.root) / ".shared.lock"):
        if (other := tenant(folder.root)) and other != folder.id:
            return other
        files.write(record, folder.id)
    return None


def tenant(root: Path) -> str | None:
    record = runtime(root) / ".tenant"
    id = record.read_text("utf-8") if record.exists() else None
    return id if id and _is_live(Folder(root, id)) else None


def _is_live(folder: Folder) -> bool:
    try:
        state = Journal(folder).state
    except UserError:  # deleted or unreadable: it drives nothing
        return False
    return not state.outcome and not state.worktree
