"""What a commit holds, set beside snapshots. These have files as they are on disk; git may convert or filter them."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from functools import partial

from loop_engineer.git.command import git, join, split, text
from loop_engineer.git.names import above, name_of, raw_name
from loop_engineer.git.snapshot_store import SYMLINK, Entry, Store, entries_in

_CONVERTING = ("filter", "ident", "working-tree-encoding")


def entries(store: Store, commit: str | None, paths: Iterable[str]) -> dict[str, Entry]:
    """In the project's repository: the store may lack these blobs."""
    return entries_in(partial(git, store.project), commit, paths, store.layout.prefix) if commit else {}


def as_committed(store: Store, tree: str, commit: str | None, paths: Iterable[str]) -> set[str]:
    """Those of the paths that the tree has as the commit has them, or lacks as it does. Modes are not compared."""
    paths = set(paths)
    theirs, held = entries(store, commit, paths), store.entries(tree, paths)
    both = held.keys() & theirs.keys()
    same = (paths - held.keys() - theirs.keys()) | {path for path in both if held[path].blob == theirs[path].blob}
    rest = {path: held[path] for path in both - same}
    converted = _converted(store, rest)
    for path, content in store.contents(rest).items():
        if path in converted:
            blob = text(git(store.project, "hash-object", f"--path={_typed(path)}", "--stdin", stdin=content))
        else:
            plain = content.replace(b"\r\n", b"\n")
            kind = "sha1" if len(theirs[path].blob) == 40 else "sha256"
            blob = hashlib.new(kind, b"blob %d\0%b" % (len(plain), plain), usedforsecurity=False).hexdigest()
        if blob == theirs[path].blob:
            same.add(path)
    return same


def checked_out(store: Store, found: Mapping[str, Entry]) -> dict[str, Entry]:
    """Entries of the repository as the store's, with the bytes that a checkout would write."""
    stored = {}
    for path, entry in found.items():
        how = ("blob",) if entry.mode == SYMLINK else ("--filters", f"--path={_from_top(store, path)}")
        stored[path] = Entry(
            entry.mode, store.add(git(above(store.project, store.layout.prefix), "cat-file", *how, entry.blob))
        )
    return stored


def checked_in(store: Store, found: Mapping[str, Entry]) -> dict[str, Entry]:
    """Entries of the store as the repository's, with the bytes that `git add` would keep."""
    stored = {}
    for path, content in store.contents(found).items():
        how = "--no-filters" if found[path].mode == SYMLINK else f"--path={_typed(path)}"
        stored[path] = Entry(
            found[path].mode, text(git(store.project, "hash-object", "-w", how, "--stdin", stdin=content))
        )
    return stored


def _converted(store: Store, paths: Iterable[str]) -> set[str]:
    if not (names := {raw_name(path): path for path in paths}):
        return set()
    rows = split(git(store.project, "check-attr", "-z", "--stdin", *_CONVERTING, stdin=join(names)))
    return {
        names[name]
        for name, value in zip(rows[::3], rows[2::3], strict=True)
        if value not in (b"unspecified", b"unset")
    }


def _typed(path: str) -> str:
    return os.fsdecode(raw_name(path))


def _from_top(store: Store, path: str) -> str:
    return os.fsdecode(name_of(path, store.layout.prefix))
