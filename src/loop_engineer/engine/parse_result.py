"""Read a result as models really write it: fenced, wrapped in prose, in another letter case."""

import json
import re
from collections.abc import Callable
from typing import Literal, get_args, get_origin

import msgspec

from loop_engineer.engine.results import Result, Unusable, Verdict

MAX_NESTING = 50
_STRING = r'"(?:[^"\\]|\\.)*+"'
_FENCED = re.compile(r"^[ \t]*```[a-z]*\s*(?=\{)", re.MULTILINE | re.IGNORECASE)
_OPENING = re.compile(r'\{\s*"')
_HEADER = re.compile(r"^\W{0,4}# Step \d+: [a-z-]+", re.MULTILINE)
_PLACEHOLDER = re.compile(r"<[^<>]+>")
_VERBATIM = {
    "tasks",
    "files",
    "sources",
    "criteria",
    "gaps",
    "disputes",
    "file",
    "title",
    "fix",
    "instructions",
    "test_changes",
    "out_of_scope",
}
_DECODER = json.JSONDecoder(strict=False)  # models put real line breaks in strings


def read_result(text: str, shape: type[Result], clean: Callable[[str], str] = str) -> Result:
    """`clean` is applied to every text in it but those that the loop acts on or judges by."""
    if not text.strip():
        raise Unusable("the result was empty")
    if _HEADER.search(text) and not text.lstrip().startswith("{"):
        raise Unusable("the result repeated the brief instead of answering it")
    try:
        result = msgspec.convert(_tidy(_find_object(text), shape, clean), shape, strict=False)
    except msgspec.ValidationError as error:
        raise Unusable(f"the result does not have the required shape: {clean(str(error))[:300]}") from error
    if not result.summary or _PLACEHOLDER.fullmatch(result.summary):
        raise Unusable("`summary` was empty or still held the example's placeholder")
    if isinstance(result, Verdict) and result.verdict == "pass" and all(map(_PLACEHOLDER.fullmatch, result.evidence)):
        raise Unusable("a `pass` needs `evidence`: what you ran or read, and what it showed")
    return result


def _find_object(text: str) -> dict[str, object]:
    """The one answer in the text. Two different ones are no answer, since either could be the verdict."""
    _check_nesting(text)
    fenced = None if text.lstrip().startswith("{") else _FENCED.search(text)
    opening = _OPENING.search(text, fenced.end() if fenced else 0)
    if not opening:
        raise Unusable("the result held no JSON object with keys in double quotes")
    # A comma before a closing bracket is dropped; strings are matched first so that they stay whole.
    rest = re.sub(rf"({_STRING})|,(?=\s*+[}}\]])", lambda m: m[1] or "", text[opening.start() :], flags=re.DOTALL)
    try:
        value, end = _DECODER.raw_decode(rest)
    except ValueError as error:
        raise Unusable(f"the result is not valid JSON: {error}") from error
    if re.search(r'"summary"\s*:', rest[end:]) and rest[:end] not in rest[end:]:
        raise Unusable("the result held more than one JSON object; give exactly one")
    return dict(value)


def _check_nesting(text: str) -> None:
    depth = 0
    for token in re.finditer(rf"{_STRING[:-1]}\"?|([{{\[])|([}}\]])", text, re.DOTALL):
        depth = max(0, depth + bool(token[1]) - bool(token[2]))
        if depth > MAX_NESTING:
            raise Unusable(f"the result is nested more than {MAX_NESTING} levels deep")


def _tidy(value: object, wanted: object, clean: Callable[[str], str]) -> object:
    """Bring a value to the wanted type where its meaning is plain. msgspec refuses whatever is left."""
    if isinstance(wanted, type) and issubclass(wanted, msgspec.Struct) and isinstance(value, dict):
        given = {re.sub(r"[\s_-]", "", key).lower(): item for key, item in value.items() if item is not None}
        return {
            field.name: _tidy(given[key], field.type, str if field.name in _VERBATIM else clean)
            for field in msgspec.structs.fields(wanted)
            if (key := field.name.replace("_", "")) in given
        }
    if get_origin(wanted) is tuple:
        items = value if isinstance(value, list) else [value]
        return [tidy for item in items if item is not None and (tidy := _tidy(item, get_args(wanted)[0], clean)) != ""]
    if isinstance(value, str) and Literal in map(get_origin, (wanted, *get_args(wanted))):
        return value.strip().lower() or None
    if wanted is bool and not isinstance(value, bool):
        return _as_text(value).strip().lower() not in ("", "0", "no", "none", "false", "n/a")
    if wanted is str:
        return clean(_as_text(value).encode(errors="replace").decode()).strip()
    if isinstance(value, str) and (number := re.fullmatch(r"\W*[GL]?(\d{1,9})(?:\s*-\s*\d+)?\W*", value, re.I)):
        return int(number[1])  # "G2" for a group, "12-14" for a line
    return None if value == "" else value


def _as_text(value: object) -> str:
    if isinstance(value, list):
        return "\n".join(_as_text(item) for item in value)
    if isinstance(value, dict):
        return "; ".join(f"{key}: {_as_text(item)}" for key, item in value.items())
    return "" if value is None or value is False else str(value)
