"""Unattended runs: begin, resume, apply, clean. Whatever can be refused is refused before anything is written."""

import re
import threading
import time
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from loop_engineer import config
from loop_engineer.api import loops
from loop_engineer.api.projects import chosen as chosen_loop
from loop_engineer.api.projects import root_for
from loop_engineer.base.errors import UserError, about
from loop_engineer.base.files import is_held
from loop_engineer.core import background, follow, loop, pull_requests
from loop_engineer.core.apply import apply, clean, undo
from loop_engineer.core.prepare import prepare
from loop_engineer.engine import limits
from loop_engineer.engine.events import RunConfigured, Warned
from loop_engineer.engine.settings import Base, Check
from loop_engineer.engine.state import State
from loop_engineer.git import clones
from loop_engineer.git.command import attempt, text
from loop_engineer.request import Request, options
from loop_engineer.runner import models, preflight
from loop_engineer.runner.drive import drive
from loop_engineer.runner.options import (
    Options,
    Ready,
    RunPlan,
    billing_warnings,
    limits_of,
    plan_text,
    resolve,
    run_plan,
)
from loop_engineer.store import project
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import Folder

__all__ = ["Options", "Ready", "apply", "clean", "drive", "plan_text", "run_plan", "undo"]

LAUNCHING = threading.Lock()  # a server's second request sees the first one's runner


class Started(Struct):
    loop: str | None  # None for a dry run
    plan: RunPlan | None
    headless: bool = True  # if not, it waits for its host
    batch: str | None = None  # in place of a loop


def start(root: Path, request: Request) -> Started:
    """In the background, for a server."""
    with LAUNCHING:
        return _launch(new(request, root))


def resume(folder: Folder, request: Request) -> Started:
    """In the background, if that is how it ran."""
    with LAUNCHING:
        if Journal(folder).state.run_options is not None or request.dry_run:
            return _launch(again(folder, request, folder.root))
        return Started(loops.resume(folder, request).loop, None, headless=False)


def new(request: Request, cwd: Path) -> Ready:
    loops.refuse_in_worker("start a run of its own")
    request = _absolute(request, cwd)
    if request.follow is not None:  # with the same providers and limits
        with about("follow"):
            request = request.over(follow.ended_loop(root_for(cwd), request.follow).run_options)
    if request.each or request.pr:
        if request.git is False:
            raise UserError(f"{'--each' if request.each else '--pr'} needs commits, so --git no cannot go with it.")
        request = replace(request, git=True)
    if request.jobs and not request.each:
        raise UserError("--jobs says how many loops of --each run at a time. Add --each, or leave it out.", "jobs")
    prepared = prepare(request, cwd)
    loaded, root, backlog = prepared.loaded, prepared.root, prepared.settings.backlog
    team = models.assemble(loaded.config, root, request)
    chosen = resolve(request, root, loaded, team, len(backlog.items) if backlog else 0)
    worktree = preflight.uses_worktree(prepared.root, chosen)
    base = _base(root, request, worktree) if request.each or request.base is not None else None
    settings = replace(prepared.settings, reviewers=len(chosen.models.reviewers) or 1, base=base)
    follow.check(prepared.root, settings.follows, worktree=worktree)
    return _checked(Ready(prepared.root, settings, request, chosen, worktree, prepared.warnings))


def again(named: Folder | str, request: Request, cwd: Path) -> Ready:
    loops.refuse_in_worker("start a run of its own")
    if request.given.keys() - {name for name, _, _ in options("resume")}:
        raise UserError("A loop's goal, mode and depth are fixed when it begins, so they cannot go with --resume.")
    state = Journal(folder := chosen_loop(named) if isinstance(named, str) else named).state
    if is_held(folder.runtime("runner")):
        raise UserError(f"Another `run` is driving {folder.id}. `loop-engineer status --watch` shows it.")
    max_turns = request.max_turns or state.max_turns
    request = _absolute(request, cwd).over(state.run_options)
    if refusal := limits.refuses_resume(state, max_turns, _limits(folder, state, request)):
        raise UserError(refusal)
    amended = loops.amendment(folder, request, cwd)
    chosen, warnings = _options(folder, state, request)
    if chosen.models.reviewers and len(chosen.models.reviewers) != (count := state.settings.reviewers):
        raise UserError(f"{folder.id} began with {count} reviewer(s). Name as many, or start a new loop.")
    if state.worktree and request.in_place:
        raise UserError(f"{folder.id} has a worktree, so it cannot go on --in-place. Start a new loop for that.")
    if state.worktree and not Path(state.worktree.project).is_dir():
        raise UserError(
            f"The worktree of {folder.id} is gone. `loop-engineer apply {folder.id}` still has its changes, "
            "and with --verified only the verified ones."
        )
    settings = replace(state.settings, max_turns=max_turns, checks=amended.checks or state.checks)
    worktree = preflight.uses_worktree(folder.root, chosen, state)
    return _checked(Ready(folder.root, settings, request, chosen, worktree, warnings, folder, cwd))


