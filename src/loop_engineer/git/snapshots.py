"""Take a snapshot of the project, byte for byte, without writing to the user's `.git`."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from loop_engineer.base import files
from loop_engineer.base.errors import UserError
from loop_engineer.engine.events import Author, SnapshotTaken
from loop_engineer.engine.types import Snapshot
from loop_engineer.git.clones import reconnect
from loop_engineer.git.command import Repository, attempt, git, ignored, join, repository, split, text
from loop_engineer.git.letter_case import respelled
from loop_engineer.git.names import above, path_of
from loop_engineer.git.snapshot_store import Layout, Store
from loop_engineer.store.paths import STACK

MAX_FILE = 20 * files.MB
LEFT_OUT = (
    *("loop-stack/", ".loop-goal.md", "**/.loop/state.json", ".DS_Store", ".*.swp"),
    *("__pycache__/", "*.pyc", "*.egg-info/", ".venv/", "venv/", ".tox/", ".nox/", ".coverage", ".hypothesis/"),
    *(".pytest_cache/", ".mypy_cache/", ".ruff_cache/", "node_modules/", ".next/", ".turbo/", ".gradle/"),
)
_TRIES = 8
_BUILD_INTO_TARGET = ("Cargo.toml", "pom.xml")
_CONFIG = """
[core]
    autocrlf = false
    fsmonitor = false
    hooksPath = no-hooks
    ignoreStat = false
    quotePath = false
    sparseCheckout = false
    splitIndex = false
    untrackedCache = false
[gc]
    auto = 0
