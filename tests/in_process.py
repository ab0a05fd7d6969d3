"""Run the command line, and the worker that runs gates, in this process: Python's start-up would be most of a test."""

import contextlib
import io
import os
import subprocess
import sys
import threading
from unittest import mock

from loop_engineer import __main__
from loop_engineer.core import worker


def run(argv, cwd, env, stdin):
    """As `subprocess.run` would, with the same folder, variables and streams."""
    assert threading.current_thread() is threading.main_thread(), "threads share these: mark the test `processes`"
    streams = [io.TextIOWrapper(io.BytesIO(data), "utf-8", write_through=True) for data in (stdin.encode(), b"", b"")]
    code = 0
    with (
        contextlib.chdir(cwd),
        mock.patch.dict(os.environ, env, clear=True),
        mock.patch.multiple(sys, argv=list(map(str, argv)), stdin=streams[0], stdout=streams[1], stderr=streams[2]),
        mock.patch.object(worker, "wait", _work_here),
    ):
        try:
            __main__.main()
        except SystemExit as exit:
            code = exit.code
    stdout, stderr = (stream.buffer.getvalue().decode().replace("\r\n", "\n") for stream in streams[1:])
    return subprocess.CompletedProcess(argv, code, stdout, stderr)


def _work_here(folder, *_):
    worker.work(folder)
    return True
