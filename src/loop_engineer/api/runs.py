"""Begin or resume a run, for every front end. Whatever can be refused is refused before anything is written."""

import os
import time
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from loop_engineer import config
from loop_engineer.base.errors import UserError
from loop_engineer.base.locks import is_held
from loop_engineer.core import background, loop, prepare
from loop_engineer.engine.events import RunConfigured
from loop_engineer.engine.settings import Settings
from loop_engineer.runner import models, preflight
from loop_engineer.runner.drive import drive
from loop_engineer.runner.options import WORKER, Flags, Options, cost, resolve, spent
from loop_engineer.store import folder_lock
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import Folder


class Ready(NamedTuple):
    """A run that can begin."""

    root: Path
    settings: Settings
    flags: Flags
    options: Options
    worktree: bool
    warnings: list[str]
    loop_id: str | None = None
    resumes: Folder | None = None


def new(request: prepare.Request, flags: Flags, cwd: Path) -> Ready:
    _refuse_nesting()
    prepared = prepare.prepare(request._replace(config=Path(flags.config) if flags.config else None), cwd)
    options = resolve(flags, prepared.loaded.config)
    models.require(options.models)
    settings = replace(prepared.settings, reviewers=len(options.models.reviewers) or 1)
    if not (worktree := preflight.uses_worktree(prepared.root, options)):
        _refuse_shared_tree(prepared.root, None)
    else:
        preflight.refuse_checks_of_the_checkout(prepared.root, settings.checks)
    return Ready(prepared.root, settings, flags, options, worktree, prepared.warnings, request.loop_id)


def again(folder: Folder, flags: Flags, max_turns: int | None = None) -> Ready:
    _refuse_nesting()
    state = Journal(folder).state
    if is_held(folder.runtime("runner")):
        raise UserError(f"Another `run` is driving {folder.id}. `loop-engineer status --watch` shows it.")
    total = loop.resumable(state, max_turns)
    flags = flags.over(state)
    loaded = config.load(folder.root, Path(flags.config) if flags.config else None)
    options = resolve(flags, loaded.config)
    if limit := spent(options, cost(state), state.run_seconds):
        raise UserError(limit)
    if options.models.reviewers and len(options.models.reviewers) != state.settings.reviewers:
        raise UserError(
            f"{folder.id} began with {state.settings.reviewers} reviewer(s). Name as many, or start a new loop."
        )
    if state.worktree and flags.in_place:
        raise UserError(f"{folder.id} has a worktree, so it cannot go on --in-place. Start a new loop for that.")
    if state.worktree and not Path(state.worktree.project).is_dir():
        raise UserError(
            f"The worktree of {folder.id} is gone. `loop-engineer apply {folder.id}` still has its changes."
        )
    models.require(options.models)
    if not (worktree := preflight.uses_worktree(folder.root, options, state)):
        _refuse_shared_tree(folder.root, folder.id)
    else:
        preflight.refuse_checks_of_the_checkout(folder.root, state.checks)
    settings = replace(state.settings, max_turns=total, checks=state.checks)
    return Ready(folder.root, settings, flags, options, worktree, loaded.warnings, resumes=folder)


def begin(ready: Ready) -> Folder:
    """Leaves a live loop, for `drive` or `detach`."""
    folder = ready.resumes or loop.create(ready.root, ready.settings, ready.loop_id)
    if ready.resumes:
        loop.resume(folder, ready.settings.max_turns)
    loop.record(folder, RunConfigured(msgspec.to_builtins(ready.flags)))
    return folder


def detach(folder: Folder) -> Path:
    """Drive the loop in a process that outlives this one and its terminal. Returns its log."""
    log = folder.runtime("log")
    with log.open("ab") as output:
        child = background.start(__spec__.name, folder, output)
    while child.poll() is None and not folder.runtime("mark").exists():
        time.sleep(0.02)
    if child.poll() is not None and not Journal(folder).state.outcome:
        raise UserError(f"The run of {folder.id} did not start: {log.read_text('utf-8', errors='replace')[-500:]}")
    return log


def _refuse_nesting() -> None:
    if WORKER in os.environ:
        raise UserError("This is a step of a running loop, which cannot start a run of its own. Do the step itself.")


def _refuse_shared_tree(root: Path, id: str | None) -> None:
    if (tenant := folder_lock.tenant(root)) and tenant != id:
        raise UserError(f"The loop {tenant} is using this folder. Let it end, or run `loop-engineer cancel {tenant}`.")


def _detached(folder: Folder) -> int:
    flags = Flags().over(Journal(folder).state)
    options = resolve(flags, config.load(folder.root, Path(flags.config) if flags.config else None).config)
    return drive(folder, options, lambda text: print(time.strftime("%H:%M:%S"), text, flush=True))


if __name__ == "__main__":
    background.main(_detached)
