"""Merge by lines where git gives up: it takes two changes that merely touch for a conflict."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from loop_engineer.git.snapshot_store import Store

_HEADER = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


class Hunk(NamedTuple):
    """These lines take the place of the base's lines from `start` up to `end`."""

    start: int
    end: int
    lines: tuple[bytes, ...]

    def overlaps(self, other: "Hunk") -> bool:
        return (self.start < other.end and other.start < self.end) or self[:2] == other[:2]

    def touches(self, other: "Hunk") -> bool:
        return self.start <= other.end and other.start <= self.end


def merged(store: Store, base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """Both changes to the base, unless they change one line."""
    if b"\0" in base + ours + theirs:
        return None
    hunks = sorted({*between(store, base, ours), *between(store, base, theirs)})
    return None if any(a.overlaps(b) for a, b in pairwise(hunks)) else _applied(base, hunks)


def put_back(store: Store, base: bytes, ours: bytes, theirs: bytes) -> bytes:
    """`theirs` was made from `ours`. Give it those of our changes to the base that are gone without a trace."""
    if b"\0" in base + ours + theirs:
        return theirs
    made, added = between(store, base, theirs), Counter(_lines(theirs)) - Counter(_lines(base))
    starts, gone = [hunk.start for hunk in made], []
    for own in between(store, base, ours):
        near = [
            one
            for one in made[max(0, bisect_left(starts, own.start) - 1) : bisect_right(starts, own.end)]
            if one.touches(own)
        ]
        # A change beside it that grew may hold its lines in a new form.
        rewritten = any(one.overlaps(own) or len(one.lines) > one.end - one.start for one in near)
        if not rewritten and not any(line.strip() and added[line] for line in own.lines):
            gone.append(own)
    return _applied(base, sorted([*made, *gone]))


def between(store: Store, base: bytes, other: bytes) -> list[Hunk]:
    style = ("--unified=0", "--inter-hunk-context=0", "--text", "--no-color", "--no-ext-diff", "--no-textconv")
    hunks, lines = [], _lines(other)
    for found in _HEADER.finditer(store.git("diff", *style, store.add(base), store.add(other))):
        old, removed, new, put = (int(number or 1) for number in found.groups())
        start = old - bool(removed)  # with nothing removed, git names the line before
        hunks.append(Hunk(start, start + removed, tuple(lines[new - 1 : new - 1 + put]) if put else ()))
    return hunks


def _applied(base: bytes, hunks: list[Hunk]) -> bytes:
    lines, parts, position = _lines(base), [], 0
    for hunk in hunks:
        parts += [*lines[position : hunk.start], *hunk.lines]
        position = hunk.end
    parts += lines[position:]
    return b"".join(part if part.endswith(b"\n") else part + b"\n" for part in parts[:-1]) + b"".join(parts[-1:])


def _lines(content: bytes) -> list[bytes]:
    return re.findall(rb"[^\n]*\n|[^\n]+", content)
