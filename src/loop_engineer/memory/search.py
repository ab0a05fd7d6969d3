"""Pick the lines that bear most on a task, under a cap."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

MAX_QUERY = 20_000
_CANDIDATES = 50
_CJK = "\u3040-\u30ff\u3400-\u9fff"
_UNSPACED = f"(?=([{_CJK}]{{2}}))"  # these scripts mark no words, so each pair of characters is one
_WORD = rf"[^\W_{_CJK}]+"  # both are slow to compile, so ASCII text does without them
_ROOT = 6  # letters that count, so that "migrate" meets "migration"
_BACKGROUND = 0.3
_COMMON = {
    *("the", "and", "for", "with", "that", "this", "from", "into", "are", "was", "were", "not", "but", "you", "use"),
    *("its", "has", "have", "all", "any", "can", "when", "then", "than", "each", "of", "to", "in", "on", "is", "it"),
    *("be", "by", "as", "at", "or", "an", "if", "so", "no", "do", "a", "them", "they", "our", "we", "must", "should"),
}


class Query(NamedTuple):
    """What a step is about."""

    subject: str
    background: str = ""


def words(text: str) -> list[str]:
    text = text.lower()
    return re.findall("[a-z0-9]+", text) if text.isascii() else re.findall(_WORD, text) + re.findall(_UNSPACED, text)


def stem(word: str) -> str:
    """The same for a word's usual English forms: scrape, scrapes, scraped, scraping."""
    if word in _COMMON or word in ("news", "ios", "https"):  # not forms of "theme", "new", "io" and "http"
        return word + "."
    if len(word) > 4 and word.endswith(("ies", "ied")):
        return word[:-3] + "y"
    if len(word) > 2 and not word.endswith("ss"):
        word = word.removesuffix("s")
    for ending in ("ing", "ed", "e"):
        if word.endswith(ending) and len(word) - len(ending) >= 4:
            return word.removesuffix(ending)
    return word


def best(own: Sequence[str], others: Sequence[str], query: Query, cap: int) -> list[str]:
    """Lines that share rare words with the query come first; among equals, the given order holds.

    This loop's `own` lines get half of the `cap` bytes whatever the others hold, and more if it is free.
    """
    # One long line must neither fill the cap nor be shut out by it.
    own, others = (
        [clip(line, cap // 2 - _size([""])) for line in _ranked(tuple(lines), query)[:_CANDIDATES]]
        for lines in (own, others)
    )
    reserved = _fill(own, cap // 2)
    chosen = _fill(others, cap - _size(reserved))
    # The best of each kind lead, since a crowded brief cuts the list from its end.
    own = _fill(own, cap - _size(chosen))
    return [*chosen[:1], *own, *chosen[1:]]


def clip(text: str, size: int) -> str:
    """At most `size` bytes, and marked if it was cut."""
    data = text.encode()
    return text if len(data) <= size else data[: size - 3].decode(errors="ignore") + "…"


def _ranked(lines: tuple[str, ...], query: Query) -> list[str]:
    if len(lines) < 2:
        return list(lines)
    wanted = dict.fromkeys(_roots(query.background), _BACKGROUND) | dict.fromkeys(_roots(query.subject), 1.0)
    sets, counts = _index(lines)
    # Squared, so that one rare word outweighs several that many lines have.
    weight = {
        word: wanted[root] * math.log((1 + len(lines)) / counts[word]) ** 2
        for word in counts
        if (root := _root(word)) in wanted
    }
    met = frozenset(weight)
    # A long line meets more words by chance.
    scores = [math.fsum(map(weight.__getitem__, found & met)) / math.sqrt(10 + len(found)) for found in sets]
    return [lines[at] for at in sorted(range(len(lines)), key=scores.__getitem__, reverse=True)]


@lru_cache(maxsize=4)  # the briefs of one wave rank the same lines
def _index(lines: tuple[str, ...]) -> tuple[list[frozenset[str]], Counter[str]]:
    sets = [frozenset(words(line)) for line in lines]
    return sets, Counter(word for found in sets for word in found)


def _roots(text: str) -> set[str]:
    return set(map(_root, set(words(text[:MAX_QUERY])) - _COMMON))


@lru_cache(maxsize=50_000)
def _root(word: str) -> str:
    return stem(word)[:_ROOT]


def _fill(lines: Sequence[str], room: int) -> list[str]:
    chosen = []
    for line in lines:
        if _size([line]) <= room:
            chosen.append(line)
            room -= _size([line])
    return chosen


def _size(lines: Sequence[str]) -> int:
    return sum(len(line.encode()) + len("- \n") for line in lines)
