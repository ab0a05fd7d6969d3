"""Begin a batch, or take up the one that the same command began."""

import shutil
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from loop_engineer.backlog.checklists import UNDER
from loop_engineer.base.errors import UserError
from loop_engineer.base.files import is_held
from loop_engineer.engine.events import RunConfigured
from loop_engineer.engine.limits import Limits
from loop_engineer.engine.settings import Item
from loop_engineer.runner.options import Ready, billing_warnings
from loop_engineer.store import batches, project, visibility
from loop_engineer.store.batches import Batch, Record, Ticket

DEFAULT_JOBS = 2


def find(ready: Ready) -> Batch:
    assert ready.settings.backlog
    found = next((one for one in batches.of(ready.root) if one.load().key == _key(ready)), None)
    if found and is_held(found.runtime("runner")):
        raise UserError(f"Another `run` is driving {found.id}. `loop-engineer status {found.id}` shows it.")
    stem = ready.request.loop_id or f"batch-{project.slug(Path(ready.settings.backlog.source).stem)}"
    names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    return found or Batch(ready.root, next(name for name in names if not project.is_taken(ready.root, name)))


def begin(ready: Ready, run: RunConfigured) -> Batch:
    batch, settings, request = find(ready), ready.settings, ready.request
    assert settings.backlog
    old = batch.load() if batch.exists else None
    known = [*old.tickets, *old.earlier] if old else []
    tickets = [_ticket(item, _take(known, item)) for item in settings.backlog.items]
    goal = "" if request.goal is None and request.goal_file is None else settings.goal
    record = Record(
        version=batches.VERSION,
        key=_key(ready),
        settings=replace(settings, goal=goal, backlog=replace(settings.backlog, items=(), ticks=False, batch=batch.id)),
        run=run,
        tickets=tickets,
        earlier=[ticket for ticket in known if ticket.loop],
        jobs=request.jobs or DEFAULT_JOBS,
        max_minutes=ready.options.limits.max_minutes,
        max_cost=ready.options.limits.max_cost,
        pr=request.pr,
        warnings=list(billing_warnings(ready.options.models)),
        seconds=old.seconds if old and not old.finished else 0,
    )
    visibility.scaffold_stack(ready.root)
    for name in (
        "stops",
        *["cost"] * bool(old and old.finished),
    ):  # after a night that did it all, the totals begin anew
        shutil.rmtree(batch.path / name, ignore_errors=True)
    batch.save(record)
    return batch


def take_up(batch: Batch, limits: Limits) -> None:
    """Let its supervisor start loops again."""
    shutil.rmtree(batch.path / "stops", ignore_errors=True)
    batch.save(replace(batch.load(), max_minutes=limits.max_minutes, max_cost=limits.max_cost, finished=False))


def _key(ready: Ready) -> str:
    assert ready.settings.backlog
    return f"{ready.settings.backlog.source} {ready.request.base or ''}".strip()


def _ticket(item: Item, old: Ticket | None) -> Ticket:
    first = old and old.loop and (old.first_title or old.item.title)
    return Ticket(item, old.loop if old else None, first_title=first if first and first != item.title else None)


def _take(known: list[Ticket], item: Item) -> Ticket | None:
    """The item as an earlier run knew it. A position is no lasting id, and a new file may use the same ids again."""

    def is_same(old: Item) -> bool:
        if old.by_position or item.by_position:
            return (old.title, _headings(old)) == (item.title, _headings(item))
        return old.id == item.id and bool(item.url or old.title == item.title or old.text == item.text)

    if ticket := next((ticket for ticket in known if is_same(ticket.item)), None):
        known.remove(ticket)
    return ticket


def _headings(item: Item) -> list[str]:
    return [row for row in item.text.split("\n")[-1:] if row.startswith(UNDER)]
