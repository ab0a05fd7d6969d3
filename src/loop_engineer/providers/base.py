"""What a provider is: how to call one host's command line, and how to read what it prints."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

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
    checkout: Path  # the user's own folder, which their settings may name
    schema: Callable[[bool], Json] = lambda strict: {}  # of the result
    sandbox: Literal["ours", "its own"] | None = None

    @property
    def pointer(self) -> str:
        """The prompt for a host that reads no standard input: an argument cannot hold every brief."""
        return render("pointer.txt.j2", brief=self.brief.as_posix()).strip()


class Launch(NamedTuple):
    args: list[str]
    env: Mapping[str, str] = {}
    stdin: bool = True  # the brief is on it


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


class Entry(NamedTuple):
    """A line of a transcript."""

    kind: Literal["says", "does", "gets", "is denied", "notes"]
    text: str


class Provider(NamedTuple):
    name: str
    program: str
    launch: Callable[[Call], Launch]
    read: Callable[[Output], Reply]
    login: tuple[str, ...] = ()  # the arguments of its own login, where that needs no terminal
    login_hint: str = ""
    install_hint: str = ""
    server: str = ""  # the program of the model server that it calls, which may be on another machine
    has_version: bool = True  # it takes --version
    status: tuple[str, ...] = ()  # the arguments that ask whether it is logged in
    logged_in: Callable[[Output], bool | None] = lambda output: None
    key_variables: tuple[str, ...] = ()  # these bill per token
    takes_effort: bool = False
    reports_cost: bool = False
    streams: bool = True  # silence means that it hangs
    can_withhold_shell: bool = True
    caveat: str | Callable[[], str] = ""  # what it forbids or lacks
    denial: str = ""  # a pattern for the words on standard error by which it refuses a command
    describe: Callable[[Json], Iterable[Entry] | None] = lambda event: None  # None for an event that it does not know
    counts: Callable[[Json], bool] = lambda event: False  # `read` needs this event, however early it came
    uses: str = ""  # which of the user's own settings are on in a call
    project_settings: tuple[str, ...] = ()  # where they are in a project
    home: Callable[[], Iterable[Path]] = tuple  # the folders that it writes to
    guarded: tuple[str, ...] = ()  # the settings in those, which could name a command to run outside the sandbox
    has_sandbox: bool = False


def json_object(text: str) -> Json:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), dict):
            return value
    return {}


def last(events: list[Json], kind: str) -> Json:
    return next((event for event in reversed(events) if event.get("type") == kind), {})


def action(tool: object, arguments: object) -> str:
    """A tool's call in a line: its command or path, where it has one."""
    if isinstance(arguments, dict):
        keys = ("command", "file_path", "filePath", "path", "pattern", "url", "query")
        arguments = next(
            (arguments[key] for key in keys if arguments.get(key)), json.dumps(arguments, ensure_ascii=False)
        )
    return f"{tool} {arguments or ''}".strip()


def folder(variable: str, usual: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / usual)


def holds(folders: Iterable[str], path: Path) -> bool:
    return any(path.is_relative_to(one) for one in folders if os.path.isabs(one))


def option(name: str, value: str | None) -> list[str]:
    return [name, value] if value else []


def total(rows: list[Json], *keys: str) -> int | None:
    """None where the host gave no figure."""
    figures = [row[key] for row in rows for key in keys if isinstance(row.get(key), int)]
    return sum(figures) if figures else None


def settings_in(path: Path) -> Json:
    """A host's own file, as JSON or TOML. The host will say so if it is broken."""
    with suppress(OSError, ValueError):
        text = path.read_text("utf-8-sig")
        return tomllib.loads(text) if path.suffix == ".toml" else json_object(re.sub(r"(?m)^\s*//.*", "", text))
    return {}
