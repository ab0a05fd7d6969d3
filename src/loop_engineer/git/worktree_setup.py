"""What a new worktree needs besides the files in git: dependencies, ignored files, and a Python that imports its code.

All are copies. Through a link, an agent would change the user's own.
"""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from loop_engineer.base import files
from loop_engineer.engine.types import Worktree
from loop_engineer.git import dependencies, python_paths, snapshots
from loop_engineer.git.command import git, split
from loop_engineer.git.names import above
from loop_engineer.git.snapshot_store import Store

INCLUDE = ".worktreeinclude"
MAX_TRIAL = 200 * files.MB
_LITTER = (".pyc", ".log", ".DS_Store", ".coverage", ".swp", "cache", "__pycache__", ".hypothesis", "target")
_MODULES = (".py", ".pyi", ".so", ".pyd")
_BUILT = ("dist", "build", "lib", "out")
_SCRIPTS = (".js", ".cjs", ".mjs", ".ts", ".cts", ".mts")


def supply(
    checkout: Store, worktree: Worktree, env: Mapping[str, str], install: Sequence[str], earlier: Store | None = None
) -> Worktree:
    """`install` is the command that is about to run there, which makes its own dependency folders but Python's.

    The worktree of an `earlier` loop has what its agents installed, so its folders are copied where it is still there.
    """
    project, top = Path(worktree.project), Path(worktree.top)
    source, target = checkout.root, above(project, checkout.place)
    snapshots.take(checkout)
    others = snapshots.left_out(checkout)
    lender, held = (
        (earlier.root, snapshots.left_out(earlier)) if earlier and earlier.root.is_dir() else (source, others)
    )
    # Through an absolute link into the checkout, an agent would write to the user's own file.
    listed = (top / os.fsdecode(name) for name in split(git(top, "ls-files", "-z", "-co", "--exclude-standard")))
    users = above(checkout.project, checkout.layout.prefix)
    dependencies.repoint(filter(Path.is_symlink, listed), {str(users): str(top)})
    folders = dependencies.among(lender, held)
    folders = [name for name in folders if not install or (lender / name / "pyvenv.cfg").exists()]
    dependencies.copy(lender, target, folders)
    built = (name for name in held if not install and name.rstrip("/") not in folders and _is_built(lender, name))
    copied = [*(target / name for name in folders), *(_copy(lender / name, target / name) for name in built)]
    for name in others:
        if name.endswith(_MODULES) and (source / name).with_name("__init__.py").exists():  # as `_version.py` is
            copied.append(_copy(source / name, target / name))
    for here, there in {users: top, checkout.project: project}.items():
        copied += _include(here, there)
    if any(Path(word).name.lower().removesuffix(".exe").rstrip("0123456789.") == "pip" for word in install):
        python_paths.with_own_pip(project, target, env)
    paths: dict[str, tuple[str, ...]] = {}
    if own := python_paths.environment_of(project, target):
        paths["PATH"] = (str(own / python_paths.BIN),)
    finders = (top / ".git" if (top / ".git").is_dir() else checkout.path.parent) / "finders"
    paths |= python_paths.search_paths(source, target, project, dependencies.searching(env, paths), finders)
    supplied = {*worktree.supplied, *(Path(os.path.relpath(path, project)).as_posix() for path in copied)}
    return replace(worktree, search_paths=paths, supplied=tuple(sorted(supplied)))


def bring(checkout: Store, worktree: Worktree, names: Sequence[str]) -> None:
    """Copy those of these files and folders that git ignores. A host's settings there hold the user's prohibitions."""
    top = above(checkout.project, checkout.layout.prefix)
    for here, there in {top: Path(worktree.top), checkout.project: Path(worktree.project)}.items():
        if present := [name for name in names if (here / name).exists()]:
            listed = git(here, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", *present)
            for name in map(os.fsdecode, split(listed)):
                _copy(here / name, there / name)


def lacking(checkout: Store, worktree: Worktree) -> list[str]:
    """The user's ignored files, folders and child repositories that the worktree does not have."""
    found = []
    for name in snapshots.left_out(checkout):
        path = Path(os.path.relpath(checkout.root / name, checkout.project)).as_posix()
        there = Path(worktree.project, path)
        wanted = not path.endswith(_LITTER) and not os.path.lexists(there) and there.parent.is_dir()
        if wanted and ((checkout.root / name).is_file() or any((checkout.root / name).glob("*"))):
            found.append(path)
    return found


@contextmanager
def trial(root: Path, project: Path, names: Sequence[str]) -> Iterator[None]:
    """For a while, the worktree has copies of those that are not too large."""
    try:
        for name in names:
            with suppress(OSError):
                if _is_small(root / name):
                    _copy(root / name, project / name)
        yield
    finally:
        for path in (project / name for name in names):
            shutil.rmtree(path, ignore_errors=True)
            with suppress(OSError):
                path.unlink()


def _is_built(top: Path, name: str) -> bool:
    """What a workspace's packages import from each other. A member may build beside its sources."""
    path = top / name
    if path.name.startswith(".") or path.name.endswith(_LITTER) or path.is_symlink():
        return False
    in_member = any((top / folder / "package.json").exists() for folder in Path(name).parents[:-1])
    usual = path.name in _BUILT and path.is_dir() and path.with_name("package.json").exists()
    script = path.suffix in _SCRIPTS or (in_member and any(file.suffix in _SCRIPTS for file in path.glob("*")))
    return (usual or (in_member and script)) and _is_small(path)


def _is_small(path: Path) -> bool:
    size = path.stat().st_size
    for folder, _, names in os.walk(path):
        size += sum(os.lstat(os.path.join(folder, name)).st_size + 4 * files.KB for name in names)
        if size > MAX_TRIAL:
            break
    return size <= MAX_TRIAL


def _copy(source: Path, target: Path) -> Path:
    """A link is copied as what it leads to."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        dependencies.copy(source.parent, target.parent, [source.name])
    elif source.exists():
        shutil.copy2(source, target)
    return target


def _include(source: Path, target: Path) -> Iterator[Path]:
    """The file has the syntax of .gitignore."""
    if not (source / INCLUDE).is_file():
        return
    rules = [rule.strip() for rule in files.read_text(source / INCLUDE, 100 * files.KB).splitlines()]
    patterns = [f"--exclude={rule}" for rule in rules if rule and not rule.startswith("#")]
    listed = split(git(source, "ls-files", "-z", "--others", "--ignored", *patterns)) if patterns else []
    names = [Path(os.fsdecode(name)) for name in listed]
    names = [name for name in names if "loop-stack" not in name.parts and not os.path.lexists(target / name)]
    whole = {
        Path(*name.parts[: n + 1])
        for name in names
        for n, part in enumerate(name.parts)
        if part in dependencies.FOLDERS
    }
    whole = {folder for folder in whole if whole.isdisjoint(folder.parents)}
    dependencies.copy(source, target, (str(folder) for folder in whole if not (target / folder).exists()))
    yield from (target / folder for folder in whole)
    yield from (_copy(source / name, target / name) for name in names if whole.isdisjoint(name.parents))
