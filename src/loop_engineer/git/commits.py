"""Commit a verified task's files, and nothing of the user's."""

import os
import shlex
import textwrap
from collections.abc import Callable, Sequence

from loop_engineer.base import process
from loop_engineer.base.redact import redact
from loop_engineer.base.templates import line
from loop_engineer.engine.state import State, Task
from loop_engineer.engine.types import Commit, Snapshot, Write
from loop_engineer.git import command as g
from loop_engineer.git.lost_work import as_committed
from loop_engineer.git.snapshot_store import Store

TRAILER = "Loop-Task"
MAX_SUBJECT = 72
_UNFINISHED = ("rebase-merge", "rebase-apply", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_LOG")


def commit(store: Store, state: State, task: Task, now: Snapshot, stopped: Callable[[], bool]) -> Commit:
    """Never raises for a commit that cannot be made: the task stays verified, and the report has the command."""
    project, paths = store.project, task.files
    trailer = f"{TRAILER}: {state.id}/{task.id} {state.uid}"
    message = f"{_subject(line(task.plan.title))}\n\n{trailer}\n"
    if made := _find(store, trailer):
        return Commit(made)
    present = store.entries(now.tree, paths)
    # Only git can tell whether a change of mode or line ends counts as one.
    committed = as_committed(store, now.tree, now.head, paths) - _differing(
        store, paths, "HEAD" if now.head else "--cached"
    )
    paths = [path for path in paths if path not in committed]
    if not paths:
        return Commit()
    by_hand = shlex.join(["git", "commit", "--only", "-m", line(task.plan.title), "-m", trailer, "--", *paths])
    by_hand = f"{shlex.join(['git', 'add', '--all', '--', *paths])} && {by_hand}"
    branch = state.worktree.branch if state.worktree else state.settings.branch
    if now.branch != branch:
        return Commit(problem=f"the branch is {now.branch or 'gone'}, not {branch}", command=by_hand)
    if (repo := g.repository(project)) and any(repo.index_file.with_name(name).exists() for name in _UNFINISHED):
        return Commit(problem="a rebase, merge or bisect is in progress", command=by_hand)
    if foreign := _foreign(store, state, now, paths):
        problem = f"{', '.join(foreign[:5])} also holds uncommitted work that is not the loop's"
        return Commit(problem=problem, command=by_hand)

    tracked = {
        os.fsdecode(p) for some in g.batches(paths) for p in g.split(g.git(project, "ls-files", "-z", "--", *some))
    }
    new = g.join(os.fsencode(path) for path in paths if path in present and path not in tracked)
    listed = ("--pathspec-from-file=-", "--pathspec-file-nul")
    added = g.attempt(project, "add", "--intent-to-add", *listed, stdin=new) if new else None
    problem = g.text(added.stderr) if added and added.code else _run(store, state, message, paths, stopped)
    if made := _find(store, trailer):
        return Commit(made)
    if new:
        g.attempt(project, "update-index", "--force-remove", "-z", "--stdin", stdin=new)
    return Commit(problem=redact(problem)[-1000:] or "git made no commit", command=by_hand)


def _subject(title: str) -> str:
    """A long title is cut between words, and follows whole as the body."""
    return title if len(title) <= MAX_SUBJECT else f"{textwrap.wrap(title, MAX_SUBJECT - 3)[0]}...\n\n{title}"


def _find(store: Store, trailer: str) -> str | None:
    options = ("--max-count=1", "--no-show-signature", "--format=%H", "--fixed-strings", f"--grep={trailer}")
    return g.text(g.attempt(store.project, "log", *options).stdout) or None


def _foreign(store: Store, state: State, now: Snapshot, paths: Sequence[str]) -> list[str]:
    """Walk each file back through the loop's own writes: unless that leads to HEAD, someone else had a hand in it."""
    verified = [task for task in state.tasks.values() if task.state == "verified"]
    writes: list[Write] = [write for task in verified for write in task.writes]
    pending, foreign = dict.fromkeys(paths, store.entries(now.tree, paths)), set()
    for write in reversed(writes):
        own = pending.keys() & write.files
        after, before = store.entries(write.after, own), store.entries(write.before, own)
        clean = as_committed(store, write.before, now.head, own)
        for path in own:
            if pending.pop(path).get(path) != after.get(path):
                foreign.add(path)
            elif path not in clean:
                pending[path] = before
    return sorted(foreign | pending.keys() | _differing(store, paths, "--cached"))


def _differing(store: Store, paths: Sequence[str], against: str) -> set[str]:
    # Without this setting, `git diff` would write the user's index.
    diff = ("-c", "diff.autoRefreshIndex=false", "diff", against, "--numstat", "--relative", "--no-renames", "-z", "--")
    rows = (row for some in g.batches(paths) for row in g.split(g.git(store.project, *diff, *some)))
    return {os.fsdecode(row.split(b"\t", 2)[2]) for row in rows}


def _run(store: Store, state: State, message: str, paths: Sequence[str], stopped: Callable[[], bool]) -> str:
    """Hooks run, and may hang, so this has a check's timeout. Returns git's output."""
    with store.scratch() as folder:
        (folder / "message").write_text(message, "utf-8")
        # Magic per path, not GIT_LITERAL_PATHSPECS, which the user's hooks would inherit.
        (folder / "paths").write_bytes(g.join(b":(literal)" + os.fsencode(path) for path in paths))
        argv = ["git", "commit", "--only", "--quiet", "--cleanup=whitespace", f"--file={folder / 'message'}"]
        argv += [f"--pathspec-from-file={folder / 'paths'}", "--pathspec-file-nul"]
        timeout = state.settings.check_timeout
        done = process.run(
            argv, store.project, g.environment(), timeout=timeout, watch=lambda: "stopped" if stopped() else None
        )
    return f"git commit did not finish in {timeout} s" if done.code is None else g.text(done.stdout + done.stderr)
