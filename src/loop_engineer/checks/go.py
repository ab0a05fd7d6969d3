"""Per-test results from the events of `go test -json`, and from them the output that was asked for."""

import json
import os
import re
from collections import defaultdict, deque
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Self

from loop_engineer.checks.cases import Status
from loop_engineer.checks.recordings import Row

_KEPT_LINES = 2000  # of each test's output
_STATUS: dict[str, Status] = {"pass": "passed", "skip": "skipped", "fail": "failed"}
_NO_TEST_RUN = {"c", "n", "h", "help", "list", "bench", "fuzz"}
_FRAME = re.compile(r"\s*(?:=== [A-Z]+ |--- [A-Z]+: |# |(?:PASS|FAIL)\b|exit status |$)")
_VERDICT = re.compile(r"(?:ok  |\?   |FAIL)?\t")
_NOT_BUILT = re.compile(r"FAIL\t(\S+) \[(?:build|setup) failed\]")

_Key = tuple[str, str]  # package and test; the test is empty for the package itself


class GoTest:
    def __init__(self, argv: list[str], flags: set[str]) -> None:
        self.argv, self.cut_short = argv, False
        self._json, self._verbose = "json" in flags, "v" in flags
        self._results: dict[_Key, Status | None] = {}
        self._first: dict[_Key, str] = {}
        self._held: defaultdict[str, dict[str, deque[str]]] = defaultdict(dict)

    @classmethod
    def of(cls, argv: list[str], goflags: str, *, piped: bool) -> Self | None:
        """None for a command that is better left as it is."""
        head = re.match(r"[^\0]+\0(?:-C[=\0][^\0]+\0)?test\0(?:-C[=\0][^\0]+\0)?", "\0".join([*argv, ""]))
        words = [word for word in (*goflags.split(), *argv) if word.startswith("-") and not word.endswith("=false")]
        flags = {word.lstrip("-").removeprefix("test.").split("=")[0] for word in words}
        if not head or flags & _NO_TEST_RUN or (piped and not flags & {"v", "json"}):
            return None
        # The cache does not know of files that a test's own child processes read.
        ours = [flag for name, flag in (("json", "-json"), ("count", "-count=1")) if name not in flags]
        at = head[0].count("\0")
        return cls([*argv[:at], *ours, *argv[at:]], flags)

    def read(self, line: str) -> tuple[int, str]:
        """Takes a line of output, and gives a descriptor and what to write to it."""
        try:
            event = json.loads(line)
            action, text = event["Action"], event.get("Output", "")
        except (ValueError, KeyError, TypeError):
            event, action, text = {}, "", line
        key = package, test = event.get("Package") or event.get("ImportPath", ""), event.get("Test", "")
        if not test and (broken := _NOT_BUILT.match(text)):  # no event before Go 1.24
            self._results[broken[1], ""] = "uncollected"
        if text.startswith("panic: ") or not _FRAME.match(text):
            self._first.setdefault(key, text.strip())
        if action == "run":
            self._results.setdefault(key, None)
        elif action in _STATUS and self._results.get(key) not in ("failed", "uncollected"):
            self._results[key] = _STATUS[action]
        if "FailedBuild" in event:
            self._first[key] = self._first.get((event["FailedBuild"], ""), "")
        if self._json or not action:
            return 1, line
        if action == "build-output":
            return 2, text
        return 1, text if self._verbose else self._brief(package, test, action, text)

    def _brief(self, package: str, test: str, action: str, text: str) -> str:
        """As without -v: a package's verdict, and before it the output of the tests that did not end well."""
        held = self._held[package]
        if test and action in ("pass", "skip"):
            if self._results[package, test] != "failed":
                held.pop(test, None)
        elif not test and action in _STATUS:
            own = held.pop("", deque())
            del self._held[package]
            if action != "fail":
                return "".join([line for line in own if _VERDICT.match(line)][-1:])
            return "".join(line for lines in (*held.values(), own) for line in lines)
        elif text and not text.startswith("=== "):
            lines = held.setdefault(test, deque(maxlen=_KEPT_LINES))
            if test and text.lstrip().startswith("--- FAIL: ") and len(lines) < _KEPT_LINES:
                lines.appendleft(text)
            else:
                lines.append(text)
        return ""

    def rows(self, ask: Callable[[list[str]], str]) -> list[Row] | None:
        moved = re.search(r"\0-C[=\0]([^\0]+)", "\0".join(self.argv[:4]))
        listed = ask([self.argv[0], *(["-C", moved[1]] if moved else []), "list", "-m", "-f", "{{.Path}} {{.Dir}}"])
        modules = dict(line.split(" ", 1) for line in listed.splitlines() if " " in line)
        if named := [word for word in self.argv if word.endswith(".go")]:
            modules["command-line-arguments"] = os.path.abspath(Path(moved[1] if moved else "", named[0]).parent)
        tested = {package for package, test in self._results if test}
        folders = {package: _folder(package, modules) for package, _ in self._results}
        rows = []
        for (package, test), status in self._results.items():
            folder, message = folders[package], self._first.get((package, test), "")
            if test:
                self.cut_short |= status is None
                top, _, sub = test.partition("/")
                path = _definitions(folder).get(top, folder)
                name = ("" if folder else f"{package}::") + (f"{top}[{sub}]" if sub else top)
                rows.append(Row(path, name, status or "failed", message))
            elif status in ("failed", "uncollected") and package not in tested:
                rows.append(Row(folder, "" if folder else package, "uncollected", message))
        return rows if self._results else None


def _folder(package: str, modules: dict[str, str]) -> str:
    module = max((name for name in modules if f"{package}/".startswith(f"{name}/")), key=len, default="")
    return modules[module] + package[len(module) :] if module and modules[module] else ""


@cache
def _definitions(folder: str) -> dict[str, str]:
    paths = sorted(Path(folder).glob("*_test.go"), reverse=True) if folder else []
    pattern = re.compile(r"^func ((?:Test|Example|Fuzz)\w*)\(", re.MULTILINE)
    return {name: str(path) for path in paths for name in pattern.findall(path.read_text("utf-8", errors="replace"))}
