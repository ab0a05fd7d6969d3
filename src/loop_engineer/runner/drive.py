"""The runner's loop: ask for steps, take them to providers, and stop at a limit or a word from the user."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path

from loop_engineer.base import files, process
from loop_engineer.base.errors import UserError
from loop_engineer.base.files import is_held, locked
from loop_engineer.core import loop, pull_requests
from loop_engineer.engine import events as e
from loop_engineer.engine.limits import Stop, reached
from loop_engineer.engine.schedule import DEFAULT_WIDTH
from loop_engineer.engine.state import State
from loop_engineer.git import worktrees
from loop_engineer.prompts.briefs import Audience
from loop_engineer.runner import preflight, steps
from loop_engineer.runner.availability import Availability
from loop_engineer.runner.options import Options
from loop_engineer.runner.preflight import Env, Say
from loop_engineer.runner.steps import RunContext
from loop_engineer.store import batches
from loop_engineer.store.journal import Journal, ended
from loop_engineer.store.paths import WORKER, WORKERS_PROJECT, Folder
from loop_engineer.views import timeline

EXIT_CODES = {"done": 0, "reviewed": 0, "cancelled": 130}  # any other outcome is 1
UNAVAILABLE = 3
_CANCELLED = Stop("cancelled", "Stopped by the user.")


def drive(folder: Folder, options: Options, say: Say) -> int:
    """Drive a live loop to its outcome, and return the exit code."""
    with locked(folder.runtime("runner"), timeout=1) as alone, signals() as signalled:
        if not alone:
            raise UserError(f"Another `run` is driving {folder.id}. `loop-engineer status --watch` shows it.")
        mark = process.new_mark()
        files.write(folder.runtime("mark"), mark)  # lets a later command end our calls if we are killed
        run = _Run(
            folder,
            options,
            say,
            signalled,
            process.marked({**os.environ, WORKER: folder.id, WORKERS_PROJECT: str(folder.root)}, mark),
        )
        stop = run.until_stopped()
        run.book_time()
        status = loop.end(folder, stop.outcome, stop.reason, stop.limit) if stop else loop.end(folder)
        folder.runtime("mark").unlink(missing_ok=True)
    state = Journal(folder).state
    if options.pr and not stop and not _propose(folder, state, say):
        return 1
    worked = any(progress.result for progress in state.steps.values())
    return UNAVAILABLE if stop and stop.unavailable and not worked else EXIT_CODES.get(status.outcome or "", 1)


def _propose(folder: Folder, state: State, say: Say) -> bool:
    try:
        if state.last_commit and state.outcome != "cancelled":
            say(f"Pull request: {pull_requests.publish(folder)}")
    except UserError as error:
        say(f"{error} To try again: loop-engineer pr {folder.id}")
        return False
    return True


class _Run:
    def __init__(self, folder: Folder, options: Options, say: Say, signalled: threading.Event, env: Env) -> None:
        self.folder, self.options, self.say, self.signalled, self.env = folder, options, say, signalled, env
        self.booked = time.monotonic()
        self.began = self.booked - Journal(folder).state.run_seconds
        self.has_ended = ended(folder)

    def until_stopped(self) -> Stop | None:
        """None if the loop came to an outcome of its own."""
        if reason := preflight.prepare(
            self.folder, self.options, self.env, self.say, lambda: bool(self.interruption())
        ):
            return self.interruption() or Stop("blocked", reason)
        state = Journal(self.folder).state
        worktree, batch = state.worktree, batches.holding(self.folder, state.settings)
        batch = batch if batch and is_held(batch.runtime("runner")) else None  # else it was resumed by itself
        context = RunContext(
            folder=self.folder,
            options=self.options,
            workdir=Path(worktree.project) if worktree else self.folder.root,
            env=worktrees.environment(worktree, self.env),
            availability=Availability(self.began + self.options.limits.max_minutes * 60, batch),
            batch=batch,
            stopping=threading.Event(),
            say=self.say,
        )
        with ThreadPoolExecutor(DEFAULT_WIDTH * (len(self.options.models.reviewers) + 1)) as pool:
            try:
                return self.run_steps(context, pool)
            finally:
                context.stopping.set()

    def run_steps(self, context: RunContext, pool: ThreadPoolExecutor) -> Stop | None:
        orchestrator = loop.Orchestrator(
            Audience(headless=True), patience=10, interrupted=lambda: bool(self.interruption())
        )
        out: dict[Future[Stop | None], int] = {}
        tell = timeline.teller(Journal(self.folder).state, self.say)
        while not (stop := self.interruption()):
            answer = loop.advance(self.folder, orchestrator)
            tell(state := Journal(self.folder).state)
            if answer.outcome:
                return None
            due = [state.steps[step.id].step for step in answer.steps if step.id not in out.values()]
            if due and (limit := context.limit_of_cost(state)):
                if not out:  # calls under way are paid for, so they may finish
                    return limit
            else:
                out.update({pool.submit(steps.take, context, state, step): step.id for step in due})
            if answer.waiting and answer.waiting != "checks":
                self.signalled.wait(1)
            while out and not self.interruption():
                if finished := wait(out, 0.2, FIRST_COMPLETED).done:
                    for future in finished:
                        del out[future]
                        if stop := future.result():
                            return stop
                    break
                self.book_time(every=60)
            self.book_time(every=1)
        return stop

    def interruption(self) -> Stop | None:
        if self.signalled.is_set() or self.has_ended():
            return _CANCELLED
        return reached(self.options.limits, 0, time.monotonic() - self.began)

    def book_time(self, every: float = 0) -> None:
        """In instalments, so that a kill loses little of it."""
        if (seconds := time.monotonic() - self.booked) >= every:
            self.booked += seconds
            loop.record(self.folder, e.TimeUsed(round(seconds, 3)))


@contextmanager
def signals() -> Iterator[threading.Event]:
    signalled = threading.Event()
    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    # Under `nohup`, a hang-up stays ignored.
    heeded = [number for number in numbers if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, lambda *_: signalled.set()) for number in heeded}
    try:
        yield signalled
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
