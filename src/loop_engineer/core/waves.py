"""The edges of a wave: hand out its briefs, and account for what changed while it was open."""

from loop_engineer.base import files
from loop_engineer.base.redact import redact
from loop_engineer.core import alarms
from loop_engineer.engine import events as e
from loop_engineer.engine.ownership import owners
from loop_engineer.engine.stages import REVIEWS
from loop_engineer.engine.state import State
from loop_engineer.engine.types import Step
from loop_engineer.git import lost_work, snapshots
from loop_engineer.git.snapshot_store import Store, store_of
from loop_engineer.prompts import briefs
from loop_engineer.store.paths import Folder

MAX_DIFF = files.MB


def write_brief(folder: Folder, state: State, step: Step, audience: briefs.Audience) -> None:
    diff = None
    if step.stage in REVIEWS:
        diff = changes(store_of(folder, state), state, step.task)[:MAX_DIFF].decode(errors="replace")
    offered = None
    if step.stage == "scout":
        from loop_engineer.hosts import inventory

        offered = inventory.text(folder.root)
    briefs.write(folder, state, step, audience, briefs.Material(diff and redact(diff), offered))


def changes(store: Store, state: State, task: str | None = None, *, binary: bool = False) -> bytes:
    """A task's diff as its reviewers need it, with any change made beside it; or all that the loop's tasks changed."""
    bases: dict[str, str] = {}
    if task:
        bases = state.tasks[task].touched
    elif state.first:
        bases = dict.fromkeys(state.files | (state.unowned if state.worktree else set()), state.first.tree)
    groups = ((base, sorted(path for path in bases if bases[path] == base)) for base in dict.fromkeys(bases.values()))
    return b"".join(store.diff(base, state.tree, paths, apply_at="" if binary else None) for base, paths in groups)


def close(folder: Folder, state: State) -> list[e.Event]:
    store, before = store_of(folder, state), state.snapshot
    assert before
    after = snapshots.take(store)
    changed = snapshots.changed(store, before, after)
    uncovered = lost_work.uncovered(store, before, changed)
    owned = owners(state, (path for path in changed if path not in uncovered), str(store.project))
    return [*alarms.raised(folder, state, store, after, changed, owned), e.WaveClosed(after, changed, owned)]
