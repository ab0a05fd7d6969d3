"""Drive a batch: start each ticket's loop when it is due, in a process of its own, and open its pull request.

Every step here can be repeated, so a supervisor that was killed is simply started again. It adopts the loops that
outlived it.
"""

import os
import shutil
import time
from collections import Counter
from collections.abc import Callable
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from loop_engineer.base import files, process
from loop_engineer.base.errors import UserError, explained
from loop_engineer.base.files import is_held, locked
from loop_engineer.base.templates import line, render
from loop_engineer.batch import conflicts
from loop_engineer.core import background, loop, pull_requests
from loop_engineer.engine import events as e
from loop_engineer.engine.limits import Limits, Stop, reached
from loop_engineer.engine.settings import SUCCESS, Base, Outcome
from loop_engineer.git import clones
from loop_engineer.git.command import attempt
from loop_engineer.notify import announce
from loop_engineer.runner.drive import signals
from loop_engineer.runner.preflight import Say
from loop_engineer.store import project
from loop_engineer.store.batches import Batch, Ticket
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import Folder
from loop_engineer.views import batches

TICK_SECONDS, LOOK_SECONDS = 0.05, 1
MAX_STARTS = 3  # of one loop whose process keeps dying
_CANCELLED = Stop("cancelled", "Stopped by the user.")


class Loops(NamedTuple):
    """How an ordinary loop is taken up and driven."""

    resume: Callable[[Folder], object]
    cancel: Callable[[Folder], object]
    runner: str  # the module that drives one


class _Seen(NamedTuple):
    """All that the supervisor keeps of a loop."""

    size: int  # of its journal
    outcome: Outcome | None
    cut_short: bool  # by a limit, the user or a provider, and not by anything in its work
    unpublished: bool
    branch: str | None
    commit: str | None  # its last
    events: int


def drive(batch: Batch, loops: Loops, say: Say) -> int:
    with locked(batch.runtime("runner"), timeout=1) as alone, signals() as signalled:
        if not alone:
            raise UserError(f"Another `run` is driving {batch.id}.")
        batch.runtime("cancel").unlink(missing_ok=True)
        files.write(batch.runtime("mark"), "")
        supervisor = _Supervisor(batch, loops, say)
        stop = supervisor.run(lambda: signalled.is_set() or batch.runtime("cancel").exists())
        batch.runtime("mark").unlink()
    table = batches.table(batch)
    announce.batch_ended(f"Batch {batch.id}: {table.tally}", table.news, "success" if table.succeeded else "warning")
    return 130 if stop is _CANCELLED else 0 if table.succeeded else 1


