"""Read JUnit and TestNG tests."""

import re
from collections.abc import Iterator

import tree_sitter_java
from tree_sitter import Node

from loop_engineer.testguard.languages.trees import Grammar, Reader, parse, parts, text
from loop_engineer.testguard.model import Line, Role, Unit

_TEST = {"Test", "ParameterizedTest", "RepeatedTest", "TestFactory", "TestTemplate", "Theory", "Property"}
_AROUND = re.compile(r"(?:Before|After)\w*|setUp|tearDown")
_COSMETIC = {"DisplayName", "SuppressWarnings", "Override", "Deprecated"}


def _word(node: Node) -> str | None:
    if node.type == "string_literal":
        return " ".join(text(node).split()) if text(node).startswith('"""') else text(node)
    return "" if node.type == "modifiers" else None


GRAMMAR = Grammar(
    patterns={
        "skip": re.compile(
            r"^@[\w.]*\b(?:Disabled\w*|Ignore|Enabled\w+)\b|^@[\w.]*Test\(.*\b(?:enabled=false|expected\w*=)"
            r"|\b(?:assume[A-Z]\w*|assumingThat|abort)\(|\b(?:Skip|TestAborted|AssumptionViolated)Exception\b|\bexit\(0\)"
        ),
        "exit": re.compile(r"^(?:return|continue|break)\b"),
        "assert": re.compile(r"\b(?:assert\w*|verify\w*|fail)\(|^(?:assert|throw) "),
        "mock": re.compile(r"\b(?:mock\w*|spy|when|doReturn)\("),
        "idle": re.compile(r"^System\.(?:out|err)\."),
    },
    statements=lambda node: parts(node) if node.type == "block" else None,
    word=_word,
    strings=frozenset({"string_literal"}),
    functions=frozenset({"lambda_expression", "method_declaration"}),
    binders={"variable_declarator": "name", "assignment_expression": "left"},
    is_list=lambda node: (
        node.type.endswith("array_initializer")
        or (node.type == "argument_list" and text(node.prev_sibling) in ("of", "asList"))
    ),
    iterates=re.compile(r"\w ?: (\w+)\)"),
    loops=re.compile(r"^@\w+Source\(|^return (?:Stream\.of|Arrays\.asList|List\.of|new Object\[\]\[\])$"),
)


def read(source: str, path: str, earlier: str) -> list[Unit]:
    return list(_scope(Reader(GRAMMAR, earlier), parse(tree_sitter_java.language(), source), (), ()))


def _scope(reader: Reader, body: Node | None, scope: tuple[str, ...], marks: tuple[Line, ...]) -> Iterator[Unit]:
    for node in parts(body):
        name, inner = text(node.child_by_field_name("name")), node.child_by_field_name("body")
        modifiers = [one for part in node.children if part.type == "modifiers" for one in part.children]
        annotations = {text(one.child_by_field_name("name")).split(".")[-1]: one for one in modifiers if parts(one)}
        own = [line for key, one in annotations.items() if key not in _COSMETIC for line in reader.marks(one)]
        words = {one.type for one in modifiers}
        if node.type == "class_declaration":
            own += [Line("abstract", "abstract class", "skip")] if "abstract" in words else []
            own += [Line("Nested", "@Nested", "row")] if "Nested" in annotations else []
            yield from _scope(reader, inner, (*scope, name), (*marks, *own))
        elif node.type == "field_declaration":
            lines = tuple(reader.statement(node))
            yield from (Unit("value", scope, bound, lines, node.has_error) for bound in sorted(lines[0].binds))
        elif node.type == "method_declaration":
            role: Role = "ambient" if any(map(_AROUND.fullmatch, (name, *annotations))) else "helper"
            plain = name.startswith("test") and "public" in words and not parts(node.child_by_field_name("parameters"))
            if _TEST & annotations.keys() or plain:
                role = "test"
                own += [Line(word, f"{word} method", "skip") for word in ("private", "static") if word in words]
                # A method source is named in a string, or after the test.
                sources = re.findall(r"\w+", text(annotations.get("MethodSource")))
                own += [Line("source", "", "idle", frozenset([name, *sources]))] if sources else []
                own = [*marks, *own, *(Line("@Test", "@Test", "row") for _ in _TEST & annotations.keys())]
            yield Unit(role, scope, name, (*own, *reader.block(inner)), node.has_error)
