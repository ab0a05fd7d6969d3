"""What a new worktree needs besides the files in git: ignored files, and a Python that imports its code."""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from loop_engineer.base import files, process
from loop_engineer.engine.types import Worktree
from loop_engineer.git.command import git, split

INCLUDE = ".worktreeinclude"
_ENVIRONMENTS = (".venv", "venv")
_DEPENDENCIES = ("node_modules", "vendor", *_ENVIRONMENTS)
_LITTER = (".pyc", ".log", ".DS_Store", ".coverage", ".swp")
_BIN, _PYTHON = ("Scripts", "python.exe") if os.name == "nt" else ("bin", "python")
_ASK = "import json, sys, sysconfig; print(json.dumps([sysconfig.get_path('purelib'), *sys.path]))"


def supply(root: Path, worktree: Worktree, *, with_pip: bool) -> Worktree:
    """`with_pip`: something is about to be installed, and must not land in the user's own Python."""
    project, top = Path(worktree.project), Path(worktree.top)
    home = root.parents[len(project.relative_to(top).parts) - 1] if project != top else root
    name = next((name for name in _ENVIRONMENTS if (root / name / _BIN / _PYTHON).exists()), None)
    python = str(root / name / _BIN / _PYTHON) if name else shutil.which("python3") or shutil.which("python")
    known = _ask(python, top) if python else []
    paths: dict[str, tuple[str, ...]] = {}
    if python and known and (name or with_pip):
        _layer(Path(python), known, layer := project / (name or ".venv"))
        paths["PATH"] = (str(layer / _BIN),)
    # An editable install points at the main checkout; PYTHONPATH is searched before it.
    inside = (Path(entry).relative_to(home) for entry in known[1:] if entry and Path(entry).is_relative_to(home))
    folders = [top / entry for entry in inside if "site-packages" not in entry.parts]
    if any((root / marker).exists() for marker in ("pyproject.toml", "setup.py", "setup.cfg")):
        folders += [project / "src", project]
    if found := tuple(dict.fromkeys(str(folder) for folder in folders if folder.is_dir())):
        paths["PYTHONPATH"] = found
    for source, target in {home: top, root: project}.items():
        _include(source, target, skip=name)
    return replace(worktree, search_paths=paths)


def lacking(root: Path, worktree: Worktree) -> list[str]:
    """The project's ignored settings files and dependency folders that the worktree does not have."""
    listed = split(git(root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"))
    found = []
    for name in (os.fsdecode(name).rstrip("/") for name in listed):
        path = root / name
        if name.startswith("loop-stack") or name.endswith(_LITTER) or os.path.lexists(Path(worktree.project, name)):
            continue
        if path.name in _DEPENDENCIES or (path.is_file() and path.stat().st_size <= files.MB):
            found.append(name)
    return [name for name in found if Path(worktree.project, name).parent.is_dir()]


@contextmanager
def lent(root: Path, project: Path, names: Sequence[str]) -> Iterator[None]:
    """Files are copied, so that a check cannot change the user's; dependency folders are too large for that."""
    try:
        for name in names:
            with suppress(OSError):
                if (root / name).is_dir():
                    (project / name).symlink_to(root / name, target_is_directory=True)
                else:
                    shutil.copy2(root / name, project / name)
        yield
    finally:
        for name in names:
            with suppress(OSError):
                (project / name).unlink()


def _include(source: Path, target: Path, skip: str | None) -> None:
    """The file has the syntax of .gitignore."""
    if not (source / INCLUDE).is_file():
        return
    rules = [rule.strip() for rule in files.read_text(source / INCLUDE, 100 * files.KB).splitlines()]
    patterns = [f"--exclude={rule}" for rule in rules if rule and not rule.startswith("#")]
    for name in map(
        os.fsdecode, split(git(source, "ls-files", "-z", "--others", "--ignored", *patterns)) if patterns else ()
    ):
        if {"loop-stack", skip} & set(Path(name).parts) or os.path.lexists(target / name):
            continue
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        if name.endswith("/"):  # a nested repository
            shutil.copytree(source / name, target / name, symlinks=True)
        else:
            shutil.copy2(source / name, target / name, follow_symlinks=False)


def _ask(python: str, cwd: Path) -> list[str]:
    """Where this Python installs packages, then where it looks for them."""
    with suppress(OSError, ValueError):
        # From the folder above, so that no file of the project can stand in for a module.
        return list(json.loads(process.run([python, "-c", _ASK], cwd.parent, timeout=60).stdout))
    return []


def _layer(python: Path, known: list[str], layer: Path) -> None:
    """A virtual environment that sees the user's packages, and takes new ones itself."""
    if layer.exists():
        return
    made = process.run([str(python), "-m", "venv", "--without-pip", str(layer)], layer.parent)
    own = _ask(str(layer / _BIN / _PYTHON), layer) if made.code == 0 else []
    if not own:
        return
    sites = [entry for entry in dict.fromkeys(known) if entry.endswith("-packages")]
    files.write(
        Path(own[0], "loop-engineer.pth"), "".join(f"import site; site.addsitedir({site!r})\n" for site in sites)
    )
    files.write(layer / ".gitignore", "*\n")
    shebang = f"#!{layer / _BIN / _PYTHON}\n".encode()
    for name in ("pip", "pip3"):
        files.write(
            layer / _BIN / name, shebang + b"import runpy\nrunpy.run_module('pip', run_name='__main__')\n", 0o755
        )
    for script in python.parent.iterdir() if (python.parent.parent / "pyvenv.cfg").exists() else ():
        if script.is_file() and not os.path.lexists(twin := layer / _BIN / script.name):
            with script.open("rb") as file:
                if file.readline(1000).startswith(b"#!" + os.fsencode(python.parent)):
                    files.write(twin, shebang + file.read(), 0o755)
                else:
                    with suppress(OSError):
                        twin.symlink_to(script)
