"""A batch as one table."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from loop_engineer.base.errors import UserError
from loop_engineer.base.redact import redact
from loop_engineer.base.templates import render
from loop_engineer.engine.results import ProofKind
from loop_engineer.engine.settings import SUCCESS, Outcome
from loop_engineer.store import batches
from loop_engineer.store.batches import Batch, Ticket
from loop_engineer.store.paths import Folder
from loop_engineer.views import report
from loop_engineer.views.listing import state_of
from loop_engineer.views.model import OpenQuestion


class Row(Struct):
    id: str
    title: str
    loop: str | None = None
    branch: str | None = None
    outcome: Outcome | None = None
    pr: str | None = None
    state: str = "not started"  # as a loop's, once it has one
    reason: str | None = None
    proof: ProofKind | None = None  # the weakest of its verified tasks'
    proof_tests: int = 0
    size: report.Size | None = None
    cost: float | None = None
    questions: list[OpenQuestion] = []
    problem: str | None = None
    renamed: bool = False  # the list has another title for it now
    proof_is_weak: bool = False  # without the change, its tests only fail to import or compile
    changed_tests: int = 0
    caveat: str | None = None


class Table(Struct, kw_only=True):
    version: int = 1
    batch: str
    source: str
    state: Literal["running", "interrupted", "ended"]
    reason: str | None  # why it stopped with tickets left
    cost: float
    items: list[Row]
    conflicts: list[tuple[str, str]]
    unfinished: bool = False  # taking it up again would start a loop

    @property
    def succeeded(self) -> bool:
        return all(row.outcome in SUCCESS and not row.problem for row in self.items)

    @property
    def tally(self) -> str:
        return ", ".join(f"{number} {word}" for word, number in Counter(row.state for row in self.items).most_common())

    @property
    def news(self) -> list[str]:
        """For a notification."""
        rows = [row for row in self.items if row.loop and (row.outcome not in SUCCESS or row.problem)]
        lines = [f"{row.id} {row.state}: {row.problem or row.reason}" for row in rows[:5]]
        opened = f"Pull requests: {sum(bool(row.pr) for row in self.items)}. Cost: ${self.cost:.2f}."
        return [*filter(None, (self.reason, opened)), *lines, f"`loop-engineer status {self.batch}` has the table."]


def table(batch: Batch) -> Table:
    record = batch.load()
    assert record.settings.backlog
    rows: dict[str, Row] = {}
    for ticket in record.tickets:
        rows[ticket.item.id] = row = _row(batch.root, ticket, [check.label for check in record.settings.checks])
        lost = (rows[need] for need in ticket.item.needs if rows[need].outcome not in (None, *SUCCESS))
        if not row.loop and (need := next(lost, None)):
            row.state, row.outcome, row.reason = "blocked", "blocked", f"It needs {need.id}, which is {need.state}."
    return Table(
        batch=batch.id,
        source=record.settings.backlog.source,
        state=state_of(batch),
        reason=record.reason,
        cost=round(sum(row.cost or 0 for row in rows.values()), 6),
        items=list(rows.values()),
        conflicts=record.conflicts,
        unfinished=not record.finished or any(row.loop and not row.outcome for row in rows.values()),
    )


def tables(root: Path) -> list[Table]:
    return [table(batch) for batch in batches.of(root)]


def _row(root: Path, ticket: Ticket, checks: list[str]) -> Row:
    row = Row(
        ticket.item.id,
        redact(ticket.first_title or ticket.item.title),
        problem=ticket.problem,
        renamed=bool(ticket.first_title),
    )
    if not ticket.loop or not (folder := Folder(root, ticket.loop)).journal.exists():
        return row
    try:
        whole = _report(folder)
    except UserError as error:
        return msgspec.structs.replace(row, loop=folder.id, state="unreadable", problem=str(error))
    kinds = {task.proof for task in whole.tasks}
    order: tuple[ProofKind, ...] = ("review", "checks", "tests")
    costs = [one.cost for one in whole.spend if one.cost is not None]
    row.loop, row.branch, row.pr = folder.id, whole.branch if whole.worktree else None, whole.pull_request
    row.outcome, row.state, row.reason, row.questions = whole.outcome, whole.state, whole.reason, whole.questions
    row.proof, row.size = next((kind for kind in order if kind in kinds), None), whole.size
    row.proof_tests, row.cost = sum(len(task.proof_tests) for task in whole.tasks), sum(costs) if costs else None
    row.proof_is_weak = bool(row.proof_tests) and all(task.proof_is_weak for task in whole.tasks if task.proof_tests)
    row.changed_tests, row.caveat = sum(one.kind != "kept" for one in whole.test_changes), whole.caveat
    if whole.outcome in SUCCESS and (later := [one for one in checks if one not in {c.command for c in whole.checks}]):
        row.caveat = "; and ".join(filter(None, (row.caveat, f"the batch's check `{later[0]}` has not run on it")))
    return row


def _report(folder: Folder) -> report.Report:
    """An ended loop has written its own."""
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode((folder.path / "report.json").read_bytes(), type=report.Report)
    return report.report(folder, sized=False)


def text(table: Table) -> str:
    cells = [["Item", "Outcome", "Proof", "Size", "Cost", "Loop", "Pull request or branch"]]
    for row in table.items:
        tests = f"{row.proof_tests} test{'s' * (row.proof_tests > 1)}{', weak' * row.proof_is_weak}"
        proof = tests if row.proof == "tests" else row.proof
        size = row.size and f"+{row.size.added} -{row.size.removed}"
        facts = (row.state, proof, size, row.cost and f"${row.cost:.2f}", row.loop, row.pr or row.branch)
        cells.append([f"{row.id} {row.title}"[:40], *(str(fact or "-") for fact in facts)])
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return render("batch.txt.j2", table=table, cells=cells, widths=widths)
