"""Push a loop's branch, and open or update its pull request. Nothing else pushes."""

from pathlib import Path

from loop_engineer.backlog import forges
from loop_engineer.backlog.forges import Forge, Proposal
from loop_engineer.base import process
from loop_engineer.base.errors import UserError
from loop_engineer.base.files import locked
from loop_engineer.base.redact import redact
from loop_engineer.base.templates import line
from loop_engineer.core import loop
from loop_engineer.engine.events import Published
from loop_engineer.engine.settings import Backlog
from loop_engineer.engine.state import State
from loop_engineer.git import clones, messages
from loop_engineer.git.command import attempt, environment, text
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import Folder
from loop_engineer.views import markdown, report

PUSH_SECONDS = 30 * 60  # a pre-push hook may run the tests


def forge_for(root: Path, backlog: Backlog | None) -> Forge:
    """Refuses where no pull request could be opened."""
    url = text(attempt(root, "config", f"remote.{_remote(root)}.url").stdout)
    forge = ((backlog and forges.named_by(backlog.source)) or forges.of_remote(url))(root)
    forge.require_login()
    return forge


def publish(folder: Folder, *, draft: bool = False, forge: Forge | None = None) -> str:
    with locked(folder.runtime("publishing")):
        state, root = Journal(folder).state, folder.root
        if not state.outcome:
            raise UserError(f"{folder.id} is still live. Let it end, or run `loop-engineer cancel {folder.id}`.")
        if not (commit := state.last_commit):
            fix = "" if state.settings.git else " A loop commits only with --git yes."
            raise UserError(f"{folder.id} has made no commit, so there is nothing to propose.{fix}")
        forge, remote = forge or forge_for(root, state.settings.backlog), _remote(root)
        branch = f"loop/{state.id}"  # one that worked in place leaves the user's own branch unpushed
        if own := state.worktree:
            clones.publish(Path(own.top), root, branch := own.branch)
            commit = clones.commit_of(root, f"refs/heads/{branch}") or commit
        _with_remote(
            root,
            "push",
            "--quiet",
            "--no-follow-tags",
            "--recurse-submodules=no",
            remote,
            f"{commit}:refs/heads/{branch}",
        )
        target = state.settings.base.branch if state.settings.base else state.settings.branch
        if target and not _with_remote(root, "ls-remote", remote, f"refs/heads/{target}"):
            target = None
        body = markdown.description(report.report(folder, state), state)
        url = forge.propose(Proposal(branch, target, _title(root, state), body, draft or state.outcome != "done"))
        loop.record(folder, Published(url))
    return url


def _title(root: Path, state: State) -> str:
    """With one task, its commit's subject, which is in the project's style."""
    commits = [task.commit.sha for task in state.wanted if task.commit and task.commit.sha]
    subject = (
        len(state.wanted) == 1
        and commits
        and not state.settings.follows
        and text(attempt(root, "log", "-1", "--no-show-signature", "--format=%s", commits[0]).stdout)
    )
    return messages.compose(subject or state.settings.goal.lstrip("# "), None, ()).partition("\n")[0]


def _remote(root: Path) -> str:
    names = text(attempt(root, "remote").stdout).split()
    if "origin" not in names and len(names) != 1:
        raise UserError("A pull request needs a remote named origin. Add it with `git remote add origin URL`.")
    return "origin" if "origin" in names else names[0]


def _with_remote(root: Path, *args: str) -> str:
    done = process.run(["git", *args], root, environment() | {"GIT_TERMINAL_PROMPT": "0"}, timeout=PUSH_SECONDS)
    if done.code != 0:
        said = line(redact(text(done.stderr)))[:600] or done.ending
        raise UserError(f"`git {args[0]}` was refused, so no pull request was opened or changed: {said}")
    return text(done.stdout)
