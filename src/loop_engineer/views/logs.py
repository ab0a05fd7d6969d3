"""The transcripts of an unattended loop's calls."""

import time
from collections.abc import Iterator
from contextlib import suppress

from loop_engineer.base.errors import UserError
from loop_engineer.base.templates import line
from loop_engineer.engine import liveness
from loop_engineer.engine.state import Progress, State
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import Folder
from loop_engineer.views.model import moment


def action(folder: Folder, progress: Progress) -> str | None:
    """What the agent of an open step is doing."""
    with suppress(OSError):
        return line(folder.step_file(progress.step, ".action").read_text("utf-8", errors="replace")[:300])
    return None


def pieces(folder: Folder, step: int | None, follow: bool) -> Iterator[str]:
    """Of one step or of all, each under a heading. With `follow`, also what comes until that step or the loop ends."""
    state, shown = Journal(folder).state, None
    if step is not None and step not in state.steps:
        raise UserError(f"{folder.id} has no step {step}. It has {len(state.steps)}.")
    read: dict[int, int] = {}
    while True:
        for id, progress in ((id, one) for id, one in state.steps.items() if step in (None, id)):
            with suppress(OSError), folder.step_file(progress.step, ".log").open("rb") as file:
                file.seek(read.get(id, 0))
                for row in (row for row in file if row.endswith(b"\n")):
                    if shown != id:
                        yield f"== Step {(shown := id)}: {progress.step.role} {progress.step.task or ''}".strip() + "\n"
                    read[id] = read.get(id, 0) + len(row)
                    yield row.decode(errors="replace")
        if not follow or not _goes_on(folder, state, step):
            break
        time.sleep(0.3)
        state = Journal(folder).state
    if shown is None:
        where = "" if state.run_options is not None else " Its steps ran inside a host, which keeps its own."
        yield f"{folder.id} has no transcript{f' of step {step}' if step else ''}.{where}\n"


def _goes_on(folder: Folder, state: State, step: int | None) -> bool:
    running = state.unattended and liveness.run_state(state, moment(folder, state)) == "running"
    return running and not (step and state.steps[step].closed)
