"""`.loop/state.json`: a view of a loop in the fields that other tools for the language read. No loop reads it back."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Literal

import msgspec
from msgspec import Struct

from loop_engineer.base import files
from loop_engineer.base.errors import UserError
from loop_engineer.base.templates import line
from loop_engineer.engine.settings import SUCCESS
from loop_engineer.engine.state import State
from loop_engineer.store.paths import Folder

STATE = Path(".loop/state.json")
MAX_STATE = 20 * files.MB
_MAX_RESULT = 80

Status = Literal["pending", "running", "complete", "exhausted"]


class FailedTool(Struct):
    tool: str
    error: str


class View(Struct, kw_only=True):
    """The language's own `init` writes only five of the fields, so the others have defaults."""

    loop_file: str = ""
    status: Status
    iteration: int = 0
    max_iterations: int = 5
    current_step: int = 0
    completed_steps: list[int] = []
    failed_tools: list[FailedTool] = []
    failed_checks: list[str] = []
    tool_history: list[str] = []
    # Ours: four statuses cannot tell `done` from `reviewed`, or `partial` from `cancelled`.
    loop: str | None = None
    outcome: str | None = None


def load(folder: Path) -> View:
    path = folder / STATE
    if not path.exists():
        raise UserError(f"There is no {path}. `loop-engineer file scaffold`, `verify` or `run` writes it.")
    try:
        return msgspec.json.decode(files.read_text(path, MAX_STATE), type=View)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UserError(f"{path} cannot be read ({line(str(error))}). Delete it; it is only a view.") from error


def text(view: View) -> str:
    return msgspec.json.format(msgspec.json.encode(view)).decode() + "\n"


def publish(folder: Folder, state: State) -> None:
    states = [task.state for task in state.tasks.values()]
    running: Status = "running" if state.baseline else "pending"
    view = View(
        loop_file=PurePosixPath(state.settings.guidance.source or "").name,
        status="complete" if state.outcome in SUCCESS else "exhausted" if state.outcome else running,
        iteration=state.turns,
        max_iterations=state.max_turns,
        current_step=next(
            (n for n, one in enumerate(states) if one not in ("verified", "dropped")), max(len(states) - 1, 0)
        ),
        completed_steps=[n for n, one in enumerate(states) if one == "verified"],
        failed_tools=list(_failed_tools(state)),
        failed_checks=_failed_checks(state),
        tool_history=list(_history(state)),
        loop=state.id,
        outcome=state.outcome,
    )
    with suppress(OSError):  # a view outside loop-stack/ that cannot be written must not stop the loop
        files.refresh_view(folder.root / STATE, text(view))


def _failed_tools(state: State) -> Iterator[FailedTool]:
    yield from (FailedTool(one.step.role, one.rejected) for one in state.steps.values() if one.rejected)
    runs = {run.command: run for _, gate in state.gates for run in gate.runs}.values()
    broken = (run for run in runs if run.status in ("could not start", "timed out"))
    yield from (FailedTool(run.command, f"{run.status}: {run.note}") for run in broken)


def _failed_checks(state: State) -> list[str]:
    runs = next((gate.runs for _, gate in reversed(state.gates) if gate.runs), ())
    gaps = state.final_failure.problems if state.final_failure and state.final_failure.by != "gate" else ()
    return [*(run.command for run in runs if run.status != "passed"), *(gap.text for gap in gaps)]


def _history(state: State) -> Iterator[str]:
    turns: set[float] = set()  # the steps of one wave are opened at one time
    for one in state.steps.values():
        if one.step.stage == "work" and one.step.tries == 1:
            turns.add(one.opened)
        if said := one.result.summary if one.result else one.rejected:
            turn = min(len(turns), state.turns)
            yield f"[iter {turn}] {one.step.role}({one.step.task or ''}) → {line(said)[:_MAX_RESULT]}"
