"""A bounded, forgiving view of a project's folders, and the record of a check found in one."""

import fnmatch
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from loop_engineer.base import files
from loop_engineer.base.errors import UserError

LIMIT = 5 * files.MB
_MAX_FOLDERS, _MAX_ENTRIES = 500, 2000
# Not the project's own code, not what its CI tests, or a part that only its parent can build.
FOREIGN = re.compile(
    r"[._].*|node_modules|bower_components|vendor(ed)?|third[-_]?party|3rdparty|extern(al)?|deps|v?env|site-packages"
    r"|build|dist|out|target|obj|tmp|docs?|documentation|(web)?site|scripts|tools|hack|android|ios|macos|windows|linux"
    r"|(.*[-_.])?(examples?|samples?|demos?|fixtures?|templates?|playgrounds?|bench(es|marks?)?|fuzz|e2e|testdata)"
    r"|e2e[-_].*|cypress|playwright",
    re.IGNORECASE,
)
_JSONC = re.compile(r'("(?:[^"\\\n]|\\.)*")|//.*|/\*[\s\S]*?\*/|,(?=\s*[}\]])')


class Found(NamedTuple):
    tool: str
    kind: str  # build, test, lint or typecheck
    command: str
    reach: tuple[Path, ...] | None = None  # the same tool's subfolders that it runs too; None for all of them
    script: str = ""  # what it runs in turn, which may name the subfolders of any tool


@dataclass(frozen=True, eq=False)
class Folder:
    path: Path
    parent: "Folder | None" = None  # none at the project's top

    @cached_property
    def parts(self) -> tuple[str, ...]:
        return (*self.parent.parts, self.path.name) if self.parent else ()

    @cached_property
    def _entries(self) -> list[os.DirEntry[str]]:
        with suppress(OSError, ValueError), os.scandir(self.path) as entries:
            return sorted(islice(entries, _MAX_ENTRIES), key=lambda entry: entry.name)
        return []

    @cached_property
    def _names(self) -> set[str]:
        return {entry.name for entry in self._entries}

    @cached_property
    def _children(self) -> list["Folder"]:
        names = (entry.name for entry in self._entries if entry.is_dir(follow_symlinks=False))
        own = (name for name in names if name.isprintable() and not FOREIGN.fullmatch(name))
        return [Folder(self.path / name, self) for name in own if not self.has(f"{name}/.git")]

    def below(self, depth: int) -> list["Folder"]:
        """Nearest first, so that a huge tree loses only its depths."""
        found, level = list[Folder](), [self]
        for _ in range(depth):
            level = list(islice((child for one in level for child in one._children), _MAX_FOLDERS - len(found)))
            found += level
        return found

    def upward(self) -> Iterator[tuple[str, "Folder"]]:
        """This folder and its parents in the project, each with the way there."""
        yield "", self
        yield from ((f"../{way}", one) for way, one in (self.parent.upward() if self.parent else ()))

    def has(self, *names: str) -> bool:
        listed = self._names if len(self._entries) < _MAX_ENTRIES else None
        likely = (name for name in names if listed is None or name.partition("/")[0] in listed)
        return any(os.path.exists(os.path.join(self.path, name)) for name in likely)

    def glob(self, *patterns: str) -> list[str]:
        names = [entry.name for entry in self._entries]
        return [n for p in patterns for n in (fnmatch.filter(names, p) if "*" in p else filter(self.has, [p]))]

    def read(self, *names: str) -> str:
        """A file that is missing or unreadable is empty: it must not hide the other checks."""
        texts = []
        for name in names:
            with suppress(UserError):
                texts += [files.read_text(self.path / name, LIMIT)] if os.path.isfile(self.path / name) else []
        return "\n".join(texts)

    def json(self, name: str) -> dict[str, Any]:
        with suppress(ValueError, RecursionError):
            text = self.read(name)
            value = json.loads(_JSONC.sub(r"\1", _JSONC.sub(r"\1", text)) if name.startswith("deno") else text)
            return value if isinstance(value, dict) else {}
        return {}

    def way_from(self, parent: "Folder") -> str:
        return "/".join(self.parts[len(parent.parts) :])

    def is_named(self, script: str, parent: "Folder") -> bool:
        """Whether a script of the parent's names this folder or its package."""
        names = [self.way_from(parent), self.json("package.json").get("name")] if script else []
        likely = (re.escape(name) for name in names if isinstance(name, str) and name and name in script)
        return any(re.search(rf"(?<![\w/:.@-])(\./)?{name}(?![\w.-])", script) for name in likely)