def begin(ready: Ready) -> Folder:
    """Leaves a live loop, for `drive` or `detach`."""
    folder = ready.resumes or loop.create(ready.root, ready.settings, ready.request.loop_id)
    if ready.resumes:
        loops.resume(folder, ready.request, ready.cwd)
    warnings = (Warned(words, "provider") for words in billing_warnings(ready.options.models))
    loop.record(folder, configured(ready), *warnings)
    return folder


def configured(ready: Ready) -> RunConfigured:
    chosen = ready.options
    stored = {**ready.request.stored, "picked": chosen.models.picked}
    if ready.request.each:  # the supervisor has settled the one, and sees to the other
        stored |= {"sandbox": bool(chosen.sandbox), "pr": False}
    return RunConfigured(stored, chosen.writable if chosen.sandbox == "ours" else None)


def detach(folder: Folder) -> Path:
    """Drive the loop in a process that outlives this one and its terminal. Returns its log."""
    background.detach(__spec__.name, folder)
    return folder.runtime("log")


def _launch(ready: Ready) -> Started:
    plan = run_plan(ready)
    if ready.request.dry_run:
        return Started(None, plan)
    if ready.request.each:
        from loop_engineer.api import batches

        batches.detach(batch := batches.begin(ready))
        return Started(None, plan, batch=batch.id)
    detach(folder := begin(ready))
    return Started(folder.id, plan)


@about("base")
def _base(root: Path, request: Request, worktree: bool) -> Base:
    if not worktree or request.follow is not None:
        flag = "--each" if request.each else "--base"
        raise UserError(
            f"{flag} needs a git repository with a commit, and cannot go with --in-place or --follow.", flag[2:]
        )
    name = "HEAD" if request.base is None else request.base
    if name.startswith("-") or not (commit := clones.commit_of(root, f"{name}^{{commit}}")):
        raise UserError(f"--base {name!r} is not a branch, tag or commit of this repository.")
    ref = text(attempt(root, "rev-parse", "--symbolic-full-name", name).stdout)
    return Base((commit,), found[1] if (found := re.fullmatch(r"refs/(?:heads|remotes/[^/]+)/(.+)", ref)) else None)


def _absolute(request: Request, cwd: Path) -> Request:
    return replace(request, config=str((cwd / request.config).resolve())) if request.config else request


def budgets(folder: Folder) -> list[limits.Budget]:
    """As a resume with no new limit would find them."""
    state = Journal(folder).state
    stored = None if state.run_options is None else _limits(folder, state, Request().over(state.run_options))
    return limits.budgets(state, state.max_turns, stored)


def _config(folder: Folder, request: Request) -> config.Loaded:
    return config.load(folder.root, Path(request.config) if request.config else None)


def _limits(folder: Folder, state: State, request: Request) -> limits.Limits:
    return limits_of(request, _config(folder, request), len(state.settings.items))


def _options(folder: Folder, state: State, request: Request) -> tuple[Options, list[str]]:
    loaded = _config(folder, request)
    called = next((progress.provider for progress in state.steps.values() if progress.provider), None)
    picked = (state.run_options or {}).get("picked", called)  # format 1 stored none
    chosen = models.assemble(loaded.config, folder.root, request, str(picked) if picked else None)
    return resolve(request, folder.root, loaded, chosen, len(state.settings.items)), loaded.warnings


def _checked(ready: Ready) -> Ready:
    models.require(ready.options.models)
    if ready.request.pr and not ready.settings.git:
        raise UserError("This loop makes no commits, so it can have no pull request.")
    if (ready.request.pr or ready.request.each) and attempt(ready.root, "var", "GIT_COMMITTER_IDENT").code:
        fix = "Run `git config user.name NAME` and `git config user.email ADDRESS`."
        raise UserError(f"Git does not know who you are, so the work could not be committed. {fix}")
    if ready.request.pr:
        with about("pr"):
            pull_requests.forge_for(ready.root, ready.settings.backlog)
    if ready.worktree:
        preflight.refuse_checks_of_the_checkout(
            ready.root, (*ready.settings.checks, *([Check(goal.command)] if (goal := ready.settings.measure) else ()))
        )
    elif (holder := project.holder(ready.root)) and holder != (ready.resumes and ready.resumes.id):
        raise UserError(f"The loop {holder} is using this folder. Let it end, or run `loop-engineer cancel {holder}`.")
    return ready


def log(words: str) -> None:
    print(time.strftime("%H:%M:%S"), words, flush=True)


def _detached(folder: Folder) -> int:
    state = Journal(folder).state
    chosen, _ = _options(folder, state, Request().over(state.run_options))
    return drive(folder, chosen, log)


if __name__ == "__main__":
    background.main(_detached)
