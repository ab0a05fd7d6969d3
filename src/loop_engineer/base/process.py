"""The one way to run a child process: so that it, and all that it starts, can be ended."""

import errno
import math
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Literal, NamedTuple

from loop_engineer.base import system

GRACE_SECONDS = 3
_CLOCK_SLACK = 5  # a process's start time is derived from the boot time, in whole seconds
_MARK = "LOOP_ENGINEER_TREE"
_ENDINGS = ".com;.exe;.bat;.cmd"

_TICK_SECONDS = 0.03

Stream = IO[bytes] | int
Child = subprocess.Popen[bytes]
Ending = Literal["exited", "timed out", "went silent", "stopped"]
PIPE, STDOUT, DEVNULL = subprocess.PIPE, subprocess.STDOUT, subprocess.DEVNULL


class Finished(NamedTuple):
    code: int | None  # None if we ended it
    ending: Ending
    stdout: bytes
    stderr: bytes


def run(
    argv: Sequence[str],
    cwd: Path,
    env: Mapping[str, str] | None = None,
    *,
    stdin: bytes | IO[bytes] = b"",
    stdout: Stream = PIPE,
    stderr: Stream = PIPE,
    timeout: float = math.inf,
    watch: Callable[[], Ending | None] | None = None,
    sweep: bool = False,
) -> Finished:
    """Run a program to its end, to the timeout, or until `watch` names an ending; then its whole tree is ended.

    With `sweep`, so is whatever it leaves running when it exits. A program that is watched takes a file as `stdin`.
    """
    mark, deadline, data = new_mark(), time.monotonic() + timeout, stdin if isinstance(stdin, bytes) else None
    source = PIPE if data else DEVNULL if isinstance(stdin, bytes) else stdin
    child = start(
        argv, cwd, marked(os.environ if env is None else env, mark), stdin=source, stdout=stdout, stderr=stderr
    )
    ending: Ending | None = None
    output = None
    try:
        while not ending:
            with suppress(subprocess.TimeoutExpired):
                output = child.communicate(data, _TICK_SECONDS if watch else None if timeout == math.inf else timeout)
            if child.poll() is not None:
                ending = "exited"
            else:
                ending = "timed out" if time.monotonic() >= deadline else watch() if watch else None
    finally:
        if (code := child.poll()) is None or sweep:
            end_tree(mark, child)
    try:
        out, err = output or child.communicate(timeout=1)
    except subprocess.TimeoutExpired as held:  # by a process that it left running
        out, err = held.output, held.stderr or b""
    return Finished(code, ending, out or b"", err or b"")


def start(
    argv: Sequence[str],
    cwd: Path,
    env: Mapping[str, str] | None = None,
    *,
    stdin: Stream = DEVNULL,
    stdout: Stream = DEVNULL,
    stderr: Stream = STDOUT,
) -> Child:
    """Start a program without a shell, apart from our terminal and its signals. Only for one that nobody waits for."""
    # Windows would look in our folder and on our PATH, not in the child's, and would find no .cmd file such as npm.
    program = find(argv[0], cwd, env) if system.WINDOWS else argv[0]
    if not program:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), argv[0])
    return subprocess.Popen(
        [program, *argv[1:]],
        cwd=cwd,
        env=env,
        stdin=stdin,
        stdout=stdout,
        stderr=stderr,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0) | getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def find(program: str, cwd: Path, env: Mapping[str, str] | None = None) -> str | None:
    """The file that `start` would run."""
    env = os.environ if env is None else env
    if not system.WINDOWS:
        return shutil.which(str(cwd / program) if "/" in program else program, path=env.get("PATH"))
    program = program.replace("\\", "/")
    endings = [ending for ending in (env.get("PATHEXT") or _ENDINGS).lower().split(";") if ending]
    names = [program] if program.lower().endswith(tuple(endings)) else [program + ending for ending in endings]
    # Unlike cmd, `cwd` comes last: a project's own git.bat must not stand in for git.
    folders = [] if "/" in program else [entry.strip('"') for entry in env.get("PATH", "").split(os.pathsep) if entry]
    places = (os.path.abspath(cwd / folder / name) for folder in (*folders, "") for name in names)
    return next(filter(os.path.isfile, places), None)


def own_command(module: str = "loop_engineer") -> list[str]:
    """Run one of our modules. -P keeps the project's own files from shadowing what we import."""
    return [sys.executable, "-P", "-m", module]


def new_mark() -> str:
    """Starts with the time, so that `end_tree` need not look into any older process."""
    return f"{int(time.time())}_{os.urandom(6).hex()}"


def marked(env: Mapping[str, str], mark: str) -> dict[str, str]:
    """An environment by which `end_tree` knows a descendant, even one that left its parent and its group."""
    return {**env, f"{_MARK}_{mark}": "1"}


def end_tree(mark: str, child: Child | None = None) -> None:
    """End `child`, its descendants and every process with the mark: politely, then by force."""
    import psutil

    since = int(mark.split("_")[0]) - _CLOCK_SLACK
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.create_time() >= since and f"{_MARK}_{mark}" in process.environ():
                found.append(process)
    if child and child.poll() is None:
        with suppress(psutil.Error):
            found.append(psutil.Process(child.pid))
    for parent in tuple(found):
        with suppress(psutil.Error):
            found += parent.children(recursive=True)
    for process in set(found):
        with suppress(psutil.Error):
            process.terminate()
    for process in psutil.wait_procs(set(found), timeout=GRACE_SECONDS)[1]:
        with suppress(psutil.Error):
            process.kill()
    if child:
        if sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)
        child.wait()
