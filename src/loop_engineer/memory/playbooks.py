"""The researcher's playbooks: pick those that fit a question, and put them where any host can read them."""

from collections import Counter
from functools import cache
from pathlib import Path
from typing import NamedTuple

from loop_engineer.base import files
from loop_engineer.base.data import KNOWLEDGE
from loop_engineer.engine.settings import Mode
from loop_engineer.memory.search import MAX_QUERY, Query, stem, words
from loop_engineer.store.paths import shared

INDEX = "INDEX.md"
LEAST, MOST = 2, 3
MAX_PHRASE = 4  # words
# For a question that too few keywords meet.
_USUAL: dict[Mode, tuple[str, ...]] = {
    "build": ("official-docs", "open-source-code"),
    "patch": ("official-docs", "community"),
    "research": ("search-engines", "wikis"),
    "audit": ("security", "official-docs"),
}


class Source(NamedTuple):
    name: str
    title: str
    keywords: frozenset[str]  # stemmed


@cache
def sources() -> dict[str, Source]:
    found = {}
    for file, text in _bundled().items():
        if file != INDEX:
            name, listed = file.removesuffix(".md"), text.rpartition("\nKeywords:")[2].split(",")
            keywords = frozenset(" ".join(_stems(keyword)) for keyword in listed)
            found[name] = Source(name, text.partition("\n")[0].removeprefix("# "), keywords)
    return found


def pick(query: Query, mode: Mode) -> list[Source]:
    """Best first. A keyword counts for more in the subject, as a phrase, and if few sources list it."""
    terms = dict.fromkeys(_terms(query.background), 1) | dict.fromkeys(_terms(query.subject), 3)
    listed = Counter(keyword for source in sources().values() for keyword in source.keywords)

    def score(source: Source) -> float:
        met = sorted(source.keywords & terms.keys())
        return sum(terms[keyword] * (2 if " " in keyword else 1) / listed[keyword] for keyword in met)

    scores = {name: score(source) for name, source in sources().items()}
    best = sorted(filter(scores.__getitem__, scores), key=lambda name: (-scores[name], name not in _USUAL[mode]))
    usual = [name for name in _USUAL[mode] if name not in best][: max(0, LEAST - len(best))]
    return [sources()[name] for name in best[:MOST] + usual]


def provide(root: Path) -> Path:
    """Copy every playbook into the project, since some hosts cannot read outside it. Returns their folder."""
    folder = shared(root) / "knowledge"
    for file, text in _bundled().items():
        files.refresh(folder / file, text)
    return folder


@cache
def _bundled() -> dict[str, str]:
    return {path.name: path.read_text("utf-8-sig") for path in sorted(KNOWLEDGE.glob("*.md"))}


def _stems(text: str) -> list[str]:
    return list(map(stem, words(text)))


def _terms(text: str) -> set[str]:
    stems = _stems(text[:MAX_QUERY])
    return {" ".join(stems[at : at + length]) for at in range(len(stems)) for length in range(1, MAX_PHRASE + 1)}
