"""Read a task list from any source, choose its open items, and tick them."""

import re
from collections.abc import Collection, Sequence
from graphlib import CycleError
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from loop_engineer.backlog import checklists, forges, json_lists
from loop_engineer.backlog.entries import Entry, Unreadable
from loop_engineer.base import files
from loop_engineer.base.errors import UserError
from loop_engineer.base.templates import line, printable
from loop_engineer.engine.items import in_order
from loop_engineer.engine.settings import Backlog, Item

MAX_FILE, MAX_ITEMS = 10 * files.MB, 2000
MAX_TEXT, MAX_ISSUE = 16_000, 66_000  # characters of one item; a file has the rest


class NothingOpen(UserError):
    exit_code = 0


class Listed(NamedTuple):
    backlog: Backlog  # with every item, as it is listed
    priorities: dict[str, float]


def read(source: str, root: Path, cwd: Path) -> Listed:
    if (issues := forges.issues(source, root, MAX_ITEMS + 1)) is not None:
        text, entries, backlog = "", [Entry(item, 0) for item in issues], Backlog(source, ())
    else:
        path = (cwd / source).resolve()
        text = files.read_text(path, MAX_FILE, source)
        if not (entries := parse(text, source)) and text.strip() and not text.lstrip().startswith(("{", "```")):
            raise Unreadable(
                source, text, 0, "it has no item. In Markdown, an item is a line such as `- [ ] Add a login`"
            )
        name = path.relative_to(root) if path.is_relative_to(root) else path
        backlog = Backlog(name.as_posix(), (), is_file=True, ticks=any(entry.tick for entry in entries))
    if len(entries) > MAX_ITEMS:
        raise UserError(f"{source} has more than {MAX_ITEMS} items. Split it.")
    items = tuple(_plain(entry.item, MAX_TEXT if text else MAX_ISSUE) for entry in entries)
    places = {item.id: entry.at for item, entry in zip(items, entries, strict=True)}
    for id, cause in _faults(items):
        raise Unreadable(source, text, places[id], cause)
    return Listed(replace(backlog, items=items), {entry.item.id: entry.priority for entry in entries})


def parse(text: str, name: str) -> list[Entry]:
    is_json = re.match(r"[\ufeff\s]*(?:```\w*\s*)?\{", text)
    if not is_json and name.lower().endswith((".json", ".jsonl")):
        raise Unreadable(name, text, 0, "a list in JSON begins with `{`, and holds no comment")
    return json_lists.read(text, name) if is_json else checklists.read(text)


def chosen(listed: Listed, only: Sequence[str]) -> Backlog:
    """The open items, or those of them that are named, in the order in which to do them."""
    backlog = listed.backlog
    ids = {item.id.lower(): item.id for item in backlog.items}
    if unknown := [name for name in only if name.strip().lstrip("#").lower() not in ids]:
        raise UserError(f"{backlog.source} has no item {unknown[0]!r}. `loop-engineer tasks` lists the ids.")
    named, open = {ids[name.strip().lstrip("#").lower()] for name in only}, _open(backlog.items)
    if not (items := [item for item in open if item.id in named or not named]):
        raise NothingOpen(
            f"Nothing is open in {backlog.source}{' among those items' * bool(only)}, so there is nothing to do."
        )
    for id, need in ((one.id, need) for one in items for need in one.needs if named and need not in named):
        raise UserError(f"{id} needs {need}, which is still open. Add --only {need}.")
    return replace(backlog, items=in_order(tuple(sorted(items, key=lambda item: listed.priorities.get(item.id, 0)))))


def tick(path: Path, items: Collection[Item], untick: Collection[Item] = ()) -> list[Item]:
    """Returns the items that are no longer in the file. No other byte changes."""
    files.read_text(path, MAX_FILE)
    text = path.read_bytes().decode()
    entries = [entry._replace(item=_plain(entry.item, 0)) for entry in parse(text, str(path))]
    found = {item: _entry_of(item, entries) for item in (*items, *untick)}
    lost = [item for item in items if not found[item]]
    due = {one.at: one.tick for item in items if (one := found[item]) and one.item.open and one.tick}
    closed = {one for item in untick if (one := found[item]) and not one.item.open}
    edits = [
        *due.values(),
        *(checklists.parents_due(text, set(due)) if any(one.text == "x" for one in due.values()) else ()),
    ]
    edits += (one.tick._replace(text=one.unticked) for one in closed if one.tick)
    for start, end, new in sorted(edits, reverse=True):
        text = text[:start] + new + text[end:]
    if edits:
        files.write(path, text)
    return lost


def _entry_of(item: Item, entries: Sequence[Entry]) -> Entry | None:
    """A position moves when lines are added, so the title counts first."""
    same = [one for one in entries if one.item.title == item.title]
    same = same or [one for one in entries if one.item.id == item.id and not item.by_position]
    return min(same, key=lambda one: (one.item.id != item.id, not one.item.open), default=None)


def _open(items: Sequence[Item]) -> tuple[Item, ...]:
    ids = {item.id for item in items if item.open}
    return tuple(replace(item, needs=tuple(need for need in item.needs if need in ids)) for item in items if item.open)


def _plain(item: Item, most: int) -> Item:
    id, title, text = (printable(one.encode(errors="replace").decode()) for one in (item.id, item.title, item.text))
    cut = "\n[Cut. The list has the rest.]" * (len(text) > most)
    return replace(item, id=line(id)[:100], title=line(title)[:1000], text=text[:most].strip() + cut)


def _faults(items: Sequence[Item]) -> list[tuple[str, str]]:
    ids: set[str] = set()
    for item in items:
        if item.id.lower() in ids:
            return [(item.id, f"the id {item.id} is used twice")]
        ids.add(item.id.lower())
    known = {item.id for item in items}
    for id, need in ((one.id, need) for one in items if one.open for need in one.needs if need not in known):
        return [(id, f"{id} needs {need[:40]}, which is not in the list")]
    try:
        in_order(_open(items))
    except CycleError as cycle:
        return [(cycle.args[1][0], f"the items need each other in a cycle: {' needs '.join(reversed(cycle.args[1]))}")]
    return []
