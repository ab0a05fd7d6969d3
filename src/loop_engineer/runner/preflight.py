"""Before the first model call: make the worktree, supply it, and see that the checks can work there."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from loop_engineer.base import files
from loop_engineer.base.errors import UserError
from loop_engineer.base.templates import line
from loop_engineer.checks.execute import Stopped, run_check
from loop_engineer.core import loop
from loop_engineer.engine import events as e
from loop_engineer.engine.settings import Check
from loop_engineer.engine.state import State
from loop_engineer.engine.types import CheckRun, Worktree
from loop_engineer.git import handover, worktree_setup, worktrees
from loop_engineer.git.sandboxes import sandbox_of
from loop_engineer.git.snapshot_store import checkout_of
from loop_engineer.runner.options import Options
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import Folder

Env = Mapping[str, str]
Say = Callable[[str], None]
_MISSING = re.compile(r"no such|not ?found|ENOENT|cannot (find|open)|no module|missing|not exist", re.IGNORECASE)
_FIXES = "List it in .worktreeinclude or set commands.install in loop-engineer.yml, then resume; or use --in-place."


def uses_worktree(root: Path, options: Options, state: State | None = None) -> bool:
    """A loop that has begun in the project stays there."""
    if state and (state.worktree or state.first):
        return bool(state.worktree)
    return not options.in_place and worktrees.is_possible(root)


def refuse_checks_of_the_checkout(root: Path, checks: Sequence[Check]) -> None:
    """By an absolute path, a check would test the user's files and not the worktree's. Its tools may lie there."""
    own = re.compile(r"(?<![\w.-])" + re.escape(root.as_posix()) + r"(?![\w.-]|/(\.?venv|node_modules)/)")
    if check := next((check for check in checks if own.search(check.command.replace("\\", "/"))), None):
        raise UserError(
            f"The check `{check.label}` names your checkout, so it would not test the worktree. "
            "Write its paths relative to the project, or use --in-place.",
            "checks",
        )


def prepare(folder: Folder, options: Options, env: Env, say: Say, stopped: Callable[[], bool]) -> str | None:
    """Returns why the loop cannot go on, if it cannot."""
    state = Journal(folder).state
    if state.steps or state.outcome:
        return None
    try:
        if uses_worktree(folder.root, options, state):
            _supply(folder, state, options, env, say, stopped)
        if state.checks:
            say("Running the checks before any work")
        state = loop.baseline(folder, stopped)
        for run in state.reference:
            failing = f" ({run.counts.failed} failing)" if run.counts else ""
            say(f"Baseline: {line(run.command)} {run.status}{failing}")
        if state.worktree:
            _look_for_lacks(folder, state, state.worktree, env, say, stopped)
    except UserError as error:
        return str(error)
    except Stopped:
        return "It was stopped while its worktree was being prepared."
    return None


def _supply(folder: Folder, state: State, options: Options, env: Env, say: Say, stopped: Callable[[], bool]) -> None:
    earlier = None
    if follows := state.settings.follows:
        earlier = handover.find(before := Folder(folder.root, follows.loop), Journal(before).state)
    worktree = state.worktree or worktrees.make(
        folder.root, state.id, checkout_of(folder), earlier, state.settings.base
    )
    if earlier and not earlier.branch:
        moved = f"{earlier.worktree.branch} has commits that came after the loop that this one follows"
        loop.record(folder, e.Warned(f"{moved}. It goes on without them, on {worktree.branch}.", "branch"))
    loop.record(folder, e.WorktreeMade(worktree))
    say(f"Working in {worktree.project}, on the branch {worktree.branch}")
    worktree = worktree_setup.supply(
        checkout_of(folder), worktree, env, shlex.split(options.install), earlier.store if earlier else None
    )
    worktree_setup.bring(
        checkout_of(folder), worktree, [name for one in options.models.providers for name in one.project_settings]
    )
    loop.record(folder, e.WorktreeMade(worktree))
    if options.install:
        say(f"Running {line(options.install)}")
        variables, timeout = worktrees.environment(worktree, env), state.settings.check_timeout
        run, output, _ = run_check(Check(options.install), Path(worktree.project), timeout, variables, stopped)
        files.write(log := folder.path / "steps/install.log", output)
        if run.status != "passed":
            raise UserError(f"commands.install {run.status} ({run.note}). See {folder.relative(log)}, then resume.")


def _look_for_lacks(
    folder: Folder, state: State, worktree: Worktree, env: Env, say: Say, stopped: Callable[[], bool]
) -> None:
    """A red check may be red only here. Give it copies of what the worktree lacks, and see whether it does better."""
    red = [(check, run) for check, run in zip(state.checks, state.reference, strict=False) if run.status != "passed"]
    if not red or not (lacking := worktree_setup.lacking(checkout_of(folder), worktree)):
        return
    project, variables = Path(worktree.project), worktrees.environment(worktree, env)
    with worktree_setup.trial(folder.root, project, lacking), suppress(Stopped):
        for check, before in red:
            after, output, _ = run_check(
                check, project, state.settings.check_timeout, variables, stopped, sandbox_of(folder, state)
            )
            said = (folder.path / before.log).read_text("utf-8", errors="replace")
            missed = [name for name in lacking if _mentions(said, name) > _mentions(output, name)]
            if missed or _score(after) > _score(before):
                names = ", ".join((missed or lacking)[:8])
                raise UserError(f"`{check.label}` needs an ignored file that the worktree lacks ({names}). {_FIXES}")
    warning = f"The worktree lacks these ignored files, in case a check needs them: {', '.join(lacking[:8])}."
    say(line(warning))
    loop.record(folder, e.Warned(warning, "files"))


def _mentions(output: str, path: str) -> int:
    """In how many lines that say something is not there."""
    name = re.compile(rf"(?<![\w.-]){re.escape(Path(path).name.removesuffix('.py'))}(?![\w-])")
    return sum(bool(_MISSING.search(row) and name.search(row)) for row in output.splitlines())


def _score(run: CheckRun) -> tuple[bool, int, bool]:
    return run.status == "passed", run.counts.passed if run.counts else 0, run.status != "could not start"