"""


def take(store: Store) -> Snapshot:
    for _ in range(_TRIES - 1):
        with suppress(UserError):  # git gives up on a file that shrinks while it reads, as one that is being saved does
            return _take(store)
    return _take(store)


def look(store: Store, since: Snapshot | None, by: Author = "others") -> SnapshotTaken:
    now = take(store)
    return SnapshotTaken(now, changed(store, since, now) if since else (), by)


def _take(store: Store) -> Snapshot:
    lender = repository(store.origin) if store.origin else None
    if lender:
        reconnect(above(store.project, lender.prefix), lender)
    repo = repository(store.project)
    first = not (store.path / store.index_name).exists()
    if not store.path.exists():
        _create(store, repo)
    layout, root = store.layout, store.root
    if repo and repo.prefix != layout.prefix:  # a folder that the repository around it ignores
        repo = None
    top = above(store.project, layout.prefix)  # the work tree, so that ignore files above the project count
    rules = [f"--exclude={pattern}" for pattern in LEFT_OUT]
    for place in {layout.prefix, ""}:
        if any((top / place / name).exists() for name in _BUILD_INTO_TARGET):
            rules.append(f"--exclude=/{place}target/")
    if repo:
        _follow(store, repo, lender or repo, layout, rules)

    with store.scratch() as scratch:
        index = scratch / "index"
        if not first:
            shutil.copy2(store.path / store.index_name, index)  # with its time, by which git spots same-second edits
        env = {"GIT_DIR": str(store.path), "GIT_WORK_TREE": str(top), "GIT_INDEX_FILE": str(index)}

        def run(*args: str, stdin: bytes = b"") -> bytes:
            return git(root, *args, stdin=stdin, env=env)

        if not first and store.ignores_case:  # git sees no change in a file that is only spelled anew
            renamed = respelled(root, map(os.fsdecode, split(run("ls-files", "-z"))))
            if renamed:
                run("update-index", "--force-remove", "-z", "--stdin", stdin=join(map(os.fsencode, renamed)))
        known = [] if first else split(run("diff-files", "-z", "--name-status", "--relative"))
        gone = {path for change, path in zip(known[::2], known[1::2], strict=True) if change == b"D"}
        new = _unfold(root, split(run("ls-files", "-z", "--others", "--exclude-standard", *rules)), rules)
        tracked = (path for path in layout.tracked_but_ignored if not _behind_link(root, path))
        keep, large, closed = _sort(root, {*known[1::2], *new, *tracked} - gone, gone)
        if not closed <= layout.private:
            layout.private |= closed
            files.write(store.path / "layout.json", msgspec.json.encode(layout))
        if gone:
            run("update-index", "--force-remove", "-z", "--stdin", stdin=join(gone))
        if first and repo:
            # Git would copy every object that it cannot touch in a read-only `.git`; so hash first, store the rest.
            run("update-index", "--add", "--remove", "--info-only", "-z", "--stdin", stdin=join(keep))
            keep = _not_stored(store, split(run("ls-files", "-z", "--stage")))
            run("update-index", "--force-remove", "-z", "--stdin", stdin=join(keep))
        if keep:
            run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=join(keep))
        tree = _project_tree(store, text(run("write-tree", "--missing-ok")), "" if layout.whole else layout.prefix)
        with suppress(FileNotFoundError):  # an empty project has no index yet
            files.replace(index, store.path / store.index_name)
    head, branch, place = repo.head if repo else None, repo.branch if repo else None, store.place
    return Snapshot(tree, head, branch, tuple(sorted(path_of(name, place) for name in large)), place)


def left_out(store: Store, *, folded: bool = True) -> list[str]:
    """What lies below `store.root`, and is named from there, but is not in the latest snapshot.

    `folded` names a folder of which nothing is in it as one. Otherwise caches and dependency folders are passed over.
    """
    env = {"GIT_DIR": str(store.path), "GIT_INDEX_FILE": str(store.path / store.index_name)}
    env["GIT_WORK_TREE"] = str(above(store.project, store.layout.prefix))
    how = ["--directory"] if folded else [f"--exclude={rule}" for rule in (*LEFT_OUT, "target/")]
    names = map(os.fsdecode, split(git(store.root, "ls-files", "-z", "--others", *how, env=env)))
    return [name for name in names if f"/{STACK}/" not in f"/{name}"]


def private(store: Store) -> set[str]:
    place = store.place
    return {path_of(name, place) for name in store.layout.private}


def changed(store: Store, before: Snapshot, after: Snapshot) -> tuple[str, ...]:
    """A file that crossed the size limit was neither made nor deleted."""
    unknown = {*before.left_out, *after.left_out}
    return tuple(path for path in store.changed(before.tree, after.tree) if path not in unknown)


def _create(store: Store, repo: Repository | None) -> None:
    store.path.parent.mkdir(parents=True, exist_ok=True)
    with store.scratch() as scratch:
        object_format = f"--object-format={repo.object_format if repo else 'sha1'}"
        git(scratch, "init", "--quiet", "--bare", "--template=", object_format, "git")
        with (scratch / "git/config").open("a") as config:
            config.write(_CONFIG)
        files.write(scratch / "git/info/attributes", "* -text -filter -ident -working-tree-encoding !diff\n")
        place = repo.prefix if repo and repo.prefix and not ignored(repo.top, [repo.prefix.rstrip("/")]) else ""
        whole = bool(place and repo and repo.top != Path.home())  # a repository of dotfiles is not the project's
        files.write(scratch / "git/layout.json", msgspec.json.encode(Layout(place, whole)))
        with suppress(OSError):  # another process was first
            (scratch / "git").rename(store.path)


def _follow(store: Store, repo: Repository, lender: Repository, layout: Layout, rules: list[str]) -> None:
    """Borrow the repository's ignore list and the files that it tracks against the rules.

    Objects are borrowed from the user's repository alone, since a worktree may be removed before its work is applied.
    """
    ours, theirs = (store.path / "objects").resolve(), lender.common_dir / "objects"
    if ours.is_relative_to(lender.common_dir.parent):  # so that the two can be moved together
        theirs = Path(os.path.relpath(theirs, ours))
    files.refresh(ours / "info/alternates", f"{theirs.as_posix()}\n")
    if (exclude := repo.common_dir / "info/exclude").is_file():
        files.refresh(store.path / "info/exclude", exclude.read_text("utf-8", errors="replace"))
    stamp = repo.index_file.stat().st_mtime_ns if repo.index_file.exists() else 0
    if stamp != layout.index_seen:
        listed = split(git(store.root, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard", *rules))
        layout.index_seen = stamp
        layout.tracked_but_ignored = [path for path in listed if b"/loop-stack/" not in b"/" + path]
        files.write(store.path / "layout.json", msgspec.json.encode(layout))


def _unfold(folder: Path, paths: list[bytes], rules: list[str]) -> Iterator[bytes]:
    """Git lists a nested repository as one folder, until the index holds a file of it."""
    for path in paths:
        if path.endswith(b"/"):
            inner = folder / os.fsdecode(path)
            listed = attempt(inner, "ls-files", "-z", "--cached", "--others", "--exclude-standard", *rules).stdout
            names = [n + b"/" if (inner / os.fsdecode(n) / ".git").exists() else n for n in split(listed)]
            yield from (path + name for name in _unfold(inner, [n.replace(b"//", b"/") for n in names], rules))
        else:
            yield path


def _behind_link(project: Path, path: bytes) -> bool:
    parent = (project / os.fsdecode(path)).parent
    return os.path.realpath(parent) != str(parent)


def _sort(project: Path, paths: set[bytes], gone: set[bytes]) -> tuple[list[bytes], list[bytes], set[bytes]]:
    """The paths to store, those too large or unreadable, and the private ones. All that is not stored joins `gone`."""
    root, keep, large, closed = os.fsencode(project) + b"/", [], [], set()
    for path in sorted(paths):
        with suppress(FileNotFoundError, NotADirectoryError):
            facts = os.lstat(root + path)
            regular = stat.S_ISREG(facts.st_mode)
            if stat.S_ISLNK(facts.st_mode) or (
                regular and facts.st_size <= MAX_FILE and os.access(root + path, os.R_OK)
            ):
                keep.append(path)
                if not facts.st_mode & 0o044:
                    closed.add(path)
                continue
            if regular:
                large.append(path)
        gone.add(path)
    return keep, large, closed


def _not_stored(store: Store, rows: list[bytes]) -> list[bytes]:
    answers = store.git("cat-file", "--batch-check=known", stdin=b"".join(row.split()[1] + b"\n" for row in rows))
    return [
        row.split(b"\t", 1)[1] for row, answer in zip(rows, answers.splitlines(), strict=True) if answer != b"known"
    ]


def _project_tree(store: Store, tree: str, place: str) -> str:
    if not place:
        return tree
    row = store.git("ls-tree", "-z", tree, "--", place.rstrip("/"))
    return text(row.split()[2] if row else store.git("mktree"))
