"""Put our share into a file that is the user's, and take it out so that the same bytes are left."""

import json
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

BEGIN, END = "<!-- loop-engineer:begin -->", "<!-- loop-engineer:end -->"
_BLOCK = re.compile(rf"{BEGIN}(\r?\n)(.*?){END}(\r?\n)?", re.DOTALL)
_FILLER = re.compile(r"[\s,:\ufeff]*")
_DECODER = json.JSONDecoder()

Keys = Sequence[str]
Match = Callable[[object], bool]


class Unfit(Exception):
    """The file cannot be edited safely. The message ends a sentence about it."""


def block_in(text: str) -> str | None:
    found = _BLOCK.search(text) if text.count(BEGIN) == 1 else None
    if not text.count(BEGIN) == text.count(END) == bool(found):
        raise Unfit("has loop-engineer markers that do not pair up")
    return found[2] if found else None


def with_block(text: str, body: str) -> str:
    newline = _newline(text)
    body = body.replace("\n", newline)
    if found := _BLOCK.search(text):
        return text[: found.start(2)] + body + text[found.end(2) :]
    return f"{text}{newline if text else ''}{BEGIN}{newline}{body}{END}{newline}"


def without_block(text: str) -> str:
    found = _BLOCK.search(text)
    assert found
    before, after = text[: found.start()].removesuffix(found[1]), text[found.end() :]
    return before + (_newline(text) if before and after and not before.endswith("\n") else "") + after


class _Member(NamedTuple):
    key: str | None
    start: int  # of its key, if it has one
    value_at: int
    end: int
    value: object


def entry_in(text: str, keys: Keys, match: Match) -> object:
    """The entry of the JSON list at `keys` that matches, or None."""
    try:
        json.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise Unfit("has comments or is not valid JSON") from error
    at, depth = _descend(text, keys)
    entries = _members(text, at) if depth == len(keys) else []
    return next((member.value for member in entries if match(member.value)), None)


def missing(text: str, keys: Keys) -> list[tuple[str, ...]]:
    """The objects and the list that `with_entry` would have to make."""
    return [tuple(keys[: depth + 1]) for depth in range(_descend(text, keys)[1], len(keys))]


def with_entry(text: str, keys: Keys, match: Match, entry: object) -> str:
    at, depth = _descend(text, keys)
    members = _members(text, at)
    if depth == len(keys) and (old := next((member for member in members if match(member.value)), None)):
        return text[: old.start] + _dump(entry, _gap_before(text, old.start)) + text[old.end :]
    if members:
        where, gap = members[-1].end, _gap_before(text, members[-1].start)
    else:
        where, gap = at + 1, _newline(text) + "  " * (depth + 1) if text[at + 1] in "\r\n" else ""
    value, label = entry, ""
    if depth < len(keys):
        value, label = [entry], f"{json.dumps(keys[depth])}: "
        for key in reversed(keys[depth + 1 :]):
            value = {key: value}
    return f"{text[:where]}{',' if members else ''}{gap}{label}{_dump(value, gap)}{text[where:]}"


def without_entry(text: str, keys: Keys, match: Match) -> str:
    return _without(text, _descend(text, keys)[0], lambda member: match(member.value))


def without_empty(text: str, keys: Keys) -> str:
    """Without the object or list at `keys`, if it holds nothing."""
    at, depth = _descend(text, keys[:-1], "{")
    if depth < len(keys) - 1:
        return text
    return _without(text, at, lambda member: member.key == keys[-1] and member.value in ({}, []))


def _without(text: str, at: int, unwanted: Callable[[_Member], bool]) -> str:
    members = _members(text, at)
    index = next((index for index, member in enumerate(members) if unwanted(member)), None)
    if index is None:
        return text
    if index == 0 and len(members) > 1:
        return text[: members[0].start] + text[members[1].start :]
    return text[: members[index - 1].end if index else at + 1] + text[members[index].end :]


def _descend(text: str, keys: Keys, last: str = "[") -> tuple[int, int]:
    """Where the deepest container on the way opens, and how many of the keys led there."""
    at, depth = _skip(text, 0), 0
    while True:
        if text[at] != (last if depth == len(keys) else "{"):
            raise Unfit(f"has an unexpected value at {'.'.join(keys[:depth]) or 'its top'}")
        found = [member for member in _members(text, at) if depth < len(keys) and member.key == keys[depth]]
        if not found:
            return at, depth
        at, depth = found[-1].value_at, depth + 1  # of a repeated key, parsers keep the last


def _members(text: str, opening: int) -> list[_Member]:
    members, at = [], _skip(text, opening + 1)
    while text[at] not in "]}":
        key, value_at = None, at
        if text[opening] == "{":
            key, end = _DECODER.raw_decode(text, at)
            value_at = _skip(text, end)
        value, end = _DECODER.raw_decode(text, value_at)
        members.append(_Member(key, at, value_at, end, value))
        at = _skip(text, end)
    return members


def _skip(text: str, at: int) -> int:
    filler = _FILLER.match(text, at)
    assert filler
    return filler.end()


def _gap_before(text: str, at: int) -> str:
    space = text[len(text[:at].rstrip()) : at]
    return _newline(text) + space.rpartition("\n")[2] if "\n" in space else space


def _dump(value: object, gap: str) -> str:
    return json.dumps(value, indent=2).replace("\n", gap) if "\n" in gap else json.dumps(value)


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
