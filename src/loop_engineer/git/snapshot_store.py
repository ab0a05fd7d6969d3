"""A private git directory that holds a project's snapshots: read, compare and compose its trees."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from loop_engineer.base.errors import UserError
from loop_engineer.engine.state import State
from loop_engineer.git.command import batches, git, join, split, text
from loop_engineer.store.paths import Folder

SYMLINK = "120000"
EXECUTABLE = "100755"


class Entry(NamedTuple):
    mode: str
    blob: str


class Store(NamedTuple):
    """Every tree here has the project as its root."""

    project: Path
    path: Path
    index_name: str = "index"  # each folder that shares the store has its own

    def git(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        try:
            return git(self.path, *args, stdin=stdin, env={"GIT_DIR": str(self.path), **(env or {})})
        except UserError as error:
            raise UserError(
                f"The loop's snapshots cannot be used: {error}. Git ignores them, so a clone has none and `git clean` "
                "removes them. If they are gone, run `loop-engineer cancel` and start a new loop."
            ) from error

    def changed(self, before: str, after: str) -> list[str]:
        if before == after:
            return []
        names = self.git("diff-tree", "-r", "-z", "--name-only", "--no-renames", before, after)
        return [name.decode(errors="backslashreplace") for name in split(names)]

    def entries(self, tree: str, paths: Iterable[str]) -> dict[str, Entry]:
        """Those of the paths that are files in the tree."""
        wanted = set(paths)
        if not wanted:
            return {}
        narrow = sorted(wanted) if len(wanted) <= 100 else []
        found = {}
        for row in split(self.git("ls-tree", "-r", "-z", tree, "--", *narrow)):
            facts, name = row.decode(errors="backslashreplace").split("\t", 1)
            mode, kind, blob = facts.split()
            if name in wanted and kind == "blob":
                found[name] = Entry(mode, blob)
        return found

    def contents(self, entries: Mapping[str, Entry]) -> dict[str, bytes]:
        if not entries:
            return {}
        stream = self.git("cat-file", "--batch", stdin="".join(f"{e.blob}\n" for e in entries.values()).encode())
        found, position = {}, 0
        for path in entries:
            start = stream.index(b"\n", position) + 1
            size = int(stream[position:start].split()[2])
            found[path], position = stream[start : start + size], start + size + 1
        return found

    def read(self, tree: str, paths: Iterable[str]) -> dict[str, bytes]:
        return self.contents(self.entries(tree, paths))

    def add(self, content: bytes) -> str:
        return text(self.git("hash-object", "-w", "--no-filters", "--stdin", stdin=content))

    def amended(self, tree: str, entries: Mapping[str, Entry | None]) -> str:
        """The tree with these entries; None removes one."""
        gone = Entry("0", "0" * len(tree))
        rows = [f"{(e or gone).mode} {(e or gone).blob}\t{path}".encode() for path, e in entries.items()]
        with self.scratch() as folder:
            env = {"GIT_INDEX_FILE": str(folder / "index")}
            self.git("read-tree", tree, env=env)
            self.git("update-index", "--replace", "-z", "--index-info", stdin=join(sorted(rows)), env=env)
            return text(self.git("write-tree", env=env))

    def diff(
        self, before: str, after: str, paths: Sequence[str] | None = None, *, apply_at: str | None = None
    ) -> bytes:
        """For reading; or, given the project's place in its repository, as a patch that `git apply` takes anywhere.

        From a subfolder, `git apply` silently skips paths that are not spelled from the repository's top.
        """
        style = ["-M"] if apply_at is None else ["--binary", f"--src-prefix=a/{apply_at}", f"--dst-prefix=b/{apply_at}"]
        command = ["diff-tree", "-r", "-p", *style, before, after, "--"]
        return b"".join(self.git(*command, *some) for some in ([()] if paths is None else batches(paths)))

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder of this process's own: an index in it leaves no lock behind for the next one."""
        folder = Path(tempfile.mkdtemp(prefix=f"scratch-{os.getpid()}-", dir=self.path.parent))
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def store_of(folder: Folder, state: State) -> Store:
    return Store(Path(state.worktree.project) if state.worktree else folder.root, folder.store / "git")


def changes(store: Store, state: State, task: str | None = None, *, binary: bool = False) -> bytes:
    """A task's diff as its reviewers need it, with any change made beside it; or all that the loop's tasks changed."""
    bases: dict[str, str] = {}
    if task:
        bases = state.tasks[task].touched
    elif state.first:
        bases = dict.fromkeys(state.files | (state.unowned if state.worktree else set()), state.first.tree)
    groups = ((base, sorted(path for path in bases if bases[path] == base)) for base in dict.fromkeys(bases.values()))
    return b"".join(store.diff(base, state.tree, paths, apply_at="" if binary else None) for base, paths in groups)
