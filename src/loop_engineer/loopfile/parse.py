"""Read a `.loop` file into a document."""

import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken

from loop_engineer.base import files
from loop_engineer.base.errors import UserError
from loop_engineer.loopfile import errors
from loop_engineer.loopfile.document import CHOICES, ESCAPES, FIELDS, TYPES, Document, Kind, Texts, Tool, Value
from loop_engineer.loopfile.errors import Mistake

MAX_FILE = files.MB

_Raw = Token | tuple[Any, ...]
_WANTED: dict[Kind, str] = {
    "text": 'one string in double quotes, as in {}: "..."',
    "texts": 'a list of strings, as in {}: ["..."]',
    "count": "a whole number from 0 to 4294967295, without quotes, as in {}: 3",
    "choice": "the word retry or complete, in lower case and without quotes, as in {}: retry",
    "tools": "a list of declarations, without quotes, as in {}: [ read_file(path: string) -> string ]",
}


class _Block(NamedTuple):
    name: Token
    values: dict[str, Any]  # by the document's fields
    span: slice | None = None  # of the goal's text


def read(path: Path) -> Document:
    return parse(files.read_text(path, MAX_FILE), str(path))


def parse(text: str, name: str) -> Document:
    try:
        return _document(text, "file")
    except Mistake as mistake:
        with suppress(Mistake):
            return _document(text, "flat_file")
        raise UserError(errors.message(mistake, text, name)) from None


def _document(text: str, start: str) -> Document:
    parser, taken = _parser().parse_interactive(text, start), []
    try:
        for token in parser.iter_parse():
            taken.append(token)
        blocks: list[_Block] = parser.feed_eof()  # type: ignore[no-untyped-call]
    except UnexpectedCharacters as error:
        raise errors.explain(text, error.pos_in_stream or 0, taken) from None
    except UnexpectedToken as error:
        at = len(text) if error.token.type == "$END" else error.token.start_pos
        raise errors.explain(text, at, [token for token in taken if token is not error.token]) from None
    names: list[str] = []
    values: dict[str, Any] = {}
    for block in blocks:
        if block.name in names:
            raise Mistake(block.name, f"{block.name} is given twice. Merge the two blocks.")
        names.append(str(block.name))
        values |= {"goal": text[block.span].strip()} if block.span else block.values
    return Document(tuple(names), **values)


@cache
def _parser() -> Lark:
    grammar = Path(__file__).with_name("grammar.lark").read_text("utf-8")
    return Lark(grammar, parser="lalr", start=["file", "flat_file"], transformer=_Build())


class _Build(Transformer[Token, list[_Block]]):
    """Called as the parser goes, so no tree is built and deep brackets need no recursion."""

    def file(self, blocks: list[_Block]) -> list[_Block]:
        return blocks

    def goal(self, parts: list[Token]) -> _Block:
        return _Block(parts[0], {}, slice(parts[2].start_pos, parts[-1].start_pos))

    flat_file, flat_goal = file, goal

    def pair(self, parts: list[Token]) -> Token:
        return parts[0]

    def task(self, parts: list[Token]) -> _Block:
        return _Block(parts[0], {"tasks": self.strings(parts[1:])})

    def block(self, parts: list[Any]) -> _Block:
        name, *fields = parts
        if name == "Memory":
            return _Block(name, {"memory": {str(key): _remembered(key, raw) for key, raw in fields}})
        values: dict[str, Any] = {}
        for key, raw in fields:
            if not (kind := FIELDS[name].get(key)):
                raise errors.unknown_field(name, key)
            if (value := _typed(kind, raw)) is None:
                raise Mistake(raw if isinstance(raw, Token) else key, f"{key} takes {_WANTED[kind].format(key)}")
            if kind == "tools":
                values.setdefault("tools", []).extend(value)
            else:
                values[str(key)] = value
        return _Block(name, values | ({"tools": tuple(values["tools"])} if "tools" in values else {}))

    def strings(self, tokens: list[Token]) -> Texts:
        return tuple(map(_decoded, tokens))

    def tool(self, parts: list[Any]) -> Tool:
        return Tool(str(parts[0]), parts[1], _type(parts[-1]) if len(parts) > 2 else None)

    def parameter(self, parts: list[Token]) -> tuple[str, str]:
        return str(parts[0]), _type(parts[1])

    def field(self, parts: list[Any]) -> tuple[Any, ...]:
        return tuple(parts)

    tools = parameters = field


def _typed(kind: Kind, raw: _Raw) -> Any:
    """None if the value is of another kind."""
    if isinstance(raw, tuple):
        return (
            raw if kind in ("texts", "tools") and all(isinstance(x, Tool) == (kind == "tools") for x in raw) else None
        )
    if kind == "text" and raw.type == "STRING":
        return _decoded(raw)
    if kind == "choice" and raw in CHOICES:
        return str(raw)
    return _whole(raw, range(2**32)) if kind == "count" else None


def _remembered(key: Token, raw: _Raw) -> Value:
    if isinstance(raw, Token) and raw in ("true", "false"):
        return str(raw) == "true"
    number = _whole(raw, range(-(2**63), 2**63)) if isinstance(raw, Token) else None
    text: str | None = _typed("text", raw)
    texts: Texts | None = _typed("texts", raw)
    for value in (number, text, texts):
        if value is not None:
            return value
    raise Mistake(
        raw if isinstance(raw, Token) else key,
        "Memory holds strings, lists of strings, 64-bit whole numbers, true and false. Put this in double quotes.",
    )


def _whole(token: Token, allowed: range) -> int | None:
    return int(token) if re.fullmatch(r"-?[0-9]{1,30}", token) and int(token) in allowed else None


def _type(token: Token) -> str:
    if token not in TYPES:
        raise Mistake(token, f"{errors.quoted(token)} is not a type. Choose from: {', '.join(TYPES)}.")
    return str(token)


def _decoded(token: Token) -> str:
    def meant(escape: re.Match[str]) -> str:
        if escape[1] not in ESCAPES:
            raise Mistake(
                (token.start_pos or 0) + 1 + escape.start(),
                f'{errors.quoted(escape[0])} is not an escape: there are only \\" \\\\ \\n \\t and \\r. '
                "Write \\\\ for a backslash, and any other character as it is.",
            )
        return ESCAPES[escape[1]]

    return re.sub(r"\\(.)", meant, token[1:-1], flags=re.DOTALL)
