"""Per-test results from the output of `cargo test`."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from loop_engineer.checks.cases import Status, plain
from loop_engineer.checks.recordings import Row

_NO_TEST_RUN = re.compile(r"--(?:no-run|list|help|message-format|format)\b|-h$")
_BINARY = re.compile(r" +(?:Running .*?([^/\\ ]+-[0-9a-f]{16}(?:\.\w+)?)\b.*|Doc-tests (\S+))$")
_START = re.compile(r"running (\d+) tests?$")
_TEST = re.compile(r"test (\S+ - .*?\(line \d+\)|\S+)(?: - [a-z ]+)? \.\.\. (ok|FAILED|ignored)?")
_RESULT = re.compile(r"test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored")
_FAILURE = re.compile(r"---- (.+) stdout ----$|thread '(.+?)' .*panicked at ")
_DOC = re.compile(r"(.+?) - (.*?) ?\(line (\d+)\)")
_NOT_BUILT = re.compile(r"""error: could not compile `(.+?)`(?: \((?:test|example|bench) "(.+?)")?""")
_STATUS: dict[str | None, Status] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}


@dataclass
class _Binary:
    """What one test program printed. That may include the output of another, which one of its tests started."""

    program: str = ""  # empty for doc-tests
    source: str = ""
    starts: list[int] = field(default_factory=list)
    totals: list[tuple[int, ...]] = field(default_factory=list)
    tests: dict[str, Status | None] = field(default_factory=dict)
    listed: list[str] = field(default_factory=list)  # under the last "failures:"
    failed: set[str] = field(default_factory=set)
    messages: dict[str, str] = field(default_factory=dict)
    explaining: str = ""

    def read(self, line: str) -> None:
        if found := _START.match(line):
            self.starts.append(int(found[1]))
        elif found := _RESULT.match(line):
            self.totals.append(tuple(map(int, found.groups())))
            self.failed = {*([] if self.program else self.failed), *(self.listed if int(found[2]) else [])}
        elif line == "failures:":
            self.listed, self.explaining = [], ""
        elif found := _FAILURE.match(line):
            self.explaining = found[1] or found[2]
        elif " ... " in line and (found := _TEST.search(line[-2000:])):
            self.tests[found[1]] = _STATUS.get(found[2])
        elif line and self.explaining:
            self.messages[self.explaining], self.explaining = line, ""
        elif line.startswith("    ") and line[4:] in self.tests:
            self.listed.append(line[4:])

    def total(self) -> tuple[int, ...] | None:
        """None if it never got there. Doc-tests come in several batches."""
        starts, totals = (self.starts[:1], self.totals[-1:]) if self.program else (self.starts, self.totals)
        total = tuple(sum(numbers) for numbers in zip((0, 0, 0), *totals, strict=True))
        return total if sum(total) == sum(starts) else None


class CargoTest:
    def __init__(self, argv: list[str]) -> None:
        self.argv, self.cut_short = argv, False
        self._building = True
        self._waiting: dict[str, _Binary] = {}
        self._binaries: list[_Binary] = []
        self._broken: list[tuple[str, str | None, str]] = []
        self._error = ""

    @classmethod
    def of(cls, argv: list[str], *, piped: bool) -> Self | None:
        """None for a command that is better left as it is."""
        at = next((n for n, word in enumerate(argv) if n and word[:1] not in "+-"), 0)
        loud = [word for word in argv if word not in ("-q", "--quiet")]  # which would print dots for names
        if argv[at] not in ("test", "t") or any(map(_NO_TEST_RUN.match, argv)) or (piped and loud != argv):
            return None
        at = loud.index(argv[at]) + 1
        ours = ["--message-format=json-render-diagnostics", *([] if "--no-fail-fast" in argv else ["--no-fail-fast"])]
        return cls([*loud[:at], *ours, *loud[at:]])

    def read(self, line: str) -> tuple[int, str]:
        """Takes a line of output, and gives a descriptor and what to write to it."""
        if self._building and line.startswith('{"reason":'):
            with suppress(ValueError, KeyError):
                self._built(json.loads(line))
                return 1, ""
        text = plain(line).rstrip()
        if (found := _BINARY.match(text)) and (binary := self._waiting.pop(found[1] or found[2], None)):
            self._binaries.append(binary)
        elif self._binaries:
            self._binaries[-1].read(text)
        elif found := _NOT_BUILT.match(text):
            self._broken.append((found[1], found[2], self._error))
            self._error = ""
        elif text.startswith("error") and not self._error:
            self._error = text
        return 1, line

    def _built(self, message: dict[str, Any]) -> None:
        self._building = message["reason"] != "build-finished"
        if message["reason"] == "compiler-artifact":
            target, program = message["target"], message["executable"]
            if program:
                self._waiting[Path(program).name] = _Binary(program, target["src_path"])
            elif target.get("doctest"):
                self._waiting[target["name"].replace("-", "_")] = _Binary()

    def rows(self, ask: Callable[[list[str]], str]) -> list[Row] | None:
        """None where the lines that we saw do not add up to cargo's own totals."""
        joined = "\0".join(self.argv)
        manifest = [f"--manifest-path={path}" for path in re.findall(r"\0--manifest-path[=\0]([^\0]+)", joined)]
        cargo = self.argv[: 2 if self.argv[1].startswith("+") else 1]
        metadata = json.loads(ask([*cargo, "metadata", "--no-deps", "--offline", "--format-version=1", *manifest]))
        rows = list(self._not_built(metadata["packages"]))
        for binary in self._binaries:
            tests, total = binary.tests, binary.total()
            if binary.program and len(binary.starts) > 1:
                own = re.findall(r"^(.+): test$", ask([binary.program, "--list"]), re.MULTILINE)
                tests = {name: tests[name] for name in own if name in tests}
            if total is None:
                self.cut_short = True
                results = {name: status or "failed" for name, status in tests.items()}
            else:  # with --nocapture, a test's own output may stand where its status should
                results = {name: "failed" if name in binary.failed else tests[name] or "passed" for name in tests}
                seen = Counter(results.values())
                if binary.starts and (seen["passed"], seen["failed"], seen["skipped"]) != total:
                    return None
            for name in sorted(results, key=lambda name: int(doc[3]) if (doc := _DOC.match(name)) else 0):
                path, title = _place(name, binary, Path(metadata["workspace_root"]))
                rows.append(Row(str(path), title, results[name], binary.messages.get(name, "")))
        return rows if rows or any(binary.starts for binary in self._binaries) else None

    def _not_built(self, packages: list[dict[str, Any]]) -> Iterator[Row]:
        for name, target, error in self._broken:
            for package in (package for package in packages if package["name"] == name):
                own = [one for one in package["targets"] if one["kind"][0] in ("test", "example", "bench")]
                sources = (one["src_path"] for one in own if one["name"] == target)
                yield Row(next(sources, str(Path(package["manifest_path"]).parent)), "", "uncollected", error)


def _place(name: str, binary: _Binary, workspace: Path) -> tuple[Path, str]:
    """A test's file, and its name there. A unit test's file is that of the innermost module which has one."""
    if not binary.program and (doc := _DOC.match(name)):
        return workspace / doc[1], f"{doc[2]}[doc]"
    source, modules = Path(binary.source), name.split("::")[:-1]
    if source.parent.name == "src":
        for depth in range(len(modules), 0, -1):
            stem = source.parent.joinpath(*modules[:depth])
            for path in (stem.with_name(f"{stem.name}.rs"), stem / "mod.rs"):
                if path.is_file():
                    return path, name.split("::", depth)[-1]
    return source, name
