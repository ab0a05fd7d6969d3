"""Follow a loop's checks to the scripts and make targets that define them, and notice when those change."""

import json
import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress

from loop_engineer.checks.validate import program
from loop_engineer.testguard import languages, makefiles, runners
from loop_engineer.testguard.model import Change, Effect, became, excerpt

MAX_COMMANDS = 500

_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_PACKAGE_TOOLS = {"npm", "pnpm", "yarn", "bun", "run-s", "run-p", "npm-run-all", "turbo", "lerna", "nx", "composer"}
_INTERPRETER = re.compile(r"(?:ba|z|da)?sh|python[\d.]*|node|tsx|ts-node|ruby|perl|php|pwsh|source|\.|run|exec")
_JUDGES = re.compile(
    r"(?:^|[/_.-])(?:(?:run)?tests?|checks?|verify|lint|ci|spec|smoke|noxfile)(?:$|[/_.-])", re.IGNORECASE
)
_WORD = re.compile(r"&&|\|\||[;|&\n()]|[^\s;|&()\"']+")
_PATH = re.compile(r"[\w.*][\w./*-]*[./][\w/*]*")

_EXCUSES = re.compile(r"\|\| *(?:true|:|exit 0|echo)|\bexit 0\b|^(?:-|(?:echo\b.*|true|:)$)|(?i:passWithNoTests)", re.M)
Recipe = list[str]


class Definitions:
    def __init__(
        self,
        commands: Sequence[str],
        read: Callable[[str], bytes | None],
        had_tests: bool,
        changed: Collection[str],
        *,
        every_script: bool = False,
    ) -> None:
        self._every_script = every_script
        self.had_tests, self._read, self._changed = had_tests, read, changed
        self.scripts: set[str] = set()
        self._targets: dict[str, set[str]] = {}  # a Makefile or package.json: the names that the checks ask of it
        self._programs: set[str] = set()
        queue = dict.fromkeys(("", command) for command in commands)
        for index in range(MAX_COMMANDS):
            if index < len(queue):
                queue.update(dict.fromkeys(self._follow(*list(queue)[index])))
        self.commands = [command for _, command in queue]

    def covers(self, path: str) -> bool:
        return path in self.scripts or path in self._targets or self._shadows(path) or runners.covers(path)

    def changes(self, path: str, before: bytes | None, now: bytes | None) -> Iterator[Change]:
        old, new = languages.text_of(before), languages.text_of(now)
        if path in self._targets:
            for name, was, is_now in self._recipes(path, old, new) if before is not None else ():
                if not _grew(was, is_now, more_lines=not path.endswith(".json")):
                    yield Change(_effect(was, is_now), path, name, f"defines a check, and {_rewritten(was, is_now)}")
            folder = posixpath.dirname(path)
            if before is None and not path.endswith(".json") and any(self._read(_join(folder, n)) for n in _MAKEFILES):
                yield Change("settings", path, "", "is new, and make reads it in place of the check's Makefile")
        elif path in self.scripts and not languages.language_of(path):
            if not _grew(_code(old), _code(new), more_lines=bool(re.search(r"^set -\w*e", old, re.MULTILINE))):
                was, is_now = _code(old), _code(new)
                yield Change(_effect(was, is_now), path, "", f"defines a check, and {_rewritten(was, is_now)}")
        elif self._shadows(path) and before is None:
            yield Change("settings", path, "", "is new, and Python loads it in place of the test runner or ahead of it")
        if runners.covers(path) and (before is not None or self.had_tests):
            yield from runners.changes(path, old, new, self._programs)

    def _shadows(self, path: str) -> bool:
        module = re.fullmatch(r"(?:src/)?(\w+)(?:\.py|/__(?:init|main)__\.py)", path)
        runs = self._programs & {"pytest", "unittest", "tox", "mypy", "ruff"}
        return bool(module and runs and module[1] in {*runs, "sitecustomize", "usercustomize"})

    def _recipes(self, path: str, old: str, new: str) -> Iterator[tuple[str, Recipe, Recipe]]:
        reader = _package_scripts if path.endswith(".json") else makefiles.recipes
        before, now = reader(old, self._targets[path]), reader(new, self._targets[path])
        around = {name for name in now if name.startswith((".", "pre", "post", *makefiles.GLOBAL)) and before}
        for name in sorted(before.keys() | around):
            if (before.get(name) or name not in before) and "no test specified" not in "".join(before.get(name, ())):
                yield name, before.get(name, []), now.get(name, [])

    def _follow(self, folder: str, command: str) -> Iterator[tuple[str, str]]:
        """The commands that this one leads to, each with its folder."""
        words = _WORD.findall(command.replace("$(MAKE)", "make"))
        for index, word in enumerate(words):
            name, before = program(word.lstrip("@-+")), words[index - 1] if index else "\n"
            rest = re.split(r" (?:&&|\|\||[;|&\n)])", " " + " ".join(words[index + 1 : index + 30]))[0].split()
            self._programs.add(name)
            if before == "cd":
                folder = _join(folder, word)
            elif name in ("make", "gmake"):
                yield from self._make(folder, rest)
            elif name in _PACKAGE_TOOLS:
                yield from self._package(name, folder, rest)
            elif name == "nox":
                self.scripts.add(_join(folder, "noxfile.py"))
            elif _PATH.fullmatch(word := word.lstrip("@")):
                earlier = next((w for w in reversed(words[max(0, index - 4) : index]) if w[0] != "-"), "\n")
                if earlier in ("\n", ";", "&&", "||", "|", "(") or _INTERPRETER.fullmatch(program(earlier.lstrip("@"))):
                    yield from self._script(folder, _join(folder, word))

    def _make(self, folder: str, words: list[str]) -> Iterator[tuple[str, str]]:
        options = dict(zip(words, words[1:], strict=False))
        folder = _join(folder, options.get("-C", "."))
        targets = {w for w in words if w[0] != "-" and "=" not in w} - {options.get("-C"), options.get("-f")}
        for name in [options["-f"]] if "-f" in options else _MAKEFILES:
            path = _join(folder, name)
            self._targets.setdefault(path, set()).update(targets or {""})
            if (content := self._read(path)) is not None:
                recipes = makefiles.recipes(languages.text_of(content), targets or {""})
                yield from ((folder, line) for lines in recipes.values() for line in lines)
                return

    def _package(self, tool: str, folder: str, words: list[str]) -> Iterator[tuple[str, str]]:
        options = dict(zip(words, words[1:], strict=False))
        folder = _join(folder, next((options[o] for o in ("--prefix", "--cwd", "--dir", "-C") if o in options), "."))
        names = {"test" if word == "t" else word for word in words}
        paths = [_join(folder, "package.json")]
        if names & {"--workspaces", "-ws", "--recursive", "-r", "workspaces"} or tool in ("turbo", "lerna", "nx"):
            paths += (path for path in self._changed if path.endswith("/package.json"))
        for path in paths if tool != "composer" else [_join(folder, "composer.json")]:
            self._targets.setdefault(path, set()).update(names)
            for lines in _package_scripts(languages.text_of(self._read(path)), names).values():
                yield from ((posixpath.dirname(path), line) for line in lines)

    def _script(self, folder: str, path: str) -> Iterator[tuple[str, str]]:
        """A program that the check runs may be the very product; one that judges says so in its name or its text."""
        content = self._read(path)
        if content is None or b"\0" in content[:1000]:
            return
        code = "" if languages.language_of(path) else "\n".join(_code(languages.text_of(content)))
        if self._every_script or _JUDGES.search(path) or makefiles.RUNS_TESTS.search(code):
            self.scripts.add(path)
            yield folder, code


