"""A loop's longer texts: a step's brief and result, a gate's logs, the diff and the report."""

import os
from pathlib import Path

import msgspec
from msgspec import Struct

from loop_engineer.base import files
from loop_engineer.base.errors import UserError
from loop_engineer.base.redact import redact
from loop_engineer.base.templates import printable
from loop_engineer.engine.state import Progress, State
from loop_engineer.git import changes
from loop_engineer.git.snapshot_store import store_of
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import Folder
from loop_engineer.views import element_tree, markdown, report, timeline

MAX_TEXT = files.MB
MAX_TRANSCRIPT = 50 * files.KB  # it is asked for every second


class Text(Struct):
    name: str
    text: str
    cut: bool = False


class StepDetail(Struct):
    brief: Text | None = None
    result: object = None
    reply: Text | None = None  # what the agent wrote, where that was no result
    problems: list[str] = msgspec.field(default=[], name="faults")
    logs: list[Text] = []


def step_detail(folder: Folder, key: str) -> StepDetail:
    """`key` only picks from the timeline: no part of a request becomes a file's name."""
    state = Journal(folder).state
    if number := {f"g{number}": number for number in range(1, len(state.gates) + 1)}.get(key):
        return _of_gate(folder, state, number)
    progress = _step(state, key)
    found = _of_gate(folder, state, number) if (number := _gate_of(state, progress)) else StepDetail()
    found.brief = _read(folder, folder.step_file(progress.step, ".md"))
    found.result = msgspec.to_builtins(progress.result)
    if progress.rejected:
        found.reply = _read(folder, folder.step_file(progress.step, progress.suffix))
    return found


def transcript(folder: Folder, key: str) -> Text:
    """Its end. A step that ran in a host has none."""
    path = folder.step_file(_step(Journal(folder).state, key).step, ".log")
    return _read(folder, path, most=MAX_TRANSCRIPT) or Text(folder.relative(path), "")


def _step(state: State, key: str) -> Progress:
    if not (progress := {str(id): progress for id, progress in state.steps.items()}.get(key)):
        raise UserError(f"{state.id} has no such step. Choose one from its timeline.")
    return progress


def diff(folder: Folder) -> Text:
    state = Journal(folder).state
    text = changes.patch(store_of(folder, state), state, binary=False)
    return Text(folder.id, text[:MAX_TEXT].decode(errors="replace"), len(text) > MAX_TEXT)


def report_tree(folder: Folder) -> element_tree.Element:
    return element_tree.of_markdown(markdown.report_text(report.report(folder)))


def _gate_of(state: State, progress: Progress) -> int | None:
    """The number of the gate that judged a worker's step, or that a reviewer's step followed."""
    step = progress.step
    gates = enumerate(state.gates, 1)
    own = [(at, n) for n, (at, gate) in gates if (step.task in gate.tasks if step.task else gate.kind == "final")]
    if step.stage == "work" and progress.result:
        later = (p.opened for p in state.steps.values() if p.step.task == step.task and p.step.id > step.id)
        until = next(later, state.updated)
        return next((n for at, n in own if progress.opened < at <= until), None)
    if step.stage in ("audit", "verify", "final"):
        return next((n for at, n in reversed(own) if at <= progress.opened), None)
    return None


def _of_gate(folder: Folder, state: State, number: int) -> StepDetail:
    _, gate = state.gates[number - 1]
    commands = {run.log: run.command for run in gate.runs}
    paths = dict.fromkeys([*(problem.log for problem in gate.problems), *commands])
    logs = (_read(folder, folder.path / path, commands.get(path)) for path in paths if path)
    return StepDetail(problems=timeline.problems(state, number), logs=[log for log in logs if log])


def _read(folder: Folder, path: Path, name: str | None = None, most: int = MAX_TEXT) -> Text | None:
    """A file's end, where a log says what failed. Agents write in `steps/`, so a link out of it is not followed."""
    if Path(os.path.realpath(path)).parent != folder.path.resolve() / "steps" or not path.is_file():
        return None
    with path.open("rb") as file:
        start = file.seek(max(0, path.stat().st_size - most))
        text = file.read(most).decode("utf-8-sig", errors="replace")
    return Text(name or folder.relative(path), printable(redact(text)), start > 0)
