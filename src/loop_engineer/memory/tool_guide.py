"""The usage guide: the scout's, cached in `.global/TOOLS.md`, and what researchers find later."""

import re
from datetime import date
from pathlib import Path

from loop_engineer.base import files, templates
from loop_engineer.base.errors import UserError
from loop_engineer.base.files import locked
from loop_engineer.engine.results import Research, Resource, Resources
from loop_engineer.engine.state import State
from loop_engineer.memory.search import clip
from loop_engineer.store.paths import runtime, shared

FRESH_DAYS = 7
MAX_FILE = 2 * files.MB
MAX_ENTRY = 480  # bytes
UNCONFIRMED = "not confirmed to be installed"
_MAX_NAME = 120
_UPDATED = re.compile(r"^[^\w\n]*(?:last\s)?updated[^\w\n]+(\d{4}-\d\d-\d\d)", re.MULTILINE | re.IGNORECASE)
_BULLET = re.compile(r"^[^\S\n]*(?:[-*+]|\d+[.)])[^\S\n]+(\S.*)", re.MULTILINE)


def is_fresh(root: Path) -> bool:
    """By the date written in the file: a git checkout resets file times."""
    written = _written(root)
    return written is not None and (date.today() - written).days < FRESH_DAYS


def save(root: Path, state: State) -> None:
    """Cache the scout's guide as of the day that it was asked. One that is as new stays, with any edit in it."""
    for progress in state.steps.values():
        if isinstance(progress.result, Resources):
            entries, day = map(_entry, progress.result.resources), date.fromtimestamp(progress.opened)
            with locked(runtime(root) / ".shared.lock"):
                if (_written(root) or date.min) < day:
                    text = templates.render("state/global-tools.md.j2", entries=entries, day=day, days=FRESH_DAYS)
                    files.write(shared(root) / "TOOLS.md", text)


def guide(root: Path, state: State) -> list[str]:
    """One line for each resource, the researchers' last."""
    found, scouted = known(root, state)
    return scouted + found


def known(root: Path, state: State) -> tuple[list[str], list[str]]:
    """What this loop's researchers added to the scout's guide, and that guide."""
    scouted = [_entry(resource) for result in state.results(Resources) for resource in result.resources]
    lines = scouted or [line.strip() for line in _BULLET.findall(_cached(root)) if not _UPDATED.match(line)]
    names = set(map(_name, lines))
    found = [_entry(resource, UNCONFIRMED) for result in state.results(Research) for resource in result.resources]
    return list({_name(line): line for line in found if _name(line) not in names}.values()), list(dict.fromkeys(lines))


def _entry(resource: Resource, doubt: str = "") -> str:
    """The doubt comes before the usage, so that no cut can drop it."""
    notes = ", ".join(filter(None, (clip(resource.kind, _MAX_NAME), doubt)))
    name = clip(resource.name, _MAX_NAME) + (f" ({notes})" if notes else "")
    return clip(templates.line(f"{name}: {resource.usage}"), MAX_ENTRY)


def _name(entry: str) -> str:
    return re.split(r" \(|: ", entry, maxsplit=1)[0].strip("`* ").casefold()


def _written(root: Path) -> date | None:
    """A date that is impossible, or still to come, is no date."""
    try:
        day = date.fromisoformat(written[1]) if (written := _UPDATED.search(_cached(root))) else None
    except ValueError:
        return None
    return day if day and day <= date.today() else None


def _cached(root: Path) -> str:
    try:
        return files.read_text(shared(root) / "TOOLS.md", MAX_FILE)
    except UserError:  # only a cache: what is missing or cannot be read, the next scout makes again
        return ""
