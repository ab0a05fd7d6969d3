"""Read JavaScript and TypeScript tests: Jest, Vitest, Mocha, node:test, AVA and Playwright."""

import re
from collections.abc import Iterator

import tree_sitter_javascript
import tree_sitter_typescript
from tree_sitter import Node

from loop_engineer.testguard.languages.trees import Grammar, Reader, descendants, parse, parts, text
from loop_engineer.testguard.model import Line, Role, Unit

_CALLEE = re.compile(r"(?:(?:Deno|t|test)\.)?([xf]?)(it|test|specify|describe|context|suite)((?:\.\w+)*)")
_NO_TEST = re.compile(r"\.(?:before|after|use|extend|step|configure|setTimeout|slow|macro|meta)")
_SKIP = r"\.(?:skip|skipIf|runIf|todo|fixme|failing|fails)\b"
_FUNCTIONS = frozenset({"arrow_function", "function_expression", "function_declaration", "method_definition"})
_ASSERTS_TYPE = re.compile(r"(?:\.to[A-Z]\w*|\b(?:expect|assert)\w*Type\w*)$")
_NOISE = {"var", "let", "const", "type_annotation", "type_arguments", "type_parameters", "=>", "function"}


def _plain(node: Node) -> str:
    return re.sub(r"\\(['\"`])", r"\1", text(node)[1:-1])


def _word(node: Node) -> str | None:
    if node.type == "type_arguments" and _ASSERTS_TYPE.search(
        text(node.prev_sibling)[-200:] if node.prev_sibling else ""
    ):
        return "".join(text(node).split()).replace("'", '"').replace(";", "").replace(",", "")
    if node.type in _NOISE or (node.type == "arguments" and not parts(node) and _parent(node) == "new_expression"):
        return ""
    if node.type in ("|", "&") and node.prev_sibling is None:
        return ""
    if node.type == "string" or (node.type == "template_string" and "${" not in text(node)):
        is_key = node.next_sibling is not None and node.next_sibling.type == ":" and _parent(node) == "pair"
        return _plain(node) if is_key else f'"{_plain(node)}"'
    if node.type == "number":
        number = text(node).lower()
        return repr(float(number)).removesuffix(".0") if re.fullmatch(r"[\d.]{1,18}(?:e[+-]?\d+)?", number) else number
    if node.type == "regex_flags":
        return "".join(sorted(text(node)))
    if node.type == "jsx_text":
        return " ".join(text(node).split())
    return "" if node.type == "jsx_expression" and text(node)[1:-1] in ('" "', "' '") else None


def _parent(node: Node) -> str:
    return node.parent.type if node.parent else ""


GRAMMAR = Grammar(
    patterns={
        "focus": re.compile(r"\b(?:it|test|describe)\.only\("),
        "skip": re.compile(
            rf"\b(?:this|t|ctx|context|it|test|describe){_SKIP}|^(?:x(?:it|test|describe)|skip|pending)\(|\btest\.fail\("
            r"|\bprocess\.exit\(0?\)|\bprocess\.exitCode=0|[{,](?:skip|todo):(?!false)[^{}]*\},(?:async )?\(?\w*\)?\{\}"
        ),
        "exit": re.compile(r"^(?:return|continue|break)\b|^done\(\)"),
        "assert": re.compile(r"\b(?:expect|assert)\w*[(.]|\.should\b|^(?:await )?t\.\w+\(|^throw\b|\bprocess\.exit\("),
        "mock": re.compile(r"\b(?:jest|vi|sinon|mock)\.(?:mock|doMock|spyOn|stub\w*|replace\w*|method|module)\("),
        "idle": re.compile(r"^console\.\w+\(|^import |^\"\"$|^[\w{},:]+=(?:await import ?|require)\(\"\"\)[\w.]*$"),
    },
    statements=lambda node: parts(node) if node.type == "statement_block" else None,
    word=_word,
    strings=frozenset({"string", "template_string", "string_fragment", "regex_pattern"}),
    functions=_FUNCTIONS,
    binders={"variable_declarator": "name", "assignment_expression": "left", "function_declaration": "name"},
    is_list=lambda node: node.type == "array",
    iterates=re.compile(r"(?:\bof |\.each\(|\.for\(|\b(?=\w+\s*\.forEach\())(\w+)"),
    loops=re.compile(r"(?:\bof |of|\.each\(|\.for\()$"),
)


def read(source: str, path: str, earlier: str) -> list[Unit]:
    if path.endswith("tsx"):
        language = tree_sitter_typescript.language_tsx()
    else:
        language = (
            tree_sitter_typescript.language_typescript() if path.endswith("ts") else tree_sitter_javascript.language()
        )
    root = parse(language, source)
    holders: set[int] = set()  # the nodes with a test somewhere inside
    for call in filter(_declares, descendants(root)):
        node: Node | None = call
        while node and node.id not in holders:
            holders.add(node.id)
            node = node.parent
    return list(_scope(Reader(GRAMMAR, earlier), holders, parts(root), (), ()))


