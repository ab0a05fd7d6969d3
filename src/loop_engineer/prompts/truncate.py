"""Keep a brief under its cap. Whatever has to be cut goes whole into a file that the brief names."""

import re
from collections.abc import Callable
from typing import NamedTuple

MAX_BRIEF = 12_000
MAX_LINE = 1900  # some hosts cut longer lines
MAX_LINES = 480  # and others longer files
# In a crowded brief, the parts that say what to do get more of the room.
_SHARES = {"task": 3, "plan": 4, "items": 4, "goal": 2, "steering": 2, "failure": 2, "memory": 2}
_SLOT = "\0"  # in no template, and in no text that a template shows outside `fit`
_PIECE = re.compile(rf".{{1,{MAX_LINE - 1}}}(?: |$)|.{{{MAX_LINE}}}")

Fit = Callable[..., str]


class Fitted(NamedTuple):
    brief: str
    cut: dict[str, str]  # the whole text of each part that was cut, by name


class _Part(NamedTuple):
    name: str
    text: str
    wrap: Callable[[str], str]


def fitted(render: Callable[[Fit], str], pointer: Callable[[str], str]) -> Fitted:
    """`render` passes each part of varying size through `fit(name, text, wrap)`; `wrap` may put it in a fence.

    `pointer(name)` is the line that says where the whole of a part is to be found.
    """
    parts: list[_Part] = []

    def fit(name: str, text: str, wrap: Callable[[str], str] = str) -> str:
        parts.append(_Part(name, _folded(text), wrap))
        return f"{_SLOT}{len(parts) - 1}{_SLOT}"

    frame = render(fit).split(_SLOT)

    def assemble(level: int) -> Fitted:
        """Each part may have `level` bytes a share. Small parts stay whole, and the large ones are cut alike."""
        pieces, cut = list(frame), {}
        for at in range(1, len(frame), 2):
            name, text, wrap = parts[int(frame[at])]
            kept = _head(text, level * _SHARES.get(name, 1))
            pieces[at] = wrap(kept)
            if kept != text:
                pieces[at] += f"\n{pointer(name)}"
                cut[name] = text
        return Fitted("".join(pieces), cut)

    # The finished text is what is measured, since fences and pointers vary in size too.
    low, high, level = 0, MAX_BRIEF, MAX_BRIEF
    while low < high:
        brief = assemble(level).brief
        if len(brief.encode()) <= MAX_BRIEF and brief.count("\n") <= MAX_LINES:
            low = level
        else:
            high = level - 1
        level = (low + high + 1) // 2
    return assemble(low)


def _head(text: str, size: int) -> str:
    """The start of a text: `size` bytes, and as large a share of the brief's lines."""
    start = text[:size].encode()[:size].decode(errors="ignore")
    start = "\n".join(start.split("\n")[: 1 + size * MAX_LINES // MAX_BRIEF])
    if start == text:
        return text
    # End at a line, or else at a word, unless that would waste much of the room.
    ends = (start.rfind(gap) for gap in "\n ")
    return start[: next((end for end in ends if end > len(start) * 2 // 3), None)]


def _folded(text: str) -> str:
    rows = (_PIECE.findall(row) if len(row) > MAX_LINE else [row] for row in text.split("\n"))
    return "\n".join(piece for pieces in rows for piece in pieces)
