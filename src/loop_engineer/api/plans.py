"""Show a loop's plan, and take the user's edit of it."""

import os
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from loop_engineer.api.loops import refuse_in_worker
from loop_engineer.base import files
from loop_engineer.base.errors import UserError
from loop_engineer.core import plan_file, user_edits
from loop_engineer.core.loop import after_change, changing
from loop_engineer.engine import plan
from loop_engineer.engine.results import Unusable
from loop_engineer.engine.state import State
from loop_engineer.git.snapshot_store import store_of
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import Folder
from loop_engineer.views.status import Status, status


class Editable(Struct, forbid_unknown_fields=True):
    text: str
    known: int | None = None  # as `replace` takes it


def text(folder: Folder) -> str:
    return plan_file.text(Journal(folder).state)


def editable(folder: Folder) -> Editable:
    state = Journal(folder).state
    return Editable(plan_file.text(state), _version(state))


def _version(state: State) -> int:
    return len(state.tasks) + sum(one.kind == "edit" for one in state.remarks)


def replace(folder: Folder, typed: str, name: str = "the plan", known: int | None = None) -> Status | None:
    """None if it changes nothing. `known` is the plan's version when the user began to edit."""
    refuse_in_worker("change the plan")
    if len(typed.encode(errors="replace")) > plan_file.MAX_PLAN_FILE:
        raise UserError(f"{name} is over the limit of 200 KB. Move long material to a file that it names.")
    with changing(folder) as journal:
        state = journal.state
        try:
            if known not in (None, _version(state)):
                raise Unusable(f"it was changed while you edited. `loop-engineer plan {folder.id}` shows it")
            root = state.worktree.project if state.worktree else str(folder.root)
            edit = plan.edited(state, plan_file.read(typed, name, state), root)
        except Unusable as problem:
            raise UserError(f"The plan stays as it was: {problem}.") from problem
        if not edit:
            return None
        reopens = () if state.plan_question else user_edits.reopened(store_of(folder, state), state)
        journal.record(*reopens, edit)
    after_change(folder, state)
    return status(folder, state)


def from_file(folder: Folder, path: Path, known: int | None = None) -> Status | None:
    return replace(folder, files.read_text(path, plan_file.MAX_PLAN_FILE, str(path)), str(path), known)


def edit(folder: Folder, editor: Callable[[Path], None]) -> Status | None:
    refuse_in_worker("change the plan")
    state = Journal(folder).state
    files.write(draft := folder.runtime(f"plan-{os.urandom(3).hex()}.yml"), shown := plan_file.text(state))
    try:
        editor(draft)
        changed = None if draft.read_bytes() == shown.encode() else from_file(folder, draft, _version(state))
    except UserError as error:
        again = f"loop-engineer plan {folder.id} --file {os.path.relpath(draft)}"
        raise UserError(f"{error} Your edit is kept. Mend it, and run: {again}") from error
    draft.unlink()
    return changed
