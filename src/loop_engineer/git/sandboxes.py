"""Where the agents and checks of a sandboxed loop may write."""

from pathlib import Path

from loop_engineer.base.sandbox import Sandbox
from loop_engineer.engine.state import State
from loop_engineer.git.command import repository
from loop_engineer.store.paths import STACK, Folder


def sandbox_of(folder: Folder, state: State, *, writes: bool = True) -> Sandbox | None:
    """No `.git` is writable, since we run git there, outside the sandbox, and its settings can name commands."""
    if state.sandbox is None:
        return None
    repo = repository(folder.root)
    checkout = repo.top if repo and repo.top != Path.home() else folder.root
    work = Path(state.worktree.top) if state.worktree else checkout
    protected = [checkout, work, work.parent if state.worktree else work, work / ".git", folder.root / STACK]
    protected += [repo.common_dir] if repo else []
    if (scratch := folder.runtime("scratch")).exists():
        protected.append(Path(scratch.read_text("utf-8")))
    sandbox = Sandbox(tuple(map(Path, state.sandbox)), tuple(protected))
    return sandbox.allowing(work) if writes else sandbox
