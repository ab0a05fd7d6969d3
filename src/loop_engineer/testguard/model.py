"""What the guard knows of a test file, whatever its language."""

import hashlib
import os
import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

# row: one case of a table. mark: a decorator, attribute or signature. idle: an import, a print, `pass`.
Kind = Literal["skip", "focus", "exit", "assert", "mock", "row", "mark", "idle", "other"]
# value: a named constant. ambient: runs around every test of its scope without being called.
Role = Literal["test", "helper", "value", "ambient", "import"]
Names = frozenset[str]

STRING = re.compile(r""""[^"\n]*"|'[^'\n]*'""")
EXPECTATION = re.compile(r"want|expect|allow|accept", re.IGNORECASE)  # such a list is no table of cases


class Line(NamedTuple):
    """One statement without the statements inside it, which follow as lines of their own."""

    key: str  # the same in any layout, and different under a different parent
    text: str
    kind: Kind
    uses: Names = frozenset()  # an attribute has a dot in front
    binds: Names = frozenset()
    parent: str = ""
    function: str = ""  # the line that opens the nested function which holds it


class Unit(NamedTuple):
    role: Role
    scope: tuple[str, ...]  # the classes, modules or describe blocks around it
    name: str
    lines: tuple[Line, ...]  # a test's begin with the marks of its scopes
    garbled: bool = False  # it has a syntax error

    @property
    def title(self) -> str:
        return "::".join(filter(None, (*self.scope, self.name)))


Effect = Literal[
    "removed",
    "skipped",
    "weakened",  # it asserts less, or on fewer cases
    "edited",  # it asserts something else, and as much
    "moved",  # or renamed, and is otherwise the same
    "selection",  # of the tests that run; only per-test results show what it did
    "settings",  # of a check
    "suppression",  # it silences a check, which counts only if that was failing
    "example",  # in documentation, which comes and goes with its code, and counts only if it was failing
    "doubt",  # it may be honest, and counts only against a test that was failing
    "note",
]


class Change(NamedTuple):
    """Something done to an existing test or to a check's definition, as far as the files show."""

    effect: Effect
    path: str
    subject: str
    what: str
    users: tuple[str, ...] | None = None  # titles of the tests in this file that it bears on; None for any test
    ambient: bool = False  # it runs around tests that do not name it
    became: tuple[str, str] | None = None  # the file and title of the test that has taken its place
    replaced: bool = False  # a removed test's file has gained another

    @property
    def test(self) -> str:
        return "::".join(filter(None, (self.path, self.subject[:200])))


def key_of(parent: str, text: str) -> str:
    return hashlib.blake2b(f"{parent}\0{text}".encode(errors="replace"), digest_size=12).hexdigest()


def kind_of(code: str, patterns: Mapping[Kind, re.Pattern[str]], default: Kind) -> Kind:
    """`code` has its strings emptied, so that a word in a message means nothing."""
    return next((kind for kind, pattern in patterns.items() if pattern.search(code)), default)


def excerpt(text: str) -> str:
    text = " ".join(text[:1000].split())
    return f"`{text[:117]}...`" if len(text) > 120 else f"`{text}`"


def became(old: str, new: str) -> str:
    """Both from a little before where they first differ."""
    old, new = (" ".join(text[:10_000].split()) for text in (old, new))
    same = len(os.path.commonprefix([old, new]))
    start = same - 40 if same > 80 else 0
    return " became ".join(excerpt("..." * bool(start) + text[start:]) for text in (old, new))
