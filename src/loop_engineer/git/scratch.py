"""A loop's scratch copy of the project, under the temporary folder, which is moved from one tree to another."""

import shutil
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from loop_engineer.base import files
from loop_engineer.base.sandbox import Sandbox
from loop_engineer.git import dependencies, python_paths, snapshots
from loop_engineer.git.command import attempt, git, repository
from loop_engineer.git.names import above
from loop_engineer.git.snapshot_store import Store
from loop_engineer.store.paths import Folder

_PREFIX = "loop-engineer-scratch-"


class Scratch:
    """Besides a tree it holds the project's dependency folders and its small ignored files, all as copies."""

    def __init__(self, folder: Folder, store: Store) -> None:
        self._store, self._home = store, _recorded(folder) or _make(folder)
        self._top = self._home / "copy" / store.root.name
        self.project = self._top / store.place
        self._paths: dict[str, tuple[str, ...]] | None = None

    def prepare(self, tree: str) -> None:
        """`tree` is the latest snapshot, which tells the project's own files from the rest."""
        if not self._top.exists():
            self._clone()
        self.check_out(tree)
        source, record, others = self._store.root, self._home / "dependencies.json", snapshots.left_out(self._store)
        stamps = {name: dependencies.stamp(source / name) for name in dependencies.among(source, others)}
        known = msgspec.json.decode(record.read_bytes()) if record.exists() else {}
        record.unlink(missing_ok=True)  # so that a copy which is cut short is made again
        dependencies.copy(source, self._top, [name for name in stamps if known.get(name) != stamps[name]])
        files.write(record, msgspec.json.encode(stamps))
        self.copy(name for name in others if name not in stamps)

    def copy(self, names: Iterable[str]) -> None:
        """By their names from the store's root."""
        self.put({name: self._store.root / name for name in names})

    def put(self, sources: Mapping[str, Path]) -> None:
        """Those that are small files or empty folders."""
        for path, copy in ((path, self._top / name) for name, path in sources.items()):
            if is_empty_folder(path):
                with suppress(OSError):
                    copy.mkdir(parents=True)
            elif path.is_file() and not path.is_symlink() and path.stat().st_size <= snapshots.MAX_FILE:
                with suppress(OSError):  # unreadable, or gone since
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(path, copy)

    def drop(self, names: Iterable[str]) -> None:
        for name in names:
            if (path := self._top / name).is_dir() and not path.is_symlink():
                files.remove_tree(path)
            else:
                path.unlink(missing_ok=True)

    def check_out(self, tree: str) -> None:
        """Changed files get a new time, which build tools need."""
        self._top.mkdir(parents=True, exist_ok=True)
        env = {"GIT_WORK_TREE": str(self._top), "GIT_INDEX_FILE": str(self._home / "index")}
        (self._home / "index.lock").unlink(missing_ok=True)  # only one gate runs at a time, so this is a killed one's
        self._store.git("read-tree", "--reset", "-u", tree, env=env)
        self.project.mkdir(parents=True, exist_ok=True)

    def moved(self, text: str) -> str:
        return dependencies.moved(text, {str(self._store.root): str(self._top)})

    def environment(self, env: Mapping[str, str], command: str) -> dict[str, str]:
        """Programs find the copy's code and tools, and install into nothing that is the user's."""
        own = {name: self.moved(value) for name, value in env.items() if name != python_paths.HIDDEN}
        own |= {"PWD": str(self.project), "UV_NO_SYNC": "1", "CARGO_TARGET_DIR": str(self._home / "target")}
        if "tox" not in command and "nox" not in command:  # these install only into folders of their own
            own["PIP_DRY_RUN"] = "1"
        if self._paths is None:
            users = above(self._store.origin, self._store.place) if self._store.origin else self._store.root
            self._paths = python_paths.search_paths(users, self._top, self.project, own, self._home / "finders")
        return dependencies.searching(own, self._paths)

    def opened(self, sandbox: Sandbox) -> Sandbox:
        """For a check that runs in the copy."""
        (self._home / "target").mkdir(exist_ok=True)
        return sandbox.protecting(self._home).allowing(self._top, self._home / "target")

    def _clone(self) -> None:
        """For tests that ask git about the project. It borrows objects, and has no remote to push to."""
        if (repo := repository(self._store.root)) and repo.head and not repo.prefix:
            clone = ("clone", "--quiet", "--shared", "--no-checkout", "--template=", str(repo.top), str(self._top))
            if not attempt(self._home, *clone).code:
                attempt(self._top, "remote", "remove", "origin")
                git(self._top, "read-tree", "HEAD")


def is_empty_folder(path: Path) -> bool:
    with suppress(OSError):
        return not path.is_symlink() and not any(path.iterdir())
    return False


def remove(folder: Folder) -> None:
    if home := _recorded(folder):
        files.remove_tree(home, ignore_errors=True)
    folder.runtime("scratch").unlink(missing_ok=True)


def _recorded(folder: Folder) -> Path | None:
    """Agents can write the record, so it counts only if it names a folder that we made for this loop."""
    with suppress(OSError):
        home = Path(folder.runtime("scratch").read_text("utf-8"))
        if home.name.startswith(_PREFIX) and (home / "owner").read_text("utf-8") == str(folder.root / folder.id):
            return home
    return None


def _make(folder: Folder) -> Path:
    home = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
    files.write(home / "owner", str(folder.root / folder.id))
    files.write(folder.runtime("scratch"), str(home))
    return home
