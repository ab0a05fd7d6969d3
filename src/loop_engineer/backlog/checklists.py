"""Markdown checklists, those of spec-kit and Kiro among them. The items are the innermost boxes."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from loop_engineer.backlog.entries import Edit, Entry
from loop_engineer.engine.settings import Item

UNDER = "Under: "
_BULLET = r"(?:[-*+•–]|\d{1,9}[.)])"
_BOX = re.compile(rf"\ufeff?(\s*){_BULLET}\s*\[([ \xa0xX~/-]?)\](?![(\[])\*?\s*(.*)")
_FENCE = re.compile(r"\ufeff?\s*(`{3,}(?=[^`]*$)|~{3,})\s*(\w*)")
_HEADING = re.compile(r"\ufeff?(#{1,6})\s+(.*)")
_ID = re.compile(
    r"\**(?:(T\d{2,}[a-z]?)\b:?|(?!UTF|SHA|ISO|RFC)([A-Z]+-\d+)\**:|(\d+(?:\.\d+)+)\.?|(\d+)\.)\**\s+", re.IGNORECASE
)
_TAGS = re.compile(r"(?:\[(?:P|US\d+)\]\s*)*", re.IGNORECASE)


@dataclass(eq=False)
class _Box:
    at: int
    indent: int
    tick: Edit
    open: bool
    words: str
    headings: list[str]
    id: str = ""
    detail: list[str] = field(default_factory=list)
    parent: "_Box | None" = None
    children: list["_Box"] = field(default_factory=list)

    @property
    def title(self) -> str:
        words = self.words[found.end() :] if self.id and (found := _ID.match(self.words)) else self.words
        return _TAGS.sub("", words, count=1).strip()

    @property
    def parents(self) -> Iterator["_Box"]:
        box = self.parent
        while box:
            yield box
            box = box.parent


def read(text: str) -> list[Entry]:
    boxes = [box for box in _boxes(text) if not box.children]
    own, entries = {box.id for box in boxes}, []
    for number, box in enumerate(boxes, 1):
        id = box.id or (f"item-{number}" if str(number) in own else str(number))
        under = " > ".join([*box.headings, *(parent.title for parent in reversed([*box.parents]))])
        shared = (textwrap.dedent("\n".join(one.detail)).strip() for one in (box, *box.parents))
        detail = "\n".join(filter(None, (*shared, under and UNDER + under)))
        entries.append(
            Entry(Item(id, box.title, detail, open=box.open, by_position=not box.id), box.at, box.tick, unticked=" ")
        )
    return entries


def parents_due(text: str, ticked: set[int]) -> list[Edit]:
    """The ticks for parents whose last open children are those at these places."""
    done: set[_Box] = set()
    changed: set[_Box] = set()
    for box in reversed(_boxes(text)):
        if box.at in ticked or (changed.intersection(box.children) and done.issuperset(box.children)):
            changed.add(box)
        if box in changed or not box.open:
            done.add(box)
    return [box.tick for box in changed if box.children and box.open]


@lru_cache(1)  # a tick asks twice
def _boxes(text: str) -> list[_Box]:
    boxes: list[_Box] = []
    headings: dict[int, str] = {}
    stack: list[_Box] = []
    for at, row, literal in _rows(text):
        indent = len(row.expandtabs(4)) - len(row.expandtabs(4).lstrip())
        if not literal and (found := _BOX.match(row)):
            stack = [box for box in stack if box.indent < indent]
            tick = Edit(at + found.start(2), at + found.end(2), "x")
            if words := found[3].strip():
                boxes.append(box := _Box(at, indent, tick, found[2].lower() != "x", words, [*headings.values()]))
                box.parent = stack[-1] if stack else None
                stack.append(box)
        elif not literal and (found := _HEADING.match(row)):
            level = len(found[1])
            headings, stack = {n: words for n, words in headings.items() if n < level} | {level: found[2].strip()}, []
        elif row.strip():
            if stack := [box for box in stack if box.indent < indent]:
                box = stack[-1]
                if box.detail or literal or box.children or box is not boxes[-1] or re.match(rf"\s*{_BULLET}\s", row):
                    box.detail.append(row.expandtabs(4).rstrip())
                else:  # its first line goes on
                    box.words += f" {row.strip()}"
        elif stack:
            stack[-1].detail.append("")
    _relate(boxes)
    return boxes


def _relate(boxes: list[_Box]) -> None:
    """Words such as "1.5 seconds" are ids only where most boxes have one. Kiro nests by number, and may not indent."""
    found = [_ID.match(box.words) for box in boxes]
    numbers = [match[4] for match in found if match and match[4]]
    if len(set(numbers)) < len(numbers):  # they begin again under each heading
        found = [None if match and match[4] else match for match in found]
    latest: dict[str, _Box] = {}
    for box, match in zip(boxes, found, strict=True):
        if match and (match[1] or match[2] or 2 * sum(map(bool, found[:200])) > len(found[:200])):
            box.id = match[match.lastindex or 0]
            box.parent = box.parent or latest.get(box.id.rpartition(".")[0])
            latest[box.id] = box
        if box.parent:
            box.parent.children.append(box)


def _rows(text: str) -> Iterator[tuple[int, str, bool]]:
    """Each line with its place, and whether it is in front matter, a comment or a code fence."""
    rows = [(found.start(), found[1]) for found in re.finditer(r"([^\r\n]*)(?:\r\n|[\r\n]|\Z)", text)]
    filled = [row.strip("\ufeff \t") for _, row in rows if row.strip("\ufeff \t")]
    wrapped = filled and re.fullmatch(r"`{3,}(markdown|md)", filled[0], re.IGNORECASE)  # as copied from a chat
    closer = "---" if filled[:1] == ["---"] and "---" in filled[1:] and re.match(r"[\w-]+:", filled[1]) else ""
    skips = bool(closer or wrapped)
    for at, row in rows:
        if skips and row.strip("\ufeff \t"):
            skips = False
        elif closer:
            yield at, row, True
            closer = "" if (closer in row if closer == "-->" else row.strip().startswith(closer)) else closer
        elif fence := _FENCE.match(row):
            closer = fence[1]
            yield at, row, True
        else:
            closer = "-->" if row.lstrip().startswith("<!--") and "-->" not in row else ""
            yield at, row, bool(closer)
