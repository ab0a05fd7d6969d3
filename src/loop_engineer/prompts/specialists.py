"""The factory's specialists, each with a file name that is safe and its own."""

import re
import unicodedata
from typing import NamedTuple

from loop_engineer.engine.results import Specialist
from loop_engineer.engine.state import State

_MAX_NAME = 40
# Windows devices, and files that a host would load as its own instructions where letter case does not count.
_RESERVED = re.compile(r"con|prn|aux|nul|com\d|lpt\d|agents|claude|gemini|hermes|skill")


class NamedSpecialist(NamedTuple):
    task: str
    domain: str
    name: str
    summary: str
    instructions: str


def of(state: State) -> list[NamedSpecialist]:
    """In the order of hiring, so that a later one never takes an earlier one's name."""
    found: dict[str, NamedSpecialist] = {}
    for progress in state.steps.values():
        if isinstance(result := progress.result, Specialist) and (task := progress.step.task):
            taken = {other.name for other in found.values() if other.task != task}
            name = _plain(result.name) or f"specialist-{task.lower()}"
            while name in taken or _RESERVED.fullmatch(name):
                name += f"-{task.lower()}"
            found[task] = NamedSpecialist(
                task, state.tasks[task].plan.specialist, name, result.summary, result.instructions
            )
    return list(found.values())


def _plain(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall("[a-z0-9]+", letters.removesuffix(".md")))[:_MAX_NAME].strip("-")
