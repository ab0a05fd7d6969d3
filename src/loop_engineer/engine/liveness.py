"""Is a loop still running, and is a step? Every view asks here, so that all agree."""

from typing import Literal, NamedTuple

from loop_engineer.engine.settings import Outcome
from loop_engineer.engine.state import Progress, State

STUCK_SECONDS = 30 * 60
START_SECONDS = 15  # a new runner takes its lock well within this

RunState = Outcome | Literal["running", "interrupted"]


class Moment(NamedTuple):
    """What no journal holds: the time, and whether a `run` is at work."""

    time: float
    runner: Literal["alive", "dead", "none"] = "none"
    written: float = 0  # when a file last changed; looked up only while a writer is silent for too long


def run_state(state: State, now: Moment) -> RunState:
    gone = now.runner == "dead" or (now.runner == "none" and now.time - state.updated > START_SECONDS)
    return state.outcome or ("interrupted" if state.unattended and gone else "running")


def is_stuck(progress: Progress, now: Moment) -> bool:
    """A runner's call is stuck only when the runner is gone. A host's agent sends notes, or changes files."""
    if progress.closed is not None or not progress.dispatched or now.runner == "alive":
        return False
    heard = max(progress.last_heard, now.written if progress.step.writes else 0)
    return bool(progress.provider) or now.time - heard >= STUCK_SECONDS


def is_replaced(progress: Progress, now: Moment) -> bool:
    """Is a stuck step tried again unasked? Not one that writes, since its agent may wake."""
    return is_stuck(progress, now) and not progress.step.writes and not progress.provider


def working_seconds(state: State, now: Moment) -> float:
    """Without pauses, and without whatever followed the end."""
    return state.worked + (now.time - state.updated if run_state(state, now) == "running" else 0)
