"""The work of install.sh and install.ps1: install or update the program, then run its `install`.

Standard library only. Hooks hold the program's path, so an update happens in place, by the tool that installed it;
a copy of the old environment is put back if the new one does not run.
"""

import argparse
import filecmp
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

NAME = "loop-engineer"
HERE = Path(__file__).resolve().parent
WINDOWS = sys.platform == "win32"
EXE = ".exe" if WINDOWS else ""
PROGRAMS = (NAME + EXE, "init-loop" + EXE)
DATA = Path(os.environ.get("LOCALAPPDATA" if WINDOWS else "XDG_DATA_HOME") or Path.home() / ".local/share") / NAME
BACKUP = DATA / "previous"
OPTIONS = {
    "all": "every host",
    "update": "render the files again for every installed host",
    "project": "set the hosts up in this project, not for the user",
    "dry-run": "say what would happen, and change nothing",
    "force": "replace host files that are not ours, after backing them up",
    "no-hooks": "install no stop hook",
    "allow": "pre-approve the loop's own commands in the host's settings",
}


class Failure(Exception):
    """Its message names the cause and the fix."""


class Route(NamedTuple):
    tool: str  # uv, pipx or venv
    venv: Path
    bin: Path

    def script(self, name: str) -> Path:
        return self.venv / ("Scripts" if WINDOWS else "bin") / name


def main() -> int:
    source, flags = read_arguments()
    route = choose_route()
    refuse_strangers(route)
    program = route.bin / PROGRAMS[0]
    if "--dry-run" in flags:
        say(f"Would install the program with {route.tool} in {route.venv}, as {program}.")
        if not runs(program):
            say(f"Would then run: {shlex.join([NAME, 'install', *(flag for flag in flags if flag != '--dry-run')])}")
            return 0
    else:
        say(f"Installing the program with {route.tool} in {route.venv}")
        with undone_on_failure(route):
            install(route, requirement(source))
            expose(route)
            if not runs(program, errors=None):
                raise Failure("The new version does not start; its error is above.")
        say(f"Installed {program}")
    code = subprocess.run([program, "install", *flags]).returncode
    advise_on_path(program)
    return code


def read_arguments() -> tuple[str, list[str]]:
    """The source, and the flags for `loop-engineer install`. A mistyped one stops us before anything is installed."""
    parser = argparse.ArgumentParser("install", description="With no host: Claude Code.", allow_abbrev=False)
    hosts = {file.stem: "set this host up" for file in sorted(HERE.glob("*.toml"))}
    for name, meaning in (hosts | OPTIONS).items():
        parser.add_argument(f"--{name}", action="append_const", dest="flags", const=f"--{name}", help=meaning)
    parser.add_argument("--source", default=str(HERE.parent), help="a git URL or a checkout; needed when piped")
    arguments = parser.parse_args()
    return arguments.source, arguments.flags or []


def requirement(source: str) -> str:
    """Always a folder or a git URL: the name on PyPI is a stranger's."""
    if os.path.isdir(source):
        folder = Path(source).resolve()
        return str(folder) if (folder / "pyproject.toml").exists() else f"git+{folder.as_uri()}"
    return "git+" + re.sub(r"^([^/:]+):(?!//)/?", r"ssh://\1/", source.removeprefix("git+"))  # git@host:path too


def choose_route() -> Route:
    """The one that installed us before, else the first to hand."""
    routes = []
    for tool, ask_venvs, ask_bin in (
        ("uv", "tool dir --color never", "tool dir --bin --color never"),
        ("pipx", "environment --value PIPX_LOCAL_VENVS", "environment --value PIPX_BIN_DIR"),
    ):
        if (venvs := ask(tool, ask_venvs)) and (bin := ask(tool, ask_bin)):
            routes.append(Route(tool, venvs / NAME, bin))
    routes.append(Route("venv", DATA / "venv", Path.home() / ".local/bin"))
    return next((route for route in routes if route.script(PROGRAMS[1]).exists()), routes[0])


def ask(tool: str, question: str) -> Path | None:
    """None if the tool is missing, or too old to answer."""
    if not (program := shutil.which(tool)):
        return None
    done = subprocess.run([program, *question.split()], capture_output=True)
    return None if done.returncode else Path(os.path.abspath(os.fsdecode(done.stdout.strip())))


