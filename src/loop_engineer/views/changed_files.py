"""A loop's change, file by file. Git says which files changed and how; a file's lines are asked for by themselves."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from loop_engineer.base import files
from loop_engineer.base.errors import UserError
from loop_engineer.base.templates import printable
from loop_engineer.git import changes
from loop_engineer.git.snapshot_store import Store, store_of
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import Folder
from loop_engineer.views import element_tree

MAX_LINES, MAX_LINE, MAX_DOCUMENT = 2000, 1000, 300 * files.KB
_HUNK = re.compile(r"@@ -\d+(?:,\d+)? \+(\d+)")
_KINDS: dict[str, Literal["added", "removed", "same"]] = {"+": "added", "-": "removed", " ": "same"}


class Index(Struct):
    files: list[changes.File]
    named: list[str]  # changed too, but ignored by git or over 20 MB


class Line(Struct):
    kind: Literal["added", "removed", "same", "hunk"]
    number: int | None  # in the new file
    text: str


class Lines(Struct):
    lines: list[Line]
    cut: bool


class Document(Struct):
    tree: element_tree.Element
    cut: bool


def index(folder: Folder) -> Index:
    state = Journal(folder).state
    if not state.first:
        return Index([], [])
    change = changes.whole(store := store_of(folder, state), state)
    return Index(changes.files(store, change), change.named)


def lines(folder: Folder, before: str, after: str) -> Lines:
    """Between two blobs of the index."""
    store, plain = _store(folder), ("--no-color", "--no-ext-diff", "--no-textconv")
    rows = store.git("diff", *plain, _blob(store, before), _blob(store, after)).split(b"\n", MAX_LINES)
    shown = [row.decode(errors="replace") for row in rows[:-1]]
    return Lines(list(_lines(shown)), bool(rows[-1]) or any(len(row) > MAX_LINE for row in shown))


def document(folder: Folder, blob: str) -> Document:
    """A Markdown file of the index."""
    content = (store := _store(folder)).git("cat-file", "blob", _blob(store, blob))
    text = printable(content[:MAX_DOCUMENT].decode("utf-8-sig", errors="replace"))
    return Document(element_tree.of_markdown(text), len(content) > MAX_DOCUMENT)


def _lines(rows: list[str]) -> Iterator[Line]:
    number = None
    for row in rows:
        text = printable(row[:MAX_LINE]) + "…" * (len(row) > MAX_LINE)
        if hunk := _HUNK.match(row):
            number = int(hunk[1])
        if number is None:  # git's header
            continue
        kind = _KINDS.get(row[:1])
        yield Line(kind or "hunk", number if kind in ("added", "same") else None, text)
        number += kind in ("added", "same")


def _store(folder: Folder) -> Store:
    return store_of(folder, Journal(folder).state)


def _blob(store: Store, name: str) -> str:
    """Git names the side on which a file is absent with zeros."""
    if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", name):
        raise UserError("That is not a file of this loop's change. Choose one from its index.")
    return name if name.strip("0") else store.add(b"")
