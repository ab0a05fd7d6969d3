"""Make the Python in a copy of a project import the copy's code, wherever the user's environment lies."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from loop_engineer.base import files, process, system
from loop_engineer.git import dependencies

BIN, PYTHON = ("Scripts", "python.exe") if os.name == "nt" else ("bin", "python")
HIDDEN = "LOOP_ENGINEER_HIDDEN_PATH"  # checks/hooks/sitecustomize.py takes these folders off `sys.path`
_PACKAGING = ("pyproject.toml", "setup.py", "setup.cfg")
_PYTHONS_OWN = re.compile(r"-packages(/|$)|/lib/python\d")
_ASK = "import json, sys; print(json.dumps(sys.path[1:]))"
_MAKE_LAUNCHERS = """
import sys
from pip._vendor.distlib.scripts import ScriptMaker
maker = ScriptMaker(None, sys.argv[1])
maker.clobber, maker.variants = True, {""}
maker.make_multiple([name + " = pip._internal.cli.main:main" for name in sys.argv[2:]])
"""
_PIPS = ("pip", "pip3")


def search_paths(
    source: Path, target: Path, project: Path, env: Mapping[str, str], finders: Path
) -> dict[str, tuple[str, ...]]:
    """By variable, the folders to search first. `project` lies in the copy `target`; `finders` is ours to fill."""
    known = [Path(entry) for entry in _ask(env, finders.parent)]
    leaks = [entry for entry in known if entry.is_relative_to(source) and not _PYTHONS_OWN.search(entry.as_posix())]
    first = [target / entry.relative_to(source) for entry in leaks]
    # An editable install may load a module by a table of paths. A copy of that table is found before the user's.
    for finder in (file for entry in known for file in entry.glob("_*editable*.py")):
        text = finder.read_text("utf-8", errors="replace")
        if (new := dependencies.moved(text, {str(source): str(target)})) != text:
            files.write(finders / finder.name, new)
    return _importing(project, [finders, *first]) | ({HIDDEN: tuple(map(str, leaks))} if leaks else {})


def environment_of(project: Path, top: Path) -> Path | None:
    """The nearest virtual environment, up to the repository's top."""
    folders = (folder for folder in (project, *project.parents) if folder.is_relative_to(top))
    found = (folder / name for folder in folders for name in dependencies.ENVIRONMENTS)
    return next((one for one in found if (one / BIN / PYTHON).exists()), None)


def with_own_pip(project: Path, top: Path, env: Mapping[str, str]) -> None:
    """Something is about to be installed, and must not land in the user's own Python."""
    if not (own := environment_of(project, top) or _layer(project / ".venv", env)):
        return
    scripts = own / BIN
    if not system.WINDOWS:
        script = f"#!{scripts / PYTHON}\nimport runpy\nrunpy.run_module('pip', run_name='__main__')\n"
        for name in (name for name in _PIPS if not (scripts / name).exists()):
            files.write(scripts / name, script, 0o755)
    # Windows runs no script by its first line, and a copied launcher may still start the user's Python.
    elif process.run([str(scripts / PYTHON), "-I", "-c", _MAKE_LAUNCHERS, str(scripts), *_PIPS], own, env).code:
        for name in _PIPS:  # it has no pip, or one without launchers; PATH must not lead on to the user's
            files.remove(scripts / f"{name}.exe")
            files.write(scripts / f"{name}.cmd", '@"%~dp0python.exe" -m pip %*\r\n')


def _importing(project: Path, first: list[Path]) -> dict[str, tuple[str, ...]]:
    """PYTHONPATH is searched before a package that is installed from the user's folder."""
    packaged = any((project / name).exists() for name in _PACKAGING)
    folders = [*first, *([project / "src" if (project / "src").is_dir() else project] if packaged else [])]
    found = tuple(dict.fromkeys(str(folder) for folder in folders if folder.is_dir()))
    return {"PYTHONPATH": found} if found else {}


def _python(env: Mapping[str, str], cwd: Path) -> str | None:
    """On Windows an environment has no `python3`, and the one on PATH often only opens the Store."""
    names = ("python", "python3") if system.WINDOWS else ("python3", "python")
    return next(filter(None, (process.find(name, cwd, env) for name in names)), None)


def _ask(env: Mapping[str, str], cwd: Path) -> list[str]:
    """Where the Python on PATH looks for modules. No file of the project may be in `cwd`, to stand in for one."""
    with suppress(OSError, ValueError):
        if python := _python(env, cwd):
            return list(json.loads(process.run([python, "-c", _ASK], cwd, env, timeout=60).stdout))
    return []


def _layer(layer: Path, env: Mapping[str, str]) -> Path | None:
    """A virtual environment that sees the user's packages, and takes new ones itself."""
    if (
        not (python := _python(env, layer.parent))
        or process.run([python, "-m", "venv", "--without-pip", str(layer)], layer.parent).code
    ):
        return None
    sites = [entry for entry in dict.fromkeys(_ask(env, layer)) if entry.endswith("-packages")]
    for own in (*layer.glob("lib/*/site-packages"), *layer.glob("Lib/site-packages")):
        files.write(own / "loop-engineer.pth", "".join(f"import site; site.addsitedir({site!r})\n" for site in sites))
    files.write(layer / ".gitignore", "*\n")
    scripts = Path(python).parent
    for script in scripts.iterdir() if (scripts.parent / "pyvenv.cfg").exists() else ():
        if script.is_file() and not os.path.lexists(twin := layer / BIN / script.name):
            with script.open("rb") as file:
                if file.readline(1000).startswith(b"#!" + os.fsencode(scripts)):
                    files.write(twin, f"#!{layer / BIN / PYTHON}\n".encode() + file.read(), 0o755)
                elif system.WINDOWS:  # where a link takes a privilege
                    files.write(twin, dependencies.moved_file(script.read_bytes(), {str(scripts): str(layer / BIN)}))
                else:
                    with suppress(OSError):
                        twin.symlink_to(script)
    return layer
