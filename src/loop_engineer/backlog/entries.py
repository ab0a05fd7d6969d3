"""What each reader of a list gives."""

from typing import NamedTuple

from loop_engineer.base.errors import UserError
from loop_engineer.engine.settings import Item


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Entry(NamedTuple):
    item: Item
    at: int  # where it is in the text
    tick: Edit | None = None  # None where the list keeps its own state
    priority: float = 0  # the lowest goes first
    unticked: str = ""  # what stands in the place of a tick


class Unreadable(UserError):
    def __init__(self, name: str, text: str, at: int, cause: str) -> None:
        super().__init__(f"{name}, line {text.count(chr(10), 0, at) + 1}: {cause}.")
