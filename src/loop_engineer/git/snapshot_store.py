"""A private git directory that holds a project's snapshots: read, compare and compose its trees."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec

from loop_engineer.base import files
from loop_engineer.base.errors import UserError
from loop_engineer.engine.state import State
from loop_engineer.git.command import batches, git, join, split, text
from loop_engineer.git.letter_case import respelled
from loop_engineer.git.names import above, name_of, path_of, raw_name
from loop_engineer.store.paths import Folder

SYMLINK = "120000"
EXECUTABLE = "100755"
PLAIN = "100644"


class Entry(NamedTuple):
    mode: str
    blob: str


class Layout(msgspec.Struct):
    """What the store remembers between snapshots."""

    prefix: str  # the project's place in its repository: "" or ending in "/"
    whole: bool = False  # its trees hold the repository, and not only the project
    index_seen: int = 0
    tracked_but_ignored: list[bytes] = []
    private: set[bytes] = set()  # files that only their owner may read; git keeps no such mode


class Store(NamedTuple):
    """Paths go in and come out relative to the project, so those beside it begin with `../`.

    A byte of a name that is not UTF-8 is spelled as `\\xe9`.
    """

    project: Path
    path: Path
    index_name: str = "index"  # each folder that shares the store has its own
    origin: Path | None = None  # the user's own folder, where `project` is a worktree of it

    @property
    def layout(self) -> Layout:
        try:
            return msgspec.json.decode((self.path / "layout.json").read_bytes(), type=Layout)
        except FileNotFoundError:  # the next git command says so
            return Layout("")

    @property
    def place(self) -> str:
        """Where the project is in the trees."""
        return layout.prefix if (layout := self.layout).whole else ""

    @property
    def root(self) -> Path:
        """The folder that the trees stand for."""
        return above(self.project, self.place)

    @property
    def ignores_case(self) -> bool:
        """As `git init` found the disk to do."""
        return b"ignorecase = true" in (self.path / "config").read_bytes()

    def file(self, path: str) -> Path:
        return Path(os.path.normpath(self.project / os.fsdecode(raw_name(path))))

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
        names, place = self.git("diff-tree", "-r", "-z", "--name-only", "--no-renames", before, after), self.place
        return [path_of(name, place) for name in split(names)]

    def names(self, tree: str) -> list[str]:
        place = self.place
        return [path_of(name, place) for name in split(self.git("ls-tree", "-r", "-z", "--name-only", tree))]

    def entries(self, tree: str, paths: Iterable[str]) -> dict[str, Entry]:
        """Those of the paths that are files in the tree."""
        return entries_in(self.git, tree, paths, self.place)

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

    def adopt(self, other: "Store", *trees: str) -> None:
        """Copy these trees from another loop's store, but for what both borrow."""
        listed = "".join(f"{tree}\n" for tree in trees).encode()
        other.git("pack-objects", "--quiet", "--revs", "--local", str(self.path / "objects/pack/pack"), stdin=listed)

    def on_disk(self, paths: Iterable[str]) -> dict[str, Entry]:
        """Store those of the paths that are files now, ignored and large ones too."""
        found, plain, paths = {}, [], list(paths)
        others = respelled(self.project, paths)
        for path in (path for path in paths if path not in others):
            if (file := self.file(path)).is_symlink():
                found[path] = Entry(SYMLINK, self.add(os.fsencode(os.readlink(file))))
            elif file.is_file():
                plain.append(path)
        for some in batches(plain):
            blobs = text(self.git("hash-object", "-w", "--no-filters", "--", *(str(self.file(path)) for path in some)))
            for path, blob in zip(some, blobs.split(), strict=True):
                found[path] = Entry(EXECUTABLE if self.file(path).stat().st_mode & 0o100 else PLAIN, blob)
        return found

    def amended(self, tree: str, entries: Mapping[str, Entry | None]) -> str:
        """The tree with these entries; None removes one."""
        if not entries:
            return tree
        with self.scratch() as folder:
            env, rows = {"GIT_INDEX_FILE": str(folder / "index")}, index_rows(entries, self.place, len(tree))
            self.git("read-tree", tree, env=env)
            self.git("update-index", "--replace", "-z", "--index-info", stdin=rows, env=env)
            return text(self.git("write-tree", env=env))

    def diff(self, before: str, after: str, paths: Sequence[str] | None = None, *, patch: bool = False) -> bytes:
        """For reading; or as a patch, whose paths are spelled from the repository's top.

        From a subfolder, `git apply` silently skips paths that are spelled otherwise.
        """
        layout, place = self.layout, self.place
        paths = self.changed(before, after) if paths is None else paths

        def part(chosen: Sequence[str], lead: str, *style: str) -> Iterator[bytes]:
            command = ["diff-tree", "-r", "-p", *style, f"--src-prefix=a/{lead}", f"--dst-prefix=b/{lead}"]
            for some in batches(chosen):
                yield self.git(*command, before, after, "--", *(os.fsdecode(name_of(path, place)) for path in some))

        if patch:
            return b"".join(part(paths, "" if layout.whole else layout.prefix, "--binary"))
        own = part([path for path in paths if not path.startswith("../")], "", "-M", f"--relative={place}")
        beside = part([path for path in paths if path.startswith("../")], "../" * place.count("/"), "-M")
        return b"".join((*own, *beside))

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder of this process's own: an index in it leaves no lock behind for the next one."""
        folder = Path(tempfile.mkdtemp(prefix=f"scratch-{os.getpid()}-", dir=self.path.parent))
        try:
            yield folder
        finally:
            files.remove_tree(folder, ignore_errors=True)


def store_of(folder: Folder, state: State) -> Store:
    if state.worktree:
        return Store(Path(state.worktree.project), folder.store / "git", origin=folder.root)
    return Store(folder.root, folder.store / "git")


def checkout_of(folder: Folder) -> Store:
    """The user's own files, for a loop that works in a worktree."""
    return Store(folder.root, folder.store / "git", "home-index")


def entries_in(run: Callable[..., bytes], tree: str, paths: Iterable[str], place: str) -> dict[str, Entry]:
    """`run` runs git in the repository that has the tree, and `place` is where the project is in that tree."""
    wanted = {name_of(path, place): path for path in paths if path}
    wanted = {name: path for name, path in wanted.items() if not name.startswith((b"../", b"/"))}
    if not wanted:
        return {}
    narrow = sorted(map(os.fsdecode, wanted)) if len(wanted) <= 100 else []
    found = {}
    for row in split(run("ls-tree", "-r", "-z", "--full-tree", tree, "--", *narrow)):
        facts, name = row.split(b"\t", 1)
        mode, kind, blob = facts.decode().split()
        if name in wanted and kind == "blob":
            found[wanted[name]] = Entry(mode, blob)
    return found


def index_rows(entries: Mapping[str, Entry | None], place: str, hash_length: int) -> bytes:
    """The input of `git update-index -z --index-info`, with the removals first."""
    gone = Entry("0", "0" * hash_length)
    return join(sorted(f"{' '.join(e or gone)}\t".encode() + name_of(path, place) for path, e in entries.items()))
