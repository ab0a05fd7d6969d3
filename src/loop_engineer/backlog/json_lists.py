"""Ralph's prd.json, Task Master's tasks.json and beads' issues.jsonl."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from loop_engineer.backlog.entries import Edit, Entry, Unreadable
from loop_engineer.engine.settings import Item

_DECODER = json.JSONDecoder()
_GAP = re.compile(r"[\s,:]*")
_CLOSED = ("done", "completed", "closed", "cancelled", "canceled", "deferred", "tombstone")
_DETAIL = ("description", "details", "design", "acceptancecriteria", "teststrategy", "subtasks", "notes")
_LABELS = {"acceptancecriteria": "Acceptance criteria:", "teststrategy": "How to test it:", "subtasks": "Subtasks:"}
_PRIORITIES = {"critical": 0, "high": 1, "medium": 2, "low": 3}


class _Span(NamedTuple):
    value: Any
    start: int
    end: int


def read(text: str, name: str) -> list[Entry]:
    documents = list(_documents(text, name))
    top = _members(text, documents[0])
    if not {"userstories", "tasks"} & top.keys() and "id" in top:
        return [_entry(text, name, one, number, None) for number, one in enumerate(documents, 1)]
    if documents[1:]:
        raise Unreadable(name, text, documents[1].start, "something follows the end of the JSON")
    key, listed = ("passes", top["userstories"]) if "userstories" in top else ("status", _tasks(text, name, top))
    if not isinstance(listed.value, list):
        raise Unreadable(name, text, listed.start, "the items must be a list")
    return [_entry(text, name, one, number, key) for number, one in enumerate(_inside(text, listed), 1)]


def _tasks(text: str, name: str, top: dict[str, _Span]) -> _Span:
    if "tasks" in top:
        return top["tasks"]
    tags = {tag: one for tag, one in top.items() if isinstance(one.value, dict) and "tasks" in one.value}
    if "master" not in tags and len(tags) != 1:
        cause = f"it has the tags {', '.join(tags)}, and no master" if tags else "it has neither userStories nor tasks"
        raise Unreadable(name, text, 0, cause)
    return _members(text, tags.get("master") or next(iter(tags.values())))["tasks"]


def _entry(text: str, name: str, span: _Span, number: int, key: str | None) -> Entry:
    """`key` is the one to tick."""
    members = _members(text, span)
    given = {key: one.value for key, one in members.items()}
    if not isinstance(title := given.get("title"), str) or not title.strip():
        raise Unreadable(name, text, span.start, f"item {given.get('id', number)} has no title")
    ticked = "true" if key == "passes" else '"done"'
    tick = (
        Edit(*members[key][1:], ticked)
        if key in members
        else Edit(span.start + 1, span.start + 1, f'"{key}": {ticked}, ')
    )
    closed = str(given.get("passes")).lower() == "true" or str(given.get("status")).strip().lower() in _CLOSED
    parts = (f"{_LABELS.get(key, '')}\n{_prose(given[key])}".strip() for key in _DETAIL if given.get(key))
    needs = given.get("dependencies") or given.get("dependson") or []
    id, priority = given.get("id"), given.get("priority")
    unnamed = id in (None, "")
    item = Item(
        str(number if unnamed else id),
        title,
        "\n\n".join(parts),
        tuple(_needs(needs, parts=key == "status")),
        not closed,
        by_position=unnamed,
    )
    rank = priority if isinstance(priority, int | float) else _PRIORITIES.get(str(priority).lower(), 2)
    return Entry(item, span.start, tick if key else None, rank, "false" if key == "passes" else '"pending"')


def _needs(given: object, *, parts: bool) -> Iterator[str]:
    for one in given if isinstance(given, list) else [given]:
        if not isinstance(one, dict):  # Task Master's "2.1" is a part of task 2
            yield part[1] if (part := re.fullmatch(r"(\d+)\.\d+", str(one))) and parts else str(one)
        elif str(one.get("type") or "blocks").strip().lower() == "blocks":
            yield str(one.get("depends_on_id"))


def _prose(value: object) -> str:
    if isinstance(value, list):
        return "\n".join(f"- {_prose(one)}" for one in value if not isinstance(one, list))
    if isinstance(value, dict):  # a subtask
        words = ": ".join(str(value[key]) for key in ("title", "description") if value.get(key))
        return f"{words} ({value['status']})" if value.get("status") in _CLOSED else words
    return str(value)


def _documents(text: str, name: str) -> Iterator[_Span]:
    at = text.index("{")
    while at < len(text) and not text.startswith("```", at):
        try:
            value, end = _DECODER.raw_decode(text, at)
        except json.JSONDecodeError as error:
            raise Unreadable(name, text, error.pos, f"this is not valid JSON ({error.msg})") from error
        except (RecursionError, ValueError) as error:
            raise Unreadable(name, text, at, "it is nested too deeply, or holds an endless number") from error
        yield _Span(value, at, end)
        at = _past(text, end)


def _inside(text: str, span: _Span) -> Iterator[_Span]:
    """An array's values, or an object's keys and values in turn."""
    at = _past(text, span.start + 1)
    while at < span.end - 1:
        value, end = _DECODER.raw_decode(text, at)
        yield _Span(value, at, end)
        at = _past(text, end)


def _members(text: str, span: _Span) -> dict[str, _Span]:
    parts = list(_inside(text, span)) if isinstance(span.value, dict) else []
    return {key.value.lower().replace("_", ""): value for key, value in zip(parts[::2], parts[1::2], strict=True)}


def _past(text: str, at: int) -> int:
    return gap.end() if (gap := _GAP.match(text, at)) else at
