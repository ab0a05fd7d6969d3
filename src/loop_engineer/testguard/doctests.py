"""Examples in Python docstrings. They are documentation too, so a change counts only against one that was failing."""

import ast
import doctest
from collections.abc import Iterator

from loop_engineer.testguard.languages import python
from loop_engineer.testguard.model import Change, excerpt

Example = tuple[str, str]  # the name that it documents; its code and its expected output


def changes(path: str, before: str, now: str) -> Iterator[Change]:
    try:
        old, new = _examples(path, before), _examples(path, now)
    except (ValueError, RecursionError, MemoryError):  # nor can doctest run it
        return
    lost = {name: text for (name, squeezed), text in reversed(old.items()) if (name, squeezed) not in new}
    for name, text in reversed(lost.items()):
        yield Change("example", path, name, f"lost or changed its doctest {excerpt(text)}", (name,))


def _examples(path: str, source: str) -> dict[Example, str]:
    module = path.removesuffix(".py").removesuffix("/__init__").rsplit("/", 1)[-1]
    found = {}
    for node in ast.walk(python.parse(source)):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            for example in doctest.DocTestParser().get_examples(ast.get_docstring(node) or ""):
                text = f">>> {example.source}{example.want}"
                found[getattr(node, "name", module), "".join(text.split()).replace('"', "'")] = text
    return found