def refuse_strangers(route: Route) -> None:
    if route.tool != "venv" and route.venv.exists() and not (route.script(PROGRAMS[1]).exists() or BACKUP.exists()):
        uninstall = "uv tool uninstall" if route.tool == "uv" else "pipx uninstall"
        raise Failure(f"{route.venv} holds another package of our name. Remove it first: {uninstall} {NAME}")
    for name in PROGRAMS:
        entry, script = route.bin / name, route.script(name)
        ours = entry.resolve() == script.resolve() or (
            entry.exists() and script.exists() and filecmp.cmp(entry, script, shallow=False)
        )
        if os.path.lexists(entry) and not ours:
            raise Failure(f"{entry} was put there by something else. Remove or rename it, then run this again.")


@contextmanager
def undone_on_failure(route: Route) -> Iterator[None]:
    program = route.script(PROGRAMS[0])
    if BACKUP.exists() and not runs(program):  # an update was killed outright
        restore(route)
    remove(BACKUP)
    if runs(program):
        draft = BACKUP.with_suffix(".part")
        remove(draft)
        shutil.copytree(route.venv, draft, symlinks=True)
        draft.rename(BACKUP)
    else:  # nothing to keep, as when its Python has been removed
        remove(route.venv)
    try:
        yield
    except BaseException:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        if BACKUP.exists():
            restore(route)
            say("The version that you had is still installed.")
        else:
            remove(route.venv)
            for name in PROGRAMS:
                (route.bin / name).unlink(missing_ok=True)
        raise
    remove(BACKUP)


def restore(route: Route) -> None:
    remove(route.venv)
    shutil.copytree(BACKUP, route.venv, symlinks=True, dirs_exist_ok=True)
    expose(route)
    remove(BACKUP)


def install(route: Route, requirement: str) -> None:
    """Reinstalls even if the version number is the same, as it is from one commit to the next."""
    fresh, python = not route.venv.exists(), getattr(sys, "_base_executable", sys.executable)
    if route.tool == "uv":
        force = ["--force"] if fresh else []  # over our own links to an environment that is gone
        call("uv", "tool", "install", "--quiet", *force, "--reinstall-package", NAME, requirement)
    elif route.tool == "pipx":
        call("pipx", "install", "--quiet", *(["--python", python] if fresh else ["--force"]), requirement)
    else:
        if fresh:
            fix = "On Debian and Ubuntu, install python3-venv; or install uv."
            call(python, "-I", "-m", "venv", str(route.venv), fix=fix)
        pip = [str(route.script("python" + EXE)), "-I", "-m", "pip", "--disable-pip-version-check", "--quiet"]
        call(*pip, "install", requirement)
        if not fresh:
            call(*pip, "install", "--force-reinstall", "--no-deps", requirement)


def call(program: str, *arguments: str, fix: str = "Fix that, then run this again.") -> None:
    if subprocess.run([shutil.which(program) or program, *arguments]).returncode:
        raise Failure(f"The program could not be installed; the cause is above. {fix}")


def expose(route: Route) -> None:
    """Put the programs in the folder for PATH, unless the tool has."""
    route.bin.mkdir(parents=True, exist_ok=True)
    for name in PROGRAMS:
        entry, script = route.bin / name, route.script(name)
        if WINDOWS:  # links need a privilege there, and a launcher holds its Python's path
            if not (entry.exists() and filecmp.cmp(entry, script, shallow=False)):
                shutil.copy2(script, entry)
        elif not entry.is_symlink():
            entry.symlink_to(script)


def runs(program: Path, errors: int | None = subprocess.DEVNULL) -> bool:
    try:
        return not subprocess.run([program, "install", "--help"], stdout=subprocess.DEVNULL, stderr=errors).returncode
    except OSError:
        return False


def advise_on_path(program: Path) -> None:
    found, folder = shutil.which(NAME), str(program.parent)
    if found and os.path.samefile(found, program):
        return
    say(f"Another {NAME} comes first on PATH: {found}" if found else f"{folder} is not on PATH.")
    if WINDOWS:
        say(f"Put {folder} first in Path, under 'Edit environment variables for your account'.")
    elif os.environ.get("SHELL", "").endswith("fish"):
        say(f"Run: fish_add_path --move {shlex.quote(folder)}")
    else:
        say(f'Add this line to your shell\'s profile:\n  export PATH={shlex.quote(folder)}:"$PATH"')


def remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def say(text: str) -> None:
    print(text, flush=True)


if __name__ == "__main__":
    for ending in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, ending):
            signal.signal(getattr(signal, ending), signal.default_int_handler)
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
    except (Failure, OSError) as error:
        print(f"install: {error}", file=sys.stderr)
        sys.exit(2)
