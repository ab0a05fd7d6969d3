"""Turn tree-sitter's syntax trees into lines. Each language says which of its nodes are what."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from tree_sitter import Language, Node, Parser

from loop_engineer.testguard.model import EXPECTATION, Kind, Line, key_of, kind_of

MAX_SHOWN = 4000  # bytes of a statement
# Formatters add and drop these. Brackets go too; `_GROUPS` keeps what they meant.
_LAYOUT = {",", ";", "(", ")", "\n", "comment", "line_comment", "block_comment", "html_comment", "empty_statement"}
_GROUPS = re.compile(r"(?:binary|unary|ternary|await|cast|call|range)_expression|arguments|argument_list")
_NAMES = re.compile(r"(?:\w+_)?identifier(?:_pattern)?")


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def parts(node: Node | None) -> list[Node]:
    """Its named children, without comments."""
    return [child for child in node.named_children if child.type not in _LAYOUT] if node else []


def parse(language: object, source: str) -> Node:
    return Parser(Language(language)).parse(source.encode()).root_node


def descendants(node: Node) -> Iterator[Node]:
    stack = [node]
    while stack:
        yield (node := stack.pop())
        stack += reversed(node.named_children)


@dataclass(frozen=True)
class Grammar:
    patterns: Mapping[Kind, re.Pattern[str]]
    statements: Callable[[Node], list[Node] | None]  # those of a block; None for any other node
    word: Callable[[Node], str | None]  # a node as one word in its plainest spelling; "" drops it
    strings: frozenset[str]
    functions: frozenset[str]
    binders: Mapping[str, str]  # the field that holds the names which such a node gives a value
    is_list: Callable[[Node], bool]
    iterates: re.Pattern[str]  # finds the name of what is looped over
    loops: re.Pattern[str]  # matches a statement whose first list is a table of cases


@dataclass
class _Statement:
    key: list[str] = field(default_factory=list)
    code: list[str] = field(default_factory=list)
    uses: set[str] = field(default_factory=set)
    binds: set[str] = field(default_factory=set)
    rows: list[Node] | None = None
    blocks: list[tuple[Node, bool]] = field(default_factory=list)  # each with: is it a function's?


class Reader:
    def __init__(self, grammar: Grammar, source: str) -> None:
        self.grammar = grammar
        self.tables = {name for name in grammar.iterates.findall(source) if not EXPECTATION.search(name)}

    def block(self, node: Node | None, parent: str = "", function: str = "") -> Iterator[Line]:
        inner = self.grammar.statements(node) if node else []
        for statement in [node] if node and inner is None else inner or []:
            yield from self.statement(statement, parent, function)

    def statement(self, node: Node, parent: str = "", function: str = "") -> Iterator[Line]:
        lines, blocks = self.head(node, parent, function)
        yield from lines
        for index, (block, is_function) in enumerate(blocks):
            key = lines[0].key
            yield from self.block(block, key_of(key, str(index)) if index else key, key if is_function else function)

    def marks(self, node: Node) -> list[Line]:
        return self.head(node, "@", "", "mark")[0]

    def head(
        self, node: Node, parent: str, function: str, default: Kind = "other"
    ) -> tuple[list[Line], list[tuple[Node, bool]]]:
        """The statement's own line, then its rows; and the blocks inside it."""
        found = _Statement()
        self._walk(node, found, whole=default == "row")
        code = "".join(found.code).strip()
        kind = kind_of(code, self.grammar.patterns, default)
        if default != "other" and kind not in ("skip", "focus", "row") or default == "row":
            kind = default
        end = min((block.start_byte for block, _ in found.blocks), default=node.end_byte) - node.start_byte
        shown = (node.text or b"")[: min(end or MAX_SHOWN, MAX_SHOWN)].decode(errors="replace")
        key = key_of(parent, " ".join(found.key))
        lines = [Line(key, shown, kind, frozenset(found.uses), frozenset(found.binds), parent, function)]
        for row in found.rows or ():
            lines += self.head(row, parent if parent == "@" else key, function, "row")[0]
        return lines, found.blocks

    def _walk(self, node: Node, found: _Statement, *, whole: bool) -> None:
        """`whole` leaves nothing for other lines: a row is one thing, functions and all."""
        grammar = self.grammar
        if node.type in _LAYOUT:
            found.code.append(node.type if node.type in ("(", ")", ",") else "")
            return
        if (word := grammar.word(node)) is not None or not node.children:
            word = text(node) if word is None else word
            found.key += [word] if word else []
            found.code.append('""' if node.type in grammar.strings else f"{word} " if _is_keyword(node) else word)
            if _NAMES.fullmatch(node.type):
                found.uses.add(("." if node.type.startswith(("field", "property")) else "") + text(node))
            return
        if not whole and found.rows is None and grammar.is_list(node) and self._is_table(node, found):
            found.rows = parts(node)
            found.uses.update(text(inner) for inner in descendants(node) if _NAMES.fullmatch(inner.type))
            return
        if bound := node.type in grammar.binders and node.child_by_field_name(grammar.binders[node.type]):
            found.binds.update(text(inner) for inner in descendants(bound) if _NAMES.fullmatch(inner.type))
        grouped = _GROUPS.fullmatch(node.type) and not _regrouped(node)
        found.key += ["("] if grouped else []
        is_function = node.type in grammar.functions
        body = None  # with or without braces
        if is_function or node.type.endswith("_statement"):
            body = node.child_by_field_name("body") or node.child_by_field_name("consequence")
        for child in node.children:
            if not whole and (child == body or grammar.statements(child) is not None):
                found.blocks.append((child, is_function and child == body))
                found.code.append("{}")
            else:
                self._walk(child, found, whole=whole)
        found.key += [")"] if grouped else []

    def _is_table(self, node: Node, found: _Statement) -> bool:
        after = node.parent.children[-1] if node.parent else None
        return bool(
            found.binds & self.tables
            or self.grammar.loops.search("".join(found.code[-12:]))
            or text(after) == "forEach"
        )


def _is_keyword(node: Node) -> bool:
    return not node.is_named and node.type.isalpha()


def _regrouped(node: Node) -> bool:
    """Formatters turn `a && (b && c)` into `a && b && c`."""
    operator, parent = text(node.child_by_field_name("operator")), node.parent
    while parent and parent.type == "parenthesized_expression":
        parent = parent.parent
    return (
        operator in ("&&", "||", "??")
        and parent is not None
        and text(parent.child_by_field_name("operator")) == operator
    )