def settings(source: str) -> Iterator[tuple[str, str]]:
    """Every value of every object in a configuration file, by dotted key."""
    stack = [("", parse(tree_sitter_typescript.language_typescript(), source))]
    while stack:
        key, node = stack.pop()
        if node.type == "pair" and (value := node.child_by_field_name("value")):
            name = text(node.child_by_field_name("key")).strip("'\"")
            stack.append((f"{key}.{name}" if key else name, value))
        elif not key or node.type in ("object", "array"):
            stack += ((key, child) for child in reversed(parts(node)))
        else:
            yield key, _plain(node) if node.type == "string" else re.sub(r"[\s,;]", "", text(node)).replace("'", '"')


def _declares(node: Node) -> re.Match[str] | None:
    """Is this a call that declares a test or a group of them?"""
    if node.type != "call_expression" or not parts(node.child_by_field_name("arguments")):
        return None
    callee, names = node.child_by_field_name("function"), []
    while callee and callee.type in ("call_expression", "member_expression"):
        if callee.type == "member_expression":
            names.append(text(callee.child_by_field_name("property")))
        callee = callee.child_by_field_name("function") or callee.child_by_field_name("object")
    if not callee or callee.type != "identifier":
        return None
    match = _CALLEE.fullmatch(".".join([text(callee), *reversed(names)]))
    arguments = parts(node.child_by_field_name("arguments"))
    titled = "string" in arguments[0].type or len(arguments) > 1 and arguments[-1].type != "string"
    return match if match and not _NO_TEST.search(match[3]) and (titled or arguments[0].type in _FUNCTIONS) else None


def _scope(
    reader: Reader, holders: set[int], body: list[Node], scope: tuple[str, ...], marks: tuple[Line, ...]
) -> Iterator[Unit]:
    loose: list[Line] = []
    for node in body:
        call = node
        while call.type in ("expression_statement", "await_expression", "export_statement") and parts(call):
            call = parts(call)[-1]
        if match := _declares(call):
            yield from _declaration(reader, holders, call, match, scope, marks)
        elif node.id in holders and (head := reader.head(node, "@", ""))[1]:
            # A loop, a condition or a function around tests: if it is new, they may never be declared.
            (line, *rows), blocks = head
            for block, _ in blocks:
                inner = parts(block) if block.type == "statement_block" else [block]
                yield from _scope(reader, holders, inner, scope, (*marks, line._replace(kind="skip"), *rows))
        elif (lines := tuple(reader.statement(call)))[0].kind == "idle":
            yield from _imports(node, scope)
        elif call.type.endswith("declaration") and lines[0].binds:
            role: Role = "value" if all(line.kind == "row" for line in lines[1:]) else "helper"
            yield from (Unit(role, scope, name, lines, node.has_error) for name in sorted(lines[0].binds))
        else:
            loose += lines
    yield Unit("ambient", scope, "", tuple(loose), any(node.is_error for node in body))


def _imports(node: Node, scope: tuple[str, ...]) -> Iterator[Unit]:
    origin = next((_plain(inner) for inner in descendants(node) if inner.type == "string"), "")
    origin = re.sub(r"^node:|(?:/index)?(?:\.[cm]?[jt]sx?)?$", "", origin)
    for inner in descendants(node) if not text(node).startswith("console") else ():
        if inner.type in ("identifier", "shorthand_property_identifier_pattern") and text(inner) != "require":
            yield Unit("import", scope, text(inner), (Line(origin, origin, "other"),))


def _declaration(
    reader: Reader, holders: set[int], call: Node, match: re.Match[str], scope: tuple[str, ...], marks: tuple[Line, ...]
) -> Iterator[Unit]:
    arguments = parts(call.child_by_field_name("arguments"))
    title = "" if arguments[0].type in _FUNCTIONS else " ".join(text(arguments[0]).split())
    title = _plain(arguments[0]) if arguments[0].type == "string" else title.strip("`")
    if title and "string" not in arguments[0].type and arguments[0].type != "binary_expression":
        title = f"${{{title}}}"  # it is made at run time
    options = "".join("".join(text(node).split()) for node in arguments if node.type == "object")
    own = []
    if (
        match[1] == "x"
        or re.search(rf"{_SKIP}|\.fail\b", match[3])
        or re.search(r"\b(?:skip|todo|fails)\b(?!:false)", options)
    ):
        own.append(Line("skip", f"{match[0]} {options}", "skip"))
    if match[1] == "f" or ".only" in match[3] or re.search(r"\bonly:true", options):
        own.append(Line(f"focus {title}", match[0], "focus"))
    if (callee := call.child_by_field_name("function")) and callee.type == "call_expression":
        own += _table(reader, callee)
    function = next((node for node in arguments if node.type in _FUNCTIONS), None)
    body = function.child_by_field_name("body") if function else arguments[-1] if len(arguments) > 1 else None
    if match[2] in ("describe", "context", "suite"):
        inner = parts(body) if body and body.type == "statement_block" else [body] if body else []
        yield from _scope(reader, holders, inner, (*scope, title), (*marks, *own))
    else:
        yield Unit("test", scope, title, (*marks, *own, *reader.block(body)), call.has_error)


def _table(reader: Reader, callee: Node) -> list[Line]:
    table = callee.child_by_field_name("arguments")
    if table and table.type == "template_string":
        rows = ("".join(row.split()).replace("'", '"') for row in text(table)[1:-1].split("\n"))
        return [Line(row, row, "row", parent="@") for row in rows if row]
    return [line if line.kind == "row" else line._replace(kind="mark") for line in reader.marks(callee)]
