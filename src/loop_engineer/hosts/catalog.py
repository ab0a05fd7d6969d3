"""What we know of each host, as read from `installers/<host>.toml`."""

import os
import tomllib
from functools import cache
from pathlib import Path
from typing import Any, Literal

import msgspec

from loop_engineer.base.data import HOSTS
from loop_engineer.engine.schedule import DEFAULT_WIDTH

Part = Literal["skill", "agent", "context", "hook", "approval", "support"]
Table = dict[str, Any]


class _Data(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Home(_Data, frozen=True):
    default: str
    variable: str = ""
    below: str = ""  # the host's folder inside the one that the variable names
    windows: str = ""


class Dispatch(_Data, frozen=True):
    dispatch: str  # the start of a sentence that names its subagent tool and arguments
    wait: str = ""
    fallback: str = ""  # its built-in agent that can do any step
    width: int = DEFAULT_WIDTH
    suffix: str = ".json"
    patience: float = 90


class Setting(_Data, frozen=True):
    """A value in one of the host's own JSON, TOML or YAML files."""

    file: str
    keys: tuple[str, ...]


class Consent(Setting, frozen=True):
    """The hook runs only once the user has agreed; the setting then lists `name`."""

    name: str
    how: str


class Stop(_Data, frozen=True):
    """How to read the object that the host gives its stop hook, and how to answer."""

    conversation: tuple[str, ...]  # keys that may hold the conversation's id
    refusal: Table
    only_if: dict[str, list[Any]] = {}  # what marks a stop as the model's own choice
    tasks: str = ""  # the key that lists background work
    always_background: bool = False  # it says nothing of its subagents, so an unanswered step counts as running
    once: str = ""  # a key whose value differs between stops, and not between two hooks of one stop
    consent: Consent | None = None


class Skills(_Data, frozen=True):
    folders: tuple[str, ...]  # all that it loads, other hosts' included
    more: Setting | None = None
    one_copy: bool = False  # seeing a skill twice, it loads neither


class Inventory(_Data, frozen=True):
    mcp: tuple[Setting, ...]
    instructions: tuple[str, ...]


class Sandbox(_Data, frozen=True):
    signs: tuple[str, ...]  # in the output of a check that it stopped
    advice: str


class File(_Data, frozen=True):
    """A file of ours or, as `block` and `entries`, our share of one. `pieces.py` fills the {placeholders}."""

    part: Part
    format: Literal["markdown", "json", "toml", "template", "block", "entries"] = "markdown"
    user: str = ""
    project: str = ""
    data: Table = {}  # the frontmatter, or the content; for entries, what a new file starts with
    with_hooks: Table = {}  # more of it, unless hooks are off
    template: str = ""
    keys: tuple[str, ...] = ()  # the way to the list that takes the entries
    entries: tuple[Any, ...] = ()
    instead: tuple[str, ...] = ()  # for a block, files that the host prefers; for a skill, other places for it
    hides: tuple[str, ...] = ()  # the user's files that a host would stop loading if this one were created


class Host(_Data, frozen=True):
    name: str
    title: str
    programs: tuple[str, ...]
    start: str  # what the user types
    marker: str  # a variable that is set in its shell
    home: Home
    orchestrator: Dispatch
    stop: Stop
    skills: Skills
    inventory: Inventory
    files: tuple[File, ...]
    conversation: str = ""  # the variable that holds the conversation's id
    tools: dict[str, tuple[str, ...]] = {}  # its names for each of a role's abilities
    approval: Table = {}  # the answer by which a hook approves a command
    sandbox: Sandbox | None = None
    unignore_file: str = ""  # it cannot read what git ignores, unless this file says otherwise
    project_note: str = ""
    hooks_in_cmd: bool = False  # on Windows; the others run a hook in PowerShell or Git Bash

    @property
    def folder(self) -> Path:
        """Where it keeps the user's files."""
        if moved := os.environ.get(self.home.variable):
            return Path(os.path.abspath(os.path.expanduser(moved)), self.home.below)
        if os.name == "nt" and self.home.windows:
            return Path(os.path.expandvars(self.home.windows))
        return Path(self.home.default).expanduser()

    def place(self, pattern: str, project: Path, home: Path | None = None) -> Path:
        """A path of the data file: below {home} or ~, or else in the project."""
        if pattern.startswith("{home}/"):
            return Path(os.path.normpath((home or self.folder) / pattern.removeprefix("{home}/")))
        return project / os.path.expanduser(pattern)


def names() -> list[str]:
    return sorted(path.stem for path in HOSTS.glob("*.toml"))


@cache
def host(name: str) -> Host:
    return msgspec.convert({"name": name, **tomllib.loads((HOSTS / f"{name}.toml").read_text("utf-8"))}, Host)


def hosts() -> list[Host]:
    return [host(name) for name in names()]


def surrounding() -> Host | None:
    """The host whose shell we run in. Each passes on an outer host's variables, so two markers tell nothing."""
    found = [one for one in hosts() if os.environ.get(one.marker)]
    return found[0] if len(found) == 1 else None
