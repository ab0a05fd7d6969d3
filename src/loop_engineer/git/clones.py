"""A repository of our own that borrows the user's objects. It has their settings and hooks, but not their stash."""

import os
import re
import shutil
from pathlib import Path

from loop_engineer.base import files
from loop_engineer.git.command import Repository, attempt, git, split, text

_ALTERNATES = ".git/objects/info/alternates"
_PUBLISHED = "refs/loop-engineer/published"
# These describe one repository's own files.
_NOT_CARRIED = re.compile(
    r"core\.(repositoryformatversion|bare|worktree|sparsecheckout\w*|fsmonitor|splitindex|filemode|symlinks|ignorecase)$"
    r"|(extensions|include|includeif|branch|submodule|index|maintenance)\."
)


def make(source: Repository, top: Path, branch: str) -> None:
    """A checkout of the source's HEAD, on a new branch."""
    assert source.head
    top.mkdir(parents=True)
    git(top, "init", "--quiet", "--template=", f"--object-format={source.object_format}")
    reconnect(top, source)
    for name in ("shallow", "info/exclude", "info/attributes"):
        if (source.common_dir / name).is_file():
            files.write(top / ".git" / name, (source.common_dir / name).read_bytes())
    # The settings in effect there, since an `includeIf` may give a folder its own name and key.
    present = set(_settings(top))
    for key, value in _settings(source.top):
        if (key, value) not in present and not _NOT_CARRIED.match(key):
            git(top, "config", "--add", "--", key, value)
    git(top, "config", "gc.auto", "0")
    _copy_hooks(source, top)
    kinds = ("refs/heads", "refs/tags", "refs/remotes")
    refs = git(source.top, "for-each-ref", "--format=update %(refname) %(objectname)", *kinds)
    own = "".join(f"update {ref} {source.head}\n" for ref in (f"refs/heads/{branch}", _PUBLISHED))
    quiet = ("-c", f"core.hooksPath={os.devnull}")
    git(top, *quiet, "update-ref", "--stdin", stdin=refs)
    git(top, *quiet, "update-ref", "--stdin", stdin=own.encode())  # apart, since the source may have that branch too
    git(top, *quiet, "symbolic-ref", "HEAD", f"refs/heads/{branch}")
    git(top, *quiet, "read-tree", "--reset", "-u", "HEAD")


def reconnect(top: Path, source: Repository) -> None:
    """Safe to repeat, and needed after the user's folder has moved."""
    if (top / ".git").is_dir():
        if not ((known := lender(top)) and known.is_dir()):
            files.write(top / _ALTERNATES, os.fsencode(f"{(source.common_dir / 'objects').as_posix()}\n"))
            git(top, "config", "lfs.storage", str(source.common_dir / "lfs"))  # the user's branch will need them
    elif (top / ".git").is_file() and attempt(top, "rev-parse").code:  # the first release made git's own worktrees
        attempt(source.top, "worktree", "repair", str(top))


def lender(top: Path) -> Path | None:
    """A folder in the git directory that this checkout depends on."""
    record = top / _ALTERNATES if (top / ".git").is_dir() else top / ".git"
    return Path(os.fsdecode(record.read_bytes()).strip().removeprefix("gitdir: ")) if record.is_file() else None


def publish(top: Path, root: Path, branch: str) -> str | None:
    """Bring the branch into the user's repository, unless they have moved theirs. Returns why not."""
    ref = f"refs/heads/{branch}"
    if not (top / ".git").is_dir() or (ours := commit_of(top, ref)) in (None, theirs := commit_of(root, ref)):
        return None
    if ours == commit_of(top, _PUBLISHED):  # all that has happened since is the user's doing
        return None
    force = "+" if theirs == commit_of(top, _PUBLISHED) else ""
    plain = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules", "--no-prune")
    if (done := attempt(root, "fetch", *plain, str(top), f"{force}{ref}:{ref}")).code:
        return text(done.stderr)[-300:] or "it has commits of yours"
    git(top, "update-ref", _PUBLISHED, str(ours))
    return None


def commit_of(folder: Path, ref: str) -> str | None:
    return text(attempt(folder, "rev-parse", "--verify", "--quiet", ref).stdout) or None


def _settings(folder: Path) -> list[tuple[str, str]]:
    rows = (os.fsdecode(row).partition("\n") for row in split(git(folder, "config", "--list", "-z")))
    return [(key, value if has_value else "true") for key, has_value, value in rows]


def _copy_hooks(source: Repository, top: Path) -> None:
    """Also those that git does not hold, as Husky's are in an ignored folder."""
    own, named = source.common_dir / "hooks", text(attempt(source.top, "config", "--path", "core.hooksPath").stdout)
    if own.is_dir():
        shutil.copytree(own, top / ".git/hooks", symlinks=True, ignore=shutil.ignore_patterns("*.sample"))
    if named and not os.path.isabs(named) and not named.startswith(".git/"):
        listed = attempt(source.top, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", named)
        for name in map(os.fsdecode, split(listed.stdout)):
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(source.top / name, top / name, follow_symlinks=False)
