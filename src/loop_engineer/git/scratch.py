"""A loop's scratch copy of the project, under the temporary folder, which is moved from one tree to another."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from loop_engineer.base import files
from loop_engineer.git import dependencies, snapshots
from loop_engineer.git.command import attempt, git, repository
from loop_engineer.git.snapshot_store import Store
from loop_engineer.store.paths import STACK, Folder

_PREFIX = "loop-engineer-scratch-"


class Scratch:
    """Besides a tree it holds the project's dependency folders and its small ignored files, all as copies."""

    def __init__(self, folder: Folder, store: Store) -> None:
        self._store, self._home = store, _recorded(folder) or _make(folder)
        self.project = self._home / "copy" / store.project.name
        self.ignored_files: list[str] = []

    def prepare(self, tree: str) -> None:
        """`tree` is the latest snapshot, which tells the project's own files from the rest."""
        if not self.project.exists():
            self._clone()
        self.check_out(tree)
        source, record = self._store.project, self._home / "dependencies.json"
        others = [os.fsdecode(name) for name in snapshots.left_out(self._store) if not name.startswith(STACK.encode())]
        folders = [name.rstrip("/") for name in others if _is_dependency(source / name)]
        stamps = {name: dependencies.stamp(source / name) for name in folders}
        known = msgspec.json.decode(record.read_bytes()) if record.exists() else {}
        record.unlink(missing_ok=True)  # so that a copy which is cut short is made again
        dependencies.copy(source, self.project, [name for name in folders if known.get(name) != stamps[name]])
        files.write(record, msgspec.json.encode(stamps))
        for name in others:
            path = source / name
            if path.is_file() and not path.is_symlink() and path.stat().st_size <= snapshots.MAX_FILE:
                with suppress(OSError):  # unreadable, or gone since
                    (self.project / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(path, self.project / name)
                    self.ignored_files.append(name)

    def check_out(self, tree: str) -> None:
        """Changed files get a new time, which build tools need."""
        self.project.mkdir(parents=True, exist_ok=True)
        env = {"GIT_WORK_TREE": str(self.project), "GIT_INDEX_FILE": str(self._home / "index")}
        (self._home / "index.lock").unlink(missing_ok=True)  # only one gate runs at a time, so this is a killed one's
        self._store.git("read-tree", "--reset", "-u", tree, env=env)

    def moved(self, text: str) -> str:
        return dependencies.moved(text, {str(self._store.project): str(self.project)})

    def environment(self, env: Mapping[str, str], command: str) -> dict[str, str]:
        """Programs find the copy's code and tools, and install into nothing that is the user's."""
        own = {name: self.moved(value) for name, value in env.items()}
        own |= {"PWD": str(self.project), "UV_NO_SYNC": "1", "CARGO_TARGET_DIR": str(self._home / "target")}
        if "tox" not in command and "nox" not in command:  # these install only into folders of their own
            own["PIP_DRY_RUN"] = "1"
        if not any((self.project / name).is_dir() for name in (".venv", "venv")):
            # An editable install elsewhere points at the user's folder, and PYTHONPATH is searched before it.
            packaged = any((self.project / name).exists() for name in ("pyproject.toml", "setup.py", "setup.cfg"))
            top = self.project / "src" if (self.project / "src").is_dir() else self.project
            own |= {"PYTHONPATH": os.pathsep.join(filter(None, (own.get("PYTHONPATH"), str(top))))} if packaged else {}
        return own

    def _clone(self) -> None:
        """For tests that ask git about the project. It borrows objects, and has no remote to push to."""
        if (repo := repository(self._store.project)) and repo.head and not repo.prefix:
            clone = ("clone", "--quiet", "--shared", "--no-checkout", "--template=", str(repo.top), str(self.project))
            if not attempt(self._home, *clone).code:
                attempt(self.project, "remote", "remove", "origin")
                git(self.project, "read-tree", "HEAD")


def remove(folder: Folder) -> None:
    if home := _recorded(folder):
        shutil.rmtree(home, ignore_errors=True)
    folder.runtime("scratch").unlink(missing_ok=True)


def _is_dependency(path: Path) -> bool:
    return path.is_dir() and (path.name in dependencies.FOLDERS or path.suffix == ".egg-info")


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
