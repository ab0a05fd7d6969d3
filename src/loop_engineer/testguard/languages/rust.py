"""Read Rust tests, in `tests/` and in the `#[cfg(test)]` modules of any file."""

import re
from collections.abc import Iterator

import tree_sitter_rust
from tree_sitter import Language, Node, Parser

from loop_engineer.testguard.languages import is_test_side
from loop_engineer.testguard.languages.trees import Grammar, Reader, parse, parts, text
from loop_engineer.testguard.model import Line, Unit

_TEST = re.compile(r"#\[(?:\w+::)*(?:test|rstest|test_case|wasm_bindgen_test|quickcheck)\b")
_TYPE_AS_MACRO = re.compile(r"\b(str|bool|char|[iuf](?:\d+|size))!(?=\s*[\[({])")  # which the parser does not know
_LINTS = re.compile(r"#!?\[(?:allow|warn|deny|expect|doc|inline|rustfmt|track_caller|macro_use)\b|#!?\[cfg\(test\)\]")


def _word(node: Node) -> str | None:
    if node.type in ("{", "}"):  # rustfmt adds and drops them around closures and match arms
        return ""
    return re.sub(r"\\\n\s*", "", text(node)) if node.type.endswith("string_literal") else None


def _statements(node: Node) -> list[Node] | None:
    if node.type != "block" or (node.parent and node.parent.type == "match_arm"):
        return None
    return [part for part in parts(node) if part.type != "use_declaration"]


GRAMMAR = Grammar(
    patterns={
        "row": re.compile(r"^#\[(?:case|test_case)\b"),
        "skip": re.compile(r"^#!?\[(?:ignore|should_panic\]|cfg\(|cfg_attr\(.*\b(?:ignore|should_panic))|\bexit\(0\)"),
        "exit": re.compile(r"^(?:return|continue|break)\b"),
        "assert": re.compile(r"\b(?:\w*assert\w*|panic|unreachable)!|\.(?:unwrap|expect)(?:_err)?\("),
        "mock": re.compile(r"^macro_rules!"),
        "idle": re.compile(r"^(?:e?println|dbg)!"),
    },
    statements=_statements,
    word=_word,
    strings=frozenset({"string_literal", "raw_string_literal"}),
    functions=frozenset({"closure_expression", "function_item"}),
    binders={
        **dict.fromkeys(("function_item", "const_item", "static_item", "macro_definition"), "name"),
        "let_declaration": "pattern",
        "assignment_expression": "left",
    },
    is_list=lambda node: node.type == "array_expression" or (node.type == "token_tree" and text(node)[:1] == "["),
    iterates=re.compile(r"\bin &?(\w+)"),
    loops=re.compile(r"\bin &?(?:vec!)?$|in &?(?:vec!)?$"),
)


def read(source: str, path: str, earlier: str) -> list[Unit]:
    if "test" not in source + path:
        return []
    root = parse(tree_sitter_rust.language(), _TYPE_AS_MACRO.sub(r"\1_!", source))
    is_test_code = is_test_side(path)
    units = _scope(Reader(GRAMMAR, earlier), root, (), (), is_test_code)
    return [
        unit._replace(lines=tuple(x._replace(text=x.text.replace("_!", "!")) for x in unit.lines)) for unit in units
    ]


def _scope(
    reader: Reader, body: Node, scope: tuple[str, ...], marks: tuple[Line, ...], testing: bool
) -> Iterator[Unit]:
    attributes: list[Node] = []
    for node in parts(body):
        if node.type == "inner_attribute_item":
            marks += tuple(line for line in _marks(reader, [node]) if line.kind == "skip")
            continue
        if node.type == "attribute_item":
            attributes.append(node)
            continue
        spelled = ["".join(text(attribute).split()) for attribute in attributes]
        own, attributes = _marks(reader, attributes), []
        name, inner = text(node.child_by_field_name("name")), node.child_by_field_name("body")
        for_tests = testing or any(re.match(r"#\[cfg\(.*\btest\b", one) for one in spelled)
        if node.type == "mod_item" and inner:
            yield from _scope(reader, inner, (*scope, name), (*marks, *own), for_tests)
        elif node.type == "mod_item" and (for_tests and "test" in name + "".join(spelled)):
            # The tests of another file run only while this line stands.
            yield Unit("test", scope, f"mod {name}", (*marks, *own, Line(name, f"mod {name};", "other")))
        elif node.type == "function_item" and any(map(_TEST.match, spelled)):
            yield Unit("test", scope, name, (*marks, *own, *reader.block(inner)), node.has_error)
        elif for_tests and node.type == "function_item":
            yield Unit("helper", scope, name, tuple(reader.block(inner)), node.has_error)
        elif for_tests and node.type in ("const_item", "static_item", "macro_definition"):
            yield Unit("helper" if "macro" in node.type else "value", scope, name, tuple(reader.statement(node)))
        elif for_tests and text(node).split("!")[0].isidentifier():  # a macro call, which may well declare tests
            title = "!".join(re.findall(r"\w+", text(node)[:200])[:2])
            yield Unit("test", scope, title, (*marks, *own, *reader.statement(node)), node.has_error)


def _marks(reader: Reader, attributes: list[Node]) -> tuple[Line, ...]:
    lines = [reader.marks(node)[0] for node in attributes if not _LINTS.match("".join(text(node).split()))]
    # Which panic a test expects is an assertion; that it may panic at all lets a failure pass.
    expects = (line._replace(key="should_panic", kind="skip") for line in lines if "should_panic" in line.uses)
    return (*(line._replace(kind="assert") if "should_panic" in line.uses else line for line in lines), *expects)


def spliced(code: bytes, tests: bytes) -> bytes:
    """One version of a file, with the inline tests of another."""
    kept, _ = _apart(code)
    return b"\n".join((kept, _apart(tests)[1]))


def _apart(source: bytes) -> tuple[bytes, bytes]:
    code, tests, start, at = [], [], None, 0
    for node in parts(Parser(Language(tree_sitter_rust.language())).parse(source).root_node):
        start = node.start_byte if start is None else start
        if node.type != "attribute_item":
            if re.search(rb"#\[(?:cfg\((?:all\()?test\b|(?:\w+::)*test\b)", source[start : node.start_byte]):
                code.append(source[at:start])
                tests.append(source[start : (at := node.end_byte)])
            start = None
    return b"".join([*code, source[at:]]), b"\n".join(tests)
