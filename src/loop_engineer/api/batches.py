"""Task lists, batches and pull requests."""

from pathlib import Path

from loop_engineer.api import loops, projects, runs
from loop_engineer.backlog import lists
from loop_engineer.base import files
from loop_engineer.base.errors import UserError
from loop_engineer.base.files import is_held, locked
from loop_engineer.batch import records, supervisor
from loop_engineer.core import background, pull_requests
from loop_engineer.engine import limits
from loop_engineer.engine.settings import Item
from loop_engineer.request import Request
from loop_engineer.runner.options import Ready
from loop_engineer.runner.preflight import Say
from loop_engineer.store.batches import Batch, holding
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import Folder
from loop_engineer.views import batches, status

_LOOPS = supervisor.Loops(lambda folder: loops.resume(folder, Request()), loops.cancel, runs.__name__)


def items(source: str, cwd: Path) -> tuple[Item, ...]:
    return lists.read(source, projects.root_for(cwd), cwd).backlog.items


def propose(folder: Folder, *, draft: bool = False) -> str:
    loops.refuse_in_worker("push or open a pull request")
    return pull_requests.publish(folder, draft=draft)


def begin(ready: Ready) -> Batch:
    return records.begin(ready, runs.configured(ready))


def drive(batch: Batch, say: Say) -> int:
    return supervisor.drive(batch, _LOOPS, say)


def detach(batch: Batch) -> Path:
    batch.runtime("mark").unlink(missing_ok=True)
    background.detach(__spec__.name, Folder(*batch))
    return batch.runtime("log")


def budgets(batch: Batch, request: Request) -> list[limits.Budget]:
    record = batch.load()
    totals = limits.Limits(request.max_minutes or record.max_minutes, request.max_cost or record.max_cost)
    return limits.run_budgets(totals, batch.cost, record.seconds)


def resume(batch: Batch, request: Request) -> batches.Table:
    """In the background, with the tickets that it has: the list is not read again."""
    loops.refuse_in_worker("start a run of its own")
    if request.given.keys() - {"max_minutes", "max_cost"}:
        raise UserError("A batch goes on as it began. Only its limits of time and cost can be given.")
    with runs.LAUNCHING:
        if is_held(batch.runtime("runner")):
            raise UserError(f"Another `run` is driving {batch.id}.")
        if refusal := limits.refuses(batch.id, totals := budgets(batch, request)):
            raise UserError(refusal)
        records.take_up(batch, limits.Limits(*(one.limit for one in totals)))
        detach(batch)
    return batches.table(batch)


def go_on(folder: Folder) -> runs.Started:
    """After a reply has reopened a loop. Its batch is taken up only if that left nothing else undone."""
    state = Journal(folder).state
    batch = holding(folder, state.settings)
    driven = any(is_held(one.runtime("runner")) for one in (folder, batch) if one)
    if state.run_options is not None and not state.outcome and not driven:
        if not batch or not batch.load().finished:
            return runs.resume(folder, Request())
        resume(batch, Request())
    return runs.Started(folder.id, None, headless=state.run_options is not None)


def cancel(batch: Batch) -> batches.Table:
    """Also the loops that outlived a supervisor which was killed."""
    if is_held(batch.runtime("runner")):
        files.write(batch.runtime("cancel"), "")
    with locked(batch.runtime("runner")):
        for folder in (Folder(batch.root, ticket.loop) for ticket in batch.load().tickets if ticket.loop):
            if folder.journal.exists() and not status.current(folder).outcome:
                loops.cancel(folder)
        batch.runtime("mark").unlink(missing_ok=True)
    return batches.table(batch)


def _detached(folder: Folder) -> None:
    drive(Batch(*folder), runs.log)


if __name__ == "__main__":
    background.main(_detached)
