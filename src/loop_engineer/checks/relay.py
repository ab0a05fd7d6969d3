"""Stands between a check and `go` or `cargo`, as a process of its own, to read a test run's whole output."""

import json
import os
import signal
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from loop_engineer.base import process
from loop_engineer.checks import recordings
from loop_engineer.checks.cargo import CargoTest
from loop_engineer.checks.go import GoTest
from loop_engineer.checks.validate import program

_QUERY_SECONDS = 60


def main() -> NoReturn:
    """Arguments: the inode of the check's output, then the command."""
    inode, *argv = sys.argv[1:]
    results = os.environ.get(recordings.RESULTS)
    env = recordings.without_hooks(os.environ)
    # A script may have passed PATH on without the variable that says what we added to it.
    folders = env.get("PATH", os.defpath).split(os.pathsep)
    env["PATH"] = os.pathsep.join(one for one in folders if not Path(one).parent.name.startswith(recordings.PREFIX))
    out, err = os.fstat(1), os.fstat(2)
    piped = str(out.st_ino) != inode  # to another program, which must see what it would see without us
    if program(argv[0]) == "go":
        reader: GoTest | CargoTest | None = GoTest.of(argv, env.get("GOFLAGS", ""), piped=piped)
    else:
        reader = CargoTest.of(argv, piped=piped) if os.path.samestat(out, err) else None
    if reader and results:
        sys.exit(_record(reader, env, Path(results) / f"{os.getpid()}-{program(argv[0])}.json"))
    if sys.platform == "win32":
        sys.exit(process.run(argv, Path.cwd(), env, stdin=sys.stdin.buffer, stdout=1, stderr=2).code)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execvpe(argv[0], argv, env)


def _record(reader: GoTest | CargoTest, env: Mapping[str, str], recording: Path) -> int:
    def ask(argv: list[str]) -> str:
        try:
            return process.run(argv, Path.cwd(), env, timeout=_QUERY_SECONDS).stdout.decode(errors="replace")
        except OSError:
            return ""

    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that the child is ended too
    source, sink = os.pipe()
    thread = threading.Thread(target=_pass_on, args=(source, reader), daemon=True)
    thread.start()
    stderr = sink if isinstance(reader, CargoTest) else 2  # cargo names each binary there
    code = process.run(reader.argv, Path.cwd(), env, stdin=sys.stdin.buffer, stdout=sink, stderr=stderr).code or 0
    os.close(sink)
    thread.join(process.GRACE_SECONDS)  # a process that a test left running may hold the pipe
    with suppress(Exception):  # output that we cannot read costs the results, never the check
        rows = reader.rows(ask)
        if reader.cut_short and not code:
            recording.touch()
        elif rows or (rows is not None and not code):
            recording.write_text(json.dumps(rows))
    return code if code >= 0 else 128 - code


def _pass_on(source: int, reader: GoTest | CargoTest) -> None:
    with open(source, "rb") as stream:
        for line in stream:
            descriptor, text = reader.read(line.decode(errors="surrogateescape"))
            with suppress(OSError):
                data = text.encode(errors="surrogateescape")
                while data:
                    data = data[os.write(descriptor, data) :]