def _package_scripts(text: str, names: set[str]) -> dict[str, Recipe]:
    scripts = {}
    with suppress(ValueError, AttributeError, TypeError, RecursionError):
        scripts = dict(json.loads(text).get("scripts") or {})
    asked = {f"{when}{name}" for name in names for when in ("", "pre", "post")}
    stems = tuple(name.rstrip("*") for name in names if name.endswith(":*"))
    return {name: [str(line)] for name, line in scripts.items() if name in asked or name.startswith(stems)}


def _join(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))


def _code(script: str) -> Recipe:
    lines = (line.strip() for line in script.replace("\\\n", " ").split("\n"))
    return [line for line in lines if line and not line.startswith("#")]


def _grew(old: Recipe, new: Recipe, *, more_lines: bool) -> bool:
    """Does the new recipe do all that the old did? It may name more files beside others, and run more afterwards."""
    if not old or len(new) < len(old) or (len(new) > len(old) and not more_lines):
        return old == new
    return all(_line_grew(_WORD.findall(a), _WORD.findall(b)) for a, b in zip(old, new, strict=False))


def _line_grew(old: list[str], new: list[str]) -> bool:
    kept = 0
    for index, word in enumerate(new):
        if kept < len(old) and word == old[kept]:
            kept += 1
        elif kept == len(old) and word == "&&":
            return not {"||", ";", "&", "|"} & set(new[index:])
        elif not (kept and _PATH.fullmatch(word) and any(map(_PATH.fullmatch, old[max(1, kept - 1) : kept + 1]))):
            return False
    return kept == len(old)


def _effect(old: Recipe, new: Recipe) -> Effect:
    """A recipe that only gains words can at worst pick fewer tests, unless the words excuse a failure."""
    before, now = "\n".join(old), "\n".join(new)
    if not new or len(_EXCUSES.findall(now)) > len(_EXCUSES.findall(before)):
        return "weakened"
    runs_tests = len(old) == len(new) == 1 and makefiles.RUNS_TESTS.search(before) and not re.search(r"[;&|]", now)
    return "selection" if runs_tests and set(before.split()) <= set(now.split()) else "settings"


def _rewritten(old: Recipe, new: Recipe) -> str:
    kept, known = set(new), set(old)
    lost, added = [line for line in old if line not in kept], [line for line in new if line not in known]
    if lost and added:
        return became(lost[0], added[0])
    return (
        f"lost {excerpt(lost[0])}" if lost else f"gained {excerpt(added[0])}" if added else "its lines were rearranged"
    )
