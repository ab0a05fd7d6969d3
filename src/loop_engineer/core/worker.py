"""The detached worker: gates and commits, which may outlast the command that asked for them."""

import time
from collections.abc import Callable

from loop_engineer.base.errors import UserError
from loop_engineer.base.files import is_held, locked
from loop_engineer.core import background
from loop_engineer.core.effects import perform
from loop_engineer.engine.schedule import Deliver, MakeCommit, RunGate, next_move
from loop_engineer.store.journal import Journal, ended, opened
from loop_engineer.store.paths import Folder

Job = RunGate | MakeCommit | Deliver


def wait(folder: Folder, deadline: float, interrupted: Callable[[], bool] = bool) -> bool:
    """Start the worker unless it runs, and wait for it. False if it is still at work at the deadline."""
    lock, log = folder.runtime("worker"), folder.runtime("worker-log")
    child = None
    if not is_held(lock):
        with log.open("wb") as output:
            child = background.start(__spec__.name, folder, output)
    while child.poll() is None if child else is_held(lock):
        if time.monotonic() >= deadline or interrupted():
            return False
        time.sleep(0.02)
    if child and child.returncode:
        Journal(folder)  # if the loop itself is gone, this says so
        cause = log.read_text("utf-8", errors="replace").strip()[-1000:] if log.exists() else ""
        raise UserError(cause or "The process that runs the checks was ended. Nothing is lost: run this again.")
    return True


def work(folder: Folder) -> None:
    """Do jobs for as long as they are the loop's next move. The loop's lock is held only to record one."""
    from loop_engineer.checks.execute import Stopped

    with locked(folder.runtime("worker"), timeout=0.1) as alone:
        while alone and isinstance(job := next_move(state := Journal(folder).state), Job):
            try:
                facts = perform(folder, state, job, ended(folder))
            except Stopped:
                return
            with opened(folder) as journal:
                if next_move(journal.state) == job and journal.state.snapshot == state.snapshot:
                    journal.record(*facts)


if __name__ == "__main__":
    background.main(work)
