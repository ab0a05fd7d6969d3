"""The executor: make the engine's moves, one after another, until it has to wait."""

from collections.abc import Callable, Sequence

from loop_engineer.engine.events import Event
from loop_engineer.engine.schedule import Effect, Record, Share, Wait, next_move
from loop_engineer.engine.state import State


def execute(
    state: State, record: Callable[..., None], perform: Callable[[Effect], Sequence[Event] | None], width: int
) -> bool:
    """`perform` reports what an effect found, or None if it leaves it to the worker; only then is True returned."""
    fresh = False
    while not isinstance(move := next_move(state, width, fresh=fresh), Wait):
        facts = move.events if isinstance(move, Record) else perform(move)
        if facts is None:
            return True
        if facts:
            record(*facts)
        fresh |= not isinstance(move, Record | Share)
    return False
