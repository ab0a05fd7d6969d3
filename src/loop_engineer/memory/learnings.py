"""`.global/MEMORY.md`. The user edits it too, so it is read and appended to, never written anew."""

import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from loop_engineer.base import files, templates
from loop_engineer.base.files import locked
from loop_engineer.memory.search import clip
from loop_engineer.store.paths import runtime, shared

MAX_FILE = 10 * files.MB
MAX_LEARNING = 500  # bytes
_TAG = " (loop: "
_BULLET = re.compile(r"\s*+(?:[-*+•]|\d+[.)])\s+")
_COMMENT = re.compile(r"^[ \t]*<!--(?:(?!<!--).)*?-->", re.MULTILINE | re.DOTALL)
_LAYOUT = re.compile(r"\s*+(?:#+\s|```|[-=*_#\s]*$)")


def path(root: Path) -> Path:
    return shared(root) / "MEMORY.md"


def recall(root: Path, learned: Iterable[str], shared: Iterable[str] = ()) -> tuple[list[str], list[str]]:
    """A loop's own learnings, and the others in the file. Each comes once, the newest first.

    One that was `shared` and is no longer in the file has been deleted by the user.
    """
    known = _known(root)
    deleted = _by_key(map(_tidy, shared)).keys() - known.keys()
    own = {key: line for key, line in _by_key(map(_tidy, learned)).items() if key not in deleted}
    others = [line for key, line in known.items() if key not in own]
    return [*own.values()][::-1], others[::-1]


def unique(lines: Iterable[str]) -> list[str]:
    return list(_by_key(lines).values())


def append(root: Path, loop: str, texts: Iterable[str], but: Iterable[str] = ()) -> None:
    with locked(runtime(root) / ".shared.lock"):
        known = _known(root) | _by_key(map(_tidy, but))
        fresh = [f"- {line}{_TAG}{loop})" for key, line in _by_key(map(_tidy, texts)).items() if key not in known]
        if not fresh:
            return
        old = path(root).read_bytes() if path(root).exists() else b""
        end = "\r\n" if b"\r\n" in old else "\n"
        lead = templates.render("state/global-memory.md.j2") if not old else "" if old.endswith(b"\n") else end
        with path(root).open("ab") as file:
            file.write((lead + end.join(fresh) + end).encode())


def _known(root: Path) -> dict[str, str]:
    return _parse(files.read_text(path(root), MAX_FILE)) if path(root).exists() else {}


@lru_cache(maxsize=1)  # every brief of a wave asks
def _parse(text: str) -> dict[str, str]:
    """Any line of text is a learning, bullet or not. An indented line goes on with the bullet above it."""
    found: list[list[str]] = []
    in_bullet = False
    for row in _COMMENT.sub("", text).split("\n"):
        if _LAYOUT.match(row):
            in_bullet = False
        elif bullet := _BULLET.match(row):
            found.append([row[bullet.end() :].strip()])
            in_bullet = True
        elif in_bullet and row[0].isspace():
            found[-1].append(row.strip())
        else:
            found.append([row.strip()])
            in_bullet = False
    return _by_key(map(" ".join, found))


def _tidy(text: str) -> str:
    line = templates.line(text)
    return clip(line[bullet.end() :] if (bullet := _BULLET.match(line)) else line, MAX_LEARNING)


def _by_key(lines: Iterable[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for line in lines:
        if key := _key(line):
            found.setdefault(key, line)
    return found


def _key(line: str) -> str:
    """The same learning, whatever its loop, letter case, spacing, backticks and full stop."""
    return " ".join(line.partition(_TAG)[0].replace("`", "").casefold().split()).rstrip(".")
