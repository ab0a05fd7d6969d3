"""Read Go tests."""

import re
from collections.abc import Iterator

import tree_sitter_go
from tree_sitter import Node

from loop_engineer.testguard.languages.trees import Grammar, Reader, parse, parts, text
from loop_engineer.testguard.model import Line, Unit

_TEST = re.compile(r"(?:Test|Fuzz|Example)(?![a-z])\w*")
_OUTPUT = re.compile(r"//\s*(?:unordered )?output:(.*)", re.IGNORECASE | re.DOTALL)


def _word(node: Node) -> str | None:
    if node.type == "struct_type":  # a table may gain a column
        return "struct"
    if node.type in ("int_literal", "float_literal", "imaginary_literal"):
        return text(node).lower()
    return text(node) if node.type.endswith("string_literal") else None


GRAMMAR = Grammar(
    patterns={
        "skip": re.compile(r"\.Skip(?:f|Now)?\(|\bos\.Exit\(0\)|\bruntime\.Goexit\(|\bflag\.Set\("),
        "exit": re.compile(r"^(?:return|continue|break|goto)\b"),
        "assert": re.compile(r"\b(?:t|b|f|tb|tt|s)\.(?:Error|Fatal|Fail)\w*\(|\b(?:assert|require|is)\.\w+\(|^panic\("),
        "mock": re.compile(r"\brecover\(\)"),
        "idle": re.compile(r"^\w+\.(?:Logf?|Helper|Parallel)\(|^(\w+):=\1$"),
    },
    statements=lambda node: (
        [one for part in parts(node) for one in (parts(part) if part.type == "statement_list" else [part])]
        if node.type in ("block", "statement_list")
        else None
    ),
    word=_word,
    strings=frozenset({"interpreted_string_literal", "raw_string_literal"}),
    functions=frozenset({"func_literal"}),
    binders={"short_var_declaration": "left", "assignment_statement": "left", "var_spec": "name", "const_spec": "name"},
    is_list=lambda node: node.type == "literal_value",
    iterates=re.compile(r"\brange (\w+)"),
    loops=re.compile(r"\brange "),
)


def read(source: str, path: str, earlier: str) -> list[Unit]:
    return list(_units(Reader(GRAMMAR, earlier), parse(tree_sitter_go.language(), source), path))


def _runs_tests(main: Node, lines: tuple[Line, ...]) -> bool:
    """By calling Run, or by handing its parameter on, as in `goleak.VerifyTestMain(m)`."""
    names = set(re.findall(r"\w+", text(main.child_by_field_name("parameters")))[:1])
    return any(".Run" in line.uses or (names & line.uses and "(" in line.text) for line in lines)


def _units(reader: Reader, root: Node, path: str) -> Iterator[Unit]:
    comments = (text(node) for node in root.children if node.type == "comment")
    tags = tuple(Line("".join(tag.split()), tag, "skip") for tag in comments if tag.startswith("//go:build"))
    for node in parts(root):
        name, body = text(node.child_by_field_name("name")), node.child_by_field_name("body")
        if node.type in ("var_declaration", "const_declaration"):
            for spec in (one for part in parts(node) for one in (parts(part) if "list" in part.type else [part])):
                yield Unit(
                    "value", (), text(spec.child_by_field_name("name")), tuple(reader.statement(spec)), spec.has_error
                )
        elif node.type in ("function_declaration", "method_declaration"):
            receiver = re.findall(r"\w+", text(node.child_by_field_name("receiver")))[-1:]
            lines = tuple(reader.block(body))
            if name == "TestMain" and not _runs_tests(node, lines):
                lines += (Line("no run", "TestMain without m.Run()", "skip"),)
            if name in ("TestMain", "init") or re.fullmatch(r"(?:Setup|TearDown)(?:Test|Suite)", name):
                yield Unit("ambient", tuple(receiver), name, lines, node.has_error)
            elif _TEST.fullmatch(name) and path.endswith("_test.go"):
                if output := name.startswith("Example") and _OUTPUT.search(text(body)):
                    lines += (Line("".join(output[1].split()), output[0].rstrip("}"), "assert"),)
                yield Unit("test", tuple(receiver), name, (*tags, *lines), node.has_error)
            else:
                yield Unit("helper", tuple(receiver), name, lines, node.has_error)
