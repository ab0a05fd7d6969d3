"""Expand Discovery's globs over the project's files."""

import os
import re
from fnmatch import fnmatchcase
from itertools import islice, product
from pathlib import Path

from loop_engineer.git.command import attempt, split
from loop_engineer.git.snapshots import LEFT_OUT
from loop_engineer.loopfile.document import Texts

MAX_PATTERNS = 100
MAX_PATTERN = 500  # characters
MAX_LISTED = 30  # a longer list helps a researcher less than its pattern does
_MAX_ALTERNATIVES = 32
_SKIPPED = {".git", *(name.rstrip("/") for name in LEFT_OUT if name.endswith("/"))}


def expand(root: Path, patterns: Texts) -> dict[str, list[str]]:
    """Each pattern with the files that it matches; past MAX_LISTED, only enough of them to tell."""
    paths = [path.split("/") for path in sorted(_files(root))] if patterns else []
    found = {}
    for pattern in patterns:
        shapes = _shapes(pattern)
        matching = (path for path in paths if any(_matches(shape, path) for shape in shapes))
        found[pattern] = ["/".join(path) for path in islice(matching, MAX_LISTED + 1)]
    return found


def _files(root: Path) -> set[str]:
    listed = split(attempt(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").stdout)
    names = {name.decode(errors="replace") for name in listed}
    if not listed:  # no repository, or one that ignores this folder
        for folder, folders, files in os.walk(root):
            folders[:] = set(folders) - _SKIPPED
            names |= {os.fsencode(Path(folder, n).relative_to(root).as_posix()).decode(errors="replace") for n in files}
    return {name for name in names if _SKIPPED.isdisjoint(name.split("/")[:-1])}


def _shapes(pattern: str) -> list[list[str]]:
    """The segments of each alternative of `*.{ts,tsx}`."""
    pieces = re.split(r"\{([^{}]*,[^{}]*)\}", pattern.strip().replace("\\", "/"))
    choices = product(*(piece.split(",") if n % 2 else [piece] for n, piece in enumerate(pieces)))
    plain = ("".join(choice) for choice in islice(choices, _MAX_ALTERNATIVES))
    return [[part for part in one.split("/") if part not in ("", ".")] for one in plain if not one.startswith("/")]


def _matches(shape: list[str], path: list[str]) -> bool:
    """As in a shell, a wildcard passes over hidden files. A folder that is named stands for all that it holds."""
    if not shape or not re.search(r"[*?\[]", shape[-1]):
        shape = [*shape, "**"]
    reached = {0}  # how many of the path's segments the shape so far can take up
    for segment in shape:
        if segment == "**":
            for n in range(min(reached), len(path)):
                if n in reached and not path[n].startswith("."):
                    reached.add(n + 1)
        else:
            reached = {n + 1 for n in reached if n < len(path) and _fits(segment, path[n])}
        if not reached:
            return False
    return len(path) in reached


def _fits(segment: str, name: str) -> bool:
    return name == segment or (fnmatchcase(name, segment) and (name[0] != "." or segment[0] == "."))