class _Supervisor:
    def __init__(self, batch: Batch, loops: Loops, say: Say) -> None:
        self.batch, self.record, self.loops, self.say = batch, batch.load(), loops, say
        self.by_id = {ticket.item.id: ticket for ticket in self.record.tickets}
        self.began = time.monotonic() - self.record.seconds
        self.children: dict[str, process.Child | None] = {}  # by loop; None for one that an earlier run started
        self.seen: dict[str, _Seen] = {}
        self.starts: Counter[str] = Counter()
        self.proposed: set[str] = set()

    def run(self, cancelled: Callable[[], bool]) -> Stop | None:
        limits, stop, looked = Limits(self.record.max_minutes, self.record.max_cost), None, 0.0
        while not (stop := _CANCELLED if cancelled() else reached(limits, 0, time.monotonic() - self.began)):
            if self.reap() or time.monotonic() - looked >= LOOK_SECONDS:
                looked, spent = time.monotonic(), reached(limits, self.batch.cost, 0)
                held = spent.reason if spent else self.batch.halted
                self.advance(may_start=not held)
                self.save()
                if not self.children:
                    self.record.reason = held
                    break
            time.sleep(TICK_SECONDS)
        if stop:
            self.record.reason = stop.reason
            self.end_all(stop)
        left = (t for t in self.record.tickets if (seen := self.look(t)) and (seen.cut_short or not seen.outcome))
        self.record.finished = not any(left) and not any(self.is_due(ticket) for ticket in self.record.tickets)
        self.record.reason = None if self.record.finished else self.record.reason
        self.record.conflicts = conflicts.among(
            [self.folder(ticket) for ticket in self.record.tickets if self.look(ticket)]
        )
        self.save()
        return stop

    def advance(self, *, may_start: bool) -> None:
        for ticket in self.record.tickets:
            if (
                (seen := self.look(ticket))
                and not seen.outcome
                and ticket.loop not in self.children
                and is_held(self.folder(ticket).runtime("runner"))
            ):
                self.children[self.folder(ticket).id] = None
        for proposing in (False, True):  # loops first, so that a slow server holds none up
            for ticket in (one for one in self.record.tickets if one.loop not in self.children):
                try:
                    with explained():
                        if proposing:
                            self.propose(ticket)
                        elif may_start and len(self.children) < self.record.jobs and self.is_due(ticket):
                            self.start(ticket)
                except UserError as error:
                    ticket.problem = str(error)
                    self.say(f"{ticket.item.id}: {line(ticket.problem)}")

    def is_due(self, ticket: Ticket) -> bool:
        starts = self.starts[ticket.item.id]
        if seen := self.look(ticket):
            return starts < MAX_STARTS if not seen.outcome else seen.cut_short and not starts
        needed = (self.look(self.by_id[need]) for need in ticket.item.needs)
        return not starts and all(one and one.outcome in SUCCESS for one in needed)

    def start(self, ticket: Ticket) -> None:
        self.starts[ticket.item.id] += 1
        ticket.problem = None
        if self.look(ticket) and (own := Journal(self.folder(ticket)).state.worktree) and not os.path.isdir(own.top):
            self.loops.cancel(self.folder(ticket))
            ticket.loop = None  # it was cleaned away, and so begins anew
        folder = self.folder(ticket) if self.look(ticket) else self.create(ticket)
        state = Journal(folder).state
        if state.steps or state.outcome or state.run_options is not None:
            self.loops.resume(folder)
        left = self.record.max_minutes - (time.monotonic() - self.began - state.run_seconds) / 60
        options = {**self.record.run.options, "max_minutes": max(left, 0.01), "max_cost": self.record.max_cost}
        loop.record(
            folder,
            replace(self.record.run, options=options),
            *(e.Warned(text, "provider") for text in self.record.warnings),
        )
        self.look(ticket)
        with folder.runtime("log").open("ab") as output:
            self.children[folder.id] = background.start(self.loops.runner, folder, output)
        self.say(f"{ticket.item.id} started, as {folder.id}: {ticket.item.title[:80]}")

    def create(self, ticket: Ticket) -> Folder:
        settings, item, root = self.record.settings, ticket.item, self.batch.root
        assert settings.backlog
        if ticket.loop:  # a kill came between taking its name and its first line
            shutil.rmtree(self.folder(ticket).path, ignore_errors=True)
        stem = project.slug(item.title if item.by_position else f"{item.id.replace('-', '')} {item.title}")
        names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
        taken = {one.loop for one in self.record.tickets}
        ticket.loop = ticket.loop or next(n for n in names if n not in taken and not project.is_taken(root, n))
        self.save()
        base = self.base_of(ticket)
        goal = render("ticket.md.j2", item=item, shared=settings.goal).strip()
        own = replace(
            settings, goal=goal, base=base, backlog=replace(settings.backlog, items=(replace(item, text=""),))
        )
        return loop.create(root, own, ticket.loop)

    def base_of(self, ticket: Ticket) -> Base | None:
        """The work that it needs and the batch's base lacks. Its branch may have been renamed or deleted."""
        base, root, found = self.record.settings.base, self.batch.root, []
        assert base
        for need in ticket.item.needs:
            seen = self.look(self.by_id[need])
            assert seen
            tip = clones.commit_of(root, f"refs/heads/{seen.branch}")
            if not (commit := tip or seen.commit):
                continue
            if not clones.commit_of(root, f"{commit}^{{commit}}"):
                raise UserError(
                    f"The commits of {need}, which it needs, are gone. Close {need} in the list once it is merged."
                )
            if attempt(root, "merge-base", "--is-ancestor", commit, base.commits[0]).code:
                found.append((commit, seen.branch if tip else base.branch))
        return Base(tuple(commit for commit, _ in reversed(found)), found[-1][1]) if found else base

    def propose(self, ticket: Ticket) -> None:
        seen = self.look(ticket)
        if (
            self.record.pr
            and seen
            and seen.unpublished
            and (key := f"{ticket.loop} {seen.events}") not in self.proposed
        ):
            self.proposed.add(key)
            self.say(f"{ticket.item.id} has its pull request: {pull_requests.publish(self.folder(ticket))}")

    def reap(self) -> bool:
        root = self.batch.root
        ended = [
            id
            for id, child in self.children.items()
            if (child.poll() is not None if child else not is_held(Folder(root, id).runtime("runner")))
        ]
        for ticket in (ticket for ticket in self.record.tickets if ticket.loop in ended):
            del self.children[self.folder(ticket).id]
            self.starts[ticket.item.id] = self.starts[ticket.item.id] or 1
            self.say(f"{ticket.item.id} ended: {(seen := self.look(ticket)) and seen.outcome or 'interrupted'}")
        return bool(ended)

    def end_all(self, stop: Stop) -> None:
        live = [self.folder(t) for t in self.record.tickets if (seen := self.look(t)) and not seen.outcome]
        for folder in live:
            loop.end(folder, stop.outcome, stop.reason, stop.limit)
        for folder in live:
            self.loops.cancel(folder)
        for child in filter(None, self.children.values()):
            child.wait()
        self.children.clear()

    def folder(self, ticket: Ticket) -> Folder:
        assert ticket.loop
        return Folder(self.batch.root, ticket.loop)

    def look(self, ticket: Ticket) -> _Seen | None:
        """None if it has no loop yet. A journal is read again only when it has grown, and its loop is not running."""
        if (old := self.seen.get(ticket.loop or "")) and ticket.loop in self.children:
            return old._replace(outcome=None)
        if not ticket.loop or not (journal := self.folder(ticket).journal).exists():
            return None
        if not old or old.size != journal.stat().st_size:
            size, state = journal.stat().st_size, Journal(self.folder(ticket)).state
            stopped = state.outcome == "blocked" and not state.halt and not state.open_questions
            cut_short = state.outcome == "cancelled" or (state.outcome == "exhausted" and bool(state.limit)) or stopped
            unpublished = bool(state.outcome and not cut_short and not state.published and state.last_commit)
            branch = state.worktree.branch if state.worktree else None
            self.seen[ticket.loop] = _Seen(
                size, state.outcome, cut_short, unpublished, branch, state.last_commit, state.events
            )
        return self.seen[ticket.loop]

    def save(self) -> None:
        self.record.seconds = time.monotonic() - self.began
        self.batch.save(self.record)
