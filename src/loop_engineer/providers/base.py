"""What a provider is: how to call one host's command line, and how to read what it prints."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from loop_engineer.base.templates import render
from loop_engineer.engine.types import Usage

Json = dict[str, Any]


class Call(NamedTuple):
    brief: Path
    workdir: Path
    stack: Path  # holds the files that the brief names; it lies outside a worktree
    scratch: Path  # this call's own
    model: str | None
    effort: str | None
    write: bool
    shell: bool
    web: bool
    seconds: float

    @property
    def pointer(self) -> str:
        """The prompt for a host that reads no standard input: an argument cannot hold every brief."""
        return render("pointer.txt.j2", brief=self.brief.as_posix()).strip()


class Launch(NamedTuple):
    """The brief is on standard input."""

    args: list[str]
    env: Mapping[str, str] = {}


class Output(NamedTuple):
    code: int | None  # None while the program still runs
    stdout: str
    stderr: str
    scratch: Path

    def events(self) -> list[Json]:
        return [event for line in self.stdout.split("\n") if (event := json_object(line))]

    def file(self, name: str) -> Json:
        path = self.scratch / name
        return json_object(path.read_text("utf-8", errors="replace")) if path.exists() else {}

    @property
    def complaint(self) -> str:
        """For a program that failed without a structured word."""
        return self.stderr.strip()[-1000:] or f"it gave no result (exit code {self.code})"


class Reply(NamedTuple):
    """`error` holds only the host's own account of a failure, never text that the agent read or wrote."""

    text: str | None = None
    error: str = ""
    status: int | None = None  # HTTP
    reset_at: float | None = None
    usage: Usage = Usage()


class Provider(NamedTuple):
    name: str
    program: str
    launch: Callable[[Call], Launch]
    read: Callable[[Output], Reply]
    login: tuple[str, ...] = ()  # the arguments of its own login, where that needs no terminal
    login_hint: str = ""
    status: tuple[str, ...] = ()  # the arguments that ask whether it is logged in
    logged_in: Callable[[Output], bool | None] = lambda output: None
    key_variables: tuple[str, ...] = ()  # these bill per token
    takes_effort: bool = False
    reports_cost: bool = False
    streams: bool = True  # silence means that it hangs
    can_withhold_shell: bool = True
    caveat: str = ""


def json_object(text: str) -> Json:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), dict):
            return value
    return {}


def last(events: list[Json], kind: str) -> Json:
    return next((event for event in reversed(events) if event.get("type") == kind), {})


def option(name: str, value: str | None) -> list[str]:
    return [name, value] if value else []


def total(rows: list[Json], *keys: str) -> int | None:
    """None where the host gave no figure."""
    figures = [row[key] for row in rows for key in keys if isinstance(row.get(key), int)]
    return sum(figures) if figures else None
