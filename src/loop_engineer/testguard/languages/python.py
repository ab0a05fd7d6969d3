"""Read pytest and unittest files."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence

from loop_engineer.testguard.model import EXPECTATION, Kind, Line, Names, Role, Unit, key_of, kind_of

MAX_SYNTAX_ERRORS = 20

_PATTERNS: dict[Kind, re.Pattern[str]] = {
    "skip": re.compile(
        r"\b(?:pytest|unittest|mark|case)\.(?:skip\w*|xfail|importorskip|exit|expectedFailure)\b|\bskipTest\("
        r"|^raise [\w.]*\b(?:SkipTest|Skipped)\b|^@?skip(?:If|Unless)?\b(?! =)|^@expectedFailure|\b__test__ = (?!True)"
        r"|\b__unittest_(?:skip|expecting_failure)__|\b(?:_?exit|quit|SystemExit)\(0?\)"
    ),
    "exit": re.compile(r"^(?:return|continue|break|yield)\b"),
    "assert": re.compile(r"^(?:assert|raise)\b|\b_?assert\w*\(|\b(?:raises|warns|fail|exit)\("),
    "mock": re.compile(r"\bpatch\b|\bsetattr\(|\bsetitem\(|\bmodules\[|^(?!self\.\w+ )[\w.]+\.\w+ = |\bglobals\(\)"),
    "idle": re.compile(r"^(?:pass$|\.\.\.$|print\(|(?:logging|logger|log)\.\w+\()"),
}
_AROUND = re.compile(r"(?i)(?:async)?(?:set_?up|tear_?down)_?(?:class|module|method|function)?|load_tests")
_START = re.compile(r"([ \t]*)(?:(?:async +)?def +(\w+)|class +(\w+)|@)")
_GARBLED = "__garbled__"
_Function = ast.FunctionDef | ast.AsyncFunctionDef
_BODIES = ("body", "handlers", "cases", "orelse", "finalbody")


def read(source: str, path: str, earlier: str) -> list[Unit]:
    tree = parse(source)
    return list(_Reader(tree, tree if earlier == source else parse(earlier)).scope(tree.body, (), ()))


def parse(source: str) -> ast.Module:
    """A function with a syntax error gives way to a marker, so that its neighbours stay guarded."""
    lines = source.split("\n")
    for _ in range(MAX_SYNTAX_ERRORS):
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse("\n".join(lines))
        except SyntaxError as error:
            _cut_out(lines, min(error.lineno or 1, len(lines)) - 1)
    raise ValueError("too many syntax errors")


def _cut_out(lines: list[str], at: int) -> None:
    start = next((n for n in range(at, -1, -1) if _START.match(lines[n]) or lines[n][:1].isalpha()), 0)
    opener = _START.match(lines[start])
    indent = opener[1] if opener else ""
    follows = re.compile(rf"[ \t]{{0,{len(indent)}}}[\w@]")
    end = next((n for n in range(at + 1, len(lines)) if follows.match(lines[n])), len(lines))
    marker = f"{_GARBLED}({''.join(''.join(lines[start:end]).split())!r})"
    if opener and opener[3]:
        lines[start : at + 1] = [f"{indent}class {opener[3]}({marker}):"]
    else:
        lines[start:end] = [f"{indent}def {opener[2]}(): {marker}" if opener and opener[2] else f"{indent}{marker}"]


class _Reader:
    """Takes the tree apart as it goes."""

    def __init__(self, tree: ast.Module, earlier: ast.Module) -> None:
        self.imports: dict[str, str] = {}
        self.rebound: set[str] = set()  # imported from two places
        self.tables: set[str] = set()
        for node in ast.walk(tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = _imported(node).items()
                self.rebound |= {name for name, origin in names if self.imports.setdefault(name, origin) != origin}
        for node in ast.walk(earlier):
            for table in _iterated(node):
                self.tables |= {name for name in _uses(table) if not EXPECTATION.search(name)}

    def scope(self, body: Sequence[ast.stmt], scope: tuple[str, ...], marks: tuple[Line, ...]) -> Iterator[Unit]:
        defined: dict[str, list[Unit]] = {}  # a later definition replaces an earlier one, as it does in Python
        loose: list[Line] = []
        for node in body:
            if isinstance(node, _Function):
                defined[node.name] = [self._function(node, scope, marks)]
            elif isinstance(node, ast.ClassDef):
                defined[node.name] = self._class(node, scope, marks)
            elif isinstance(node, ast.Import | ast.ImportFrom):
                for name, origin in _imported(node).items():
                    yield Unit("import", scope, name, (Line(origin, origin, "other"),))
            elif any(isinstance(inner, _Function) and inner.name.startswith("test") for inner in ast.walk(node)):
                inner = [child for _, part in _take_bodies(node) for child in part]
                condition = self._line(node, "", "")._replace(kind="skip")
                for part in inner:
                    yield from self.scope(
                        getattr(part, "body", []) if _is_clause(part) else [part], scope, (*marks, condition)
                    )
            else:
                lines = list(self._statement(node, "", ""))
                names = lines[0].binds if lines and isinstance(node, ast.Assign | ast.AnnAssign | ast.Delete) else ()
                for name in names:
                    kept = [unit for unit in defined.get(name, ()) if unit.role == "value"]
                    defined[name] = [Unit("value", scope, name, (*(kept[0].lines if kept else ()), *lines))]
                if not names or {"pytestmark", "__test__"} & set(names):
                    loose += lines
        yield from (unit for units in defined.values() for unit in units)
        yield Unit("ambient", scope, "", tuple(loose), any(_GARBLED in line.uses for line in loose))

    def _class(self, node: ast.ClassDef, scope: tuple[str, ...], marks: tuple[Line, ...]) -> list[Unit]:
        bases = [self._line(base, "base", "", "mark") for base in node.bases]
        # Without its TestCase a class is no longer collected.
        bases = [line._replace(key="TestCase", kind="row") if "TestCase" in line.text else line for line in bases]
        return list(self.scope(node.body, (*scope, node.name), (*marks, *self._decorators(node), *bases)))

    def _function(self, node: _Function, scope: tuple[str, ...], marks: tuple[Line, ...]) -> Unit:
        own = list(self._decorators(node))
        role: Role = "helper"
        runs_tests = node.name == "run" and any(line.key == "TestCase" for line in marks)
        if runs_tests or _AROUND.fullmatch(node.name) or any("autouse=True" in line.text for line in own):
            role = "ambient"
        elif node.name.startswith("test") and not any({"fixture", ".fixture"} & line.uses for line in own):
            role = "test"
        for argument in (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs):
            name = frozenset([argument.arg])
            own.append(Line(f"argument {argument.arg}", argument.arg, "idle", name, name))
        if node.name in ("run", "load_tests") and role == "ambient":  # each replaces a part of unittest
            own.append(Line(node.name, f"def {node.name}", "mock"))
        if isinstance(node, ast.AsyncFunctionDef):  # a runner that does not await it calls it a pass
            own.append(Line("async", "async def", "mark"))
        lines = (*(marks if role == "test" else ()), *own, *self._block(node.body, "", ""))
        return Unit(role, scope, node.name, lines, any(_GARBLED in line.uses for line in lines))

    def _decorators(self, node: _Function | ast.ClassDef) -> Iterator[Line]:
        for decorator in node.decorator_list:
            rows = [row for table in _iterated(decorator) for row in _take_rows(table)]
            if isinstance(decorator, ast.Call):
                decorator.keywords = [word for word in decorator.keywords if word.arg not in ("ids", "reason")]
            yield self._line(decorator, "@", "", "mark")
            yield from (self._line(row, "@", "", "row") for row in rows)

    def _block(self, body: Sequence[ast.AST], parent: str, function: str) -> Iterator[Line]:
        for node in body:
            yield from self._statement(node, parent, function)

    def _statement(self, node: ast.AST, parent: str, function: str) -> Iterator[Line]:
        if isinstance(node, ast.Import | ast.ImportFrom):
            text = ast.unparse(node)
            yield Line(text, text, "idle", binds=frozenset(self.rebound & _imported(node).keys()))
            return
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            return
        if isinstance(node, ast.Assert):
            node.msg = None
        if isinstance(node, ast.AnnAssign) and node.value:
            node = ast.Assign([node.target], node.value, lineno=node.lineno)
        tables = list(_iterated(node))
        if isinstance(node, ast.Assign) and self.tables & _uses(node.targets[0]):
            tables.append(node.value)
        rows = [row for table in tables for row in _take_rows(table)]
        bodies = _take_bodies(node)
        line = self._line(node, parent, function)
        yield line
        yield from (self._line(row, line.key, function, "row") for row in rows)
        for field, body in bodies:
            inner = line.key if field == "body" else key_of(line.key, field)
            yield from self._block(body, inner, line.key if isinstance(node, _Function) else function)

    def _line(self, node: ast.AST, parent: str, function: str, default: Kind = "other") -> Line:
        """Imported names are spelled out, so that neither an alias nor a change of import style tells."""
        uses, binds = _uses(node), _binds(node)
        text = ("@" if parent == "@" and default == "mark" else "") + ast.unparse(node).strip()
        for inner in ast.walk(node):
            if isinstance(inner, ast.Constant):
                inner.kind = None
            elif isinstance(inner, ast.Name) and self.imports.get(inner.id, "").startswith(("pytest", "unittest")):
                inner.id = self.imports[inner.id]
        key = key_of(parent, ast.unparse(node))
        for inner in ast.walk(node):
            if isinstance(inner, ast.Constant) and isinstance(inner.value, str | bytes):
                inner.value = ""
        kind = kind_of(ast.unparse(node).strip(), _PATTERNS, default)
        if isinstance(node, ast.ExceptHandler):
            kind = "exit"  # one more handler swallows a failure
        if default != "other" and kind not in ("skip", "mock"):
            kind = default
        return Line(key, text, kind, uses, binds, parent, function)


def _imported(node: ast.Import | ast.ImportFrom) -> dict[str, str]:
    module = f"{node.module or ''}." if isinstance(node, ast.ImportFrom) else ""
    return {alias.asname or alias.name: f"{module}{alias.name}" for alias in node.names}


def _iterated(node: ast.AST) -> Iterator[ast.expr]:
    """The expressions whose items are each a case."""
    if isinstance(node, ast.For | ast.AsyncFor):
        yield node.iter
    elif isinstance(node, ast.Call):
        if _uses(node.func) & {".parametrize", "parametrize", ".expand", "parameterized"}:
            yield from node.args[:2][-1:]
        yield from (word.value for word in node.keywords if word.arg in ("params", "argvalues"))


def _take_rows(table: ast.expr) -> list[ast.expr]:
    rows: list[ast.expr] = []
    if isinstance(table, ast.List | ast.Tuple | ast.Set):
        rows, table.elts = table.elts, []
    elif isinstance(table, ast.Dict) and all(table.keys):
        rows = [ast.Tuple([key, value]) for key, value in zip(table.keys, table.values, strict=True) if key]
        table.keys, table.values = [], []
    return rows


def _take_bodies(node: ast.AST) -> list[tuple[str, list[ast.stmt]]]:
    bodies = [(field, body) for field in _BODIES if isinstance(body := getattr(node, field, None), list)]
    for field, _ in bodies:
        setattr(node, field, [])
    return bodies


def _is_clause(node: ast.AST) -> bool:
    return isinstance(node, ast.ExceptHandler | ast.match_case)


def _uses(node: ast.AST) -> Names:
    nodes = (inner for inner in ast.walk(node) if isinstance(inner, ast.Name | ast.Attribute))
    return frozenset(inner.id if isinstance(inner, ast.Name) else f".{inner.attr}" for inner in nodes)


def _binds(node: ast.AST) -> Names:
    if isinstance(node, _Function | ast.ClassDef):
        return frozenset([node.name])
    local = {id(n) for c in ast.walk(node) if isinstance(c, ast.comprehension) for n in ast.walk(c.target)}
    names = (inner for inner in ast.walk(node) if isinstance(inner, ast.Name) and id(inner) not in local)
    return frozenset(name.id for name in names if isinstance(getattr(name, "ctx", None), ast.Store | ast.Del))
