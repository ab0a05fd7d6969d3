"""Commit the loop's own changes, and nothing of the user's, even where one file holds both."""

import os
import shlex
import shutil
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from msgspec.structs import replace

from loop_engineer.base import process
from loop_engineer.base.redact import redact
from loop_engineer.base.sandbox import Sandbox
from loop_engineer.engine.types import Commit, Snapshot, Write
from loop_engineer.git import command as g
from loop_engineer.git import committed, merge, snapshots
from loop_engineer.git.committed import as_committed
from loop_engineer.git.letter_case import respelled
from loop_engineer.git.merge import Entries
from loop_engineer.git.names import name_of, path_of
from loop_engineer.git.snapshot_store import Entry, Store, index_rows
from loop_engineer.store.paths import STACK

_UNFINISHED = ("rebase-merge", "rebase-apply", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_LOG")
_SUBMODULE = "160000"


class Order(NamedTuple):
    writes: Sequence[Write]  # oldest first
    message: str  # its last line is on no other commit
    branch: str | None
    timeout: float
    stopped: Callable[[], bool]
    large: Collection[str] = ()  # files that no snapshot holds, to commit as they are
    sandbox: Sandbox | None = None  # for hooks, which may run code that an agent wrote


def commit(store: Store, order: Order, now: Snapshot) -> Commit:
    """Never raises for a commit that cannot be made: the work stays verified, and the report has the command."""
    if not (repo := g.repository(store.project)):
        return Commit(problem="the repository is gone", command="git init")
    if made := _find(repo, order):  # before a kill
        return _finished(store, repo, order, made)
    paths = {path for write in order.writes for path in write.files}
    paths -= in_submodules(store, paths)
    # Only git can tell whether a change of mode or line ends counts as one.
    paths -= as_committed(store, now.tree, now.head, paths) - uncommitted(store, untracked=False)
    if not paths and not order.large:
        return Commit()
    typed = sorted({*paths, *order.large})
    by_hand = f"{shlex.join(['git', 'add', '--all', '--', *typed])} && "
    parts = (word for part in order.message.strip().split("\n\n") for word in ("-m", " ".join(part.split())))
    by_hand += shlex.join(["git", "commit", "--only", *parts, "--", *typed])
    if now.branch != order.branch:
        return Commit(problem=f"the branch is {now.branch or 'gone'}, not {order.branch}", command=by_hand)
    if any(repo.index_file.with_name(name).exists() for name in _UNFINISHED):
        return Commit(problem="a rebase, merge or bisect is in progress", command=by_hand)
    for last in (False, True):
        mixed, conflicts = _without_the_users(store, order.writes, now, paths)
        if conflicts:
            problem = (
                f"{', '.join(conflicts[:5])} also holds uncommitted work that is not the loop's, in the same lines"
            )
            return Commit(problem=problem, command=by_hand)
        done = _run(store, repo, order, {*paths, *order.large}, mixed)
        after = snapshots.take(store)
        by_hooks = Write(now.tree, after.tree, tuple(paths.intersection(store.changed(now.tree, after.tree))))
        order = order._replace(writes=[*order.writes, by_hooks])
        if made := _find(repo, order):
            return _finished(store, repo, order, _corrected(store, repo, order, made, now, after, paths, mixed))
        if last or not by_hooks.files:  # a formatter's hook fails once it has formatted
            break
        now = after
    said = g.text(done.stdout + done.stderr) or "git made no commit"
    said = f"git commit did not finish in {order.timeout} s" if done.code is None else redact(said)[-1000:]
    return Commit(problem=said, command=by_hand, by_hook=done.code == 1 and "nothing to commit" not in said)


def uncommitted(store: Store, *, untracked: bool = True) -> set[str]:
    """What `git status` lists. A submodule or nested repository is named as one."""
    listing = ("--porcelain", "-z", "--no-renames", f"--untracked-files={'all' if untracked else 'no'}")
    rows, place = g.split(g.git(store.root, "status", *listing, "--", ".")), store.layout.prefix
    return {path_of(row[3:].rstrip(b"/"), place) for row in rows if b"/loop-stack/" not in b"/" + row[3:]}


def in_submodules(store: Store, paths: Collection[str]) -> set[str]:
    """Or in nested repositories: no commit of the project's can hold them."""
    inner = {path for path, entry in _staged(store).items() if entry.mode == _SUBMODULE}
    return {
        path
        for path in paths
        if not inner.isdisjoint(map(str, PurePosixPath(path).parents))
        or any((folder / ".git").exists() for folder in merge.folders_of(store, path))
    }


def _find(repo: g.Repository, order: Order) -> str | None:
    trailer = order.message.strip().rpartition("\n")[2]
    options = ("--max-count=1", "--no-show-signature", "--format=%H", "--fixed-strings", f"--grep={trailer}")
    return g.text(g.attempt(repo.top, "log", *options).stdout) or None


def _without_the_users(
    store: Store, writes: Sequence[Write], now: Snapshot, paths: set[str]
) -> tuple[Entries, list[str]]:
    """Make the writes again on HEAD. Returns the files that then differ from those on disk, and the conflicts."""
    writes = [Write(one.before, one.after, tuple(paths.intersection(one.files))) for one in writes]
    start: Entries = {}
    for write in writes:
        own = set(write.files) - start.keys()
        clean = as_committed(store, write.before, now.head, own)
        start |= dict.fromkeys(own) | store.entries(write.before, clean)
        start |= committed.checked_out(store, committed.entries(store, now.head, own - clean))
    target, conflicts = merge.three_way(store, store.amended(now.tree, start), writes, touching=True)
    wanted, present = start | target, store.entries(now.tree, paths)
    return {path: wanted[path] for path in paths if wanted[path] != present.get(path)}, conflicts


def _run(store: Store, repo: g.Repository, order: Order, paths: set[str], mixed: Entries) -> process.Finished:
    """From an index of our own. Hooks run, and may hang, so this has a check's timeout."""
    with store.scratch() as folder:
        env = _index_at_head(repo, folder)
        old = respelled(store.project, paths - mixed.keys())
        _stage(repo, dict.fromkeys(old), env)
        names = g.join(name_of(path, repo.prefix) for path in sorted(paths - mixed.keys() - old.keys()))
        added = g.attempt(
            repo.top, "update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=names, env=env
        )
        if added.code:
            return added
        _stage(repo, _checked_in(store, mixed), env)
        (folder / "message").write_text(order.message, "utf-8")
        argv = ["git", "commit", "--quiet", "--cleanup=whitespace", f"--file={folder / 'message'}"]
        variables, stopped = g.environment() | env, order.stopped
        if order.sandbox:
            argv = _opened(order.sandbox, repo, folder).command(argv, repo.top, variables)
        return process.run(
            argv, repo.top, variables, timeout=order.timeout, watch=lambda: "stopped" if stopped() else None
        )


def _opened(sandbox: Sandbox, repo: g.Repository, folder: Path) -> Sandbox:
    """What a commit needs besides what a check does."""
    signs = g.text(g.attempt(repo.top, "config", "--bool", "commit.gpgSign").stdout) == "true"
    keys = (Path.home() / name for name in (".gnupg", ".ssh") if signs)
    lfs = g.text(g.attempt(repo.top, "config", "lfs.storage").stdout)
    opened = sandbox.allowing(repo.common_dir, folder, *keys, *([Path(lfs)] if os.path.isabs(lfs) else []))
    return opened.protecting(repo.common_dir / "config", repo.common_dir / "hooks")


def _corrected(
    store: Store,
    repo: g.Repository,
    order: Order,
    made: str,
    before: Snapshot,
    after: Snapshot,
    paths: set[str],
    mixed: Entries,
) -> str:
    """A hook that adds files again adds the user's work too. That is taken out."""
    changes = _changes(repo, made)
    swept = changes.keys() - paths - {*order.large}
    swept -= as_committed(store, before.tree, before.head, {path for path in swept if f"/{STACK}/" not in f"/{path}"})
    fixes: Entries = {path: changes[path][0] for path in swept}
    if mixed:
        formatted, conflicts = _without_the_users(store, order.writes, replace(after, head=before.head), set(mixed))
        wanted = _checked_in(store, formatted | {path: mixed[path] for path in conflicts})
        held = committed.entries(store, made, wanted)
        fixes |= {path: entry for path, entry in wanted.items() if entry != held.get(path)}
    if not fixes:
        return made
    with store.scratch() as folder:
        _stage(repo, fixes, env := _index_at_head(repo, folder))
        amend = ("commit", "--quiet", "--amend", "--no-edit", "--allow-empty", "--cleanup=whitespace")
        g.git(repo.top, "-c", f"core.hooksPath={os.devnull}", *amend, env=env)
    return _find(repo, order) or made


def _finished(store: Store, repo: g.Repository, order: Order, made: str) -> Commit:
    """Bring the user's index up to the commit, keeping what they had staged."""
    if g.text(g.git(repo.top, "rev-parse", "HEAD")) != made:
        return Commit(made)
    staged = _staged(store)
    target: Entries = {}
    ours = {entry for write in order.writes for entry in store.entries(write.after, write.files).values()}
    for path, (old, new) in _changes(repo, made).items():
        if (entry := staged.get(path)) in (old, new) or entry in ours or not old:
            target[path] = new
        elif entry and new:
            base, mine, theirs = (committed.checked_out(store, {path: side})[path] for side in (old, entry, new))
            with suppress(merge.Conflict):
                target |= _checked_in(store, {path: merge.one(store, base, mine, theirs, touching=True)})
    for _ in range(50):  # an editor's git may have the index for a moment
        if not repo.index_file.with_suffix(".lock").exists():
            break
        time.sleep(0.1)
    _stage(repo, target)
    g.attempt(repo.top, "update-index", "-q", "--refresh")
    return Commit(made)


def _changes(repo: g.Repository, made: str) -> dict[str, tuple[Entry | None, Entry | None]]:
    rows = g.split(g.git(repo.top, "diff-tree", "-r", "-z", "--root", "--no-renames", "--no-commit-id", made))
    found = {}
    for facts, name in zip(rows[::2], rows[1::2], strict=True):
        old_mode, new_mode, old, new, _ = facts.decode().removeprefix(":").split()
        before, after = (Entry(mode, blob) if int(mode) else None for mode, blob in ((old_mode, old), (new_mode, new)))
        found[path_of(name, repo.prefix)] = before, after
    return found


def _staged(store: Store) -> dict[str, Entry]:
    rows = (row.split(b"\t", 1) for row in g.split(g.git(store.root, "ls-files", "-z", "--stage", "--full-name")))
    place = store.layout.prefix
    return {path_of(name, place): Entry(*facts.decode().split()[:2]) for facts, name in rows}


def _index_at_head(repo: g.Repository, folder: Path) -> dict[str, str]:
    env = {"GIT_INDEX_FILE": str(folder / "index")}
    with suppress(FileNotFoundError):  # what it knows of the files saves reading them all
        shutil.copy2(repo.index_file, folder / "index")
    if g.attempt(repo.top, "read-tree", "--reset", "HEAD", env=env).code:
        g.git(repo.top, "read-tree", "HEAD" if repo.head else "--empty", env=env)
    return env


def _checked_in(store: Store, entries: Entries) -> Entries:
    return entries | committed.checked_in(store, {path: entry for path, entry in entries.items() if entry})


def _stage(repo: g.Repository, entries: Entries, env: dict[str, str] | None = None) -> None:
    if entries:
        rows = index_rows(entries, repo.prefix, 40 if repo.object_format == "sha1" else 64)
        g.git(repo.top, "update-index", "--replace", "-z", "--index-info", stdin=rows, env=env)
