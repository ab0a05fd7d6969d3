"""Render what an install consists of: whole files, marked blocks and JSON entries."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from loop_engineer import __version__
from loop_engineer.base import system, templates
from loop_engineer.base.data import RoleText, roles
from loop_engineer.hosts.catalog import File, Host, Part, Table

PROGRAM = "loop-engineer"
PLUGIN_VARIABLE = "LOOP_ENGINEER_PLUGIN"  # names the host whose plugin started us, and so holds our agents
Kind = Literal["file", "block", "entry"]
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


class Choices(NamedTuple):
    """How a host is installed."""

    program: str | None  # an absolute path; None at project scope, whose files get committed
    hooks: bool = True
    allow: bool = False


class Piece(NamedTuple):
    pattern: str  # its path, as the data file has it
    kind: Kind
    text: str  # for an entry, its JSON
    file: File

    @property
    def rule(self) -> str:
        """The text of an entry that is a permission. A hook's entry is an object, and has none."""
        return str(json.loads(self.text)) if self.kind == "entry" and self.text.startswith('"') else ""


def pieces(host: Host, choices: Choices) -> Iterator[Piece]:
    for file in host.files:
        pattern = file.user if choices.program else file.project
        if not pattern or (file.part == "hook" and not choices.hooks) or (needs_allow(file) and not choices.allow):
            continue
        yield from rendered(host, file, pattern, choices)


def needs_allow(file: File) -> bool:
    return file.part == "approval" and file.format == "entries"


def rendered(host: Host, file: File, pattern: str, choices: Choices, quoted: str | None = None) -> Iterator[Piece]:
    """`quoted` is the program as a hook's shell must read it, where that is not its plain path."""
    program = choices.program or PROGRAM
    values: Table = {
        "program": quoted or in_a_shell(program, cmd=host.hooks_in_cmd),
        "version": __version__,
        "null": None,
    }
    if file.part == "agent":
        for role in _roles():
            data = fill(file.data, values | _role_values(host, role))
            yield Piece(pattern.replace("{role}", role.name), "file", _text(file, data, role.body + "\n"), file)
    elif file.format == "entries":
        yield from (
            Piece(pattern, "entry", json.dumps(fill(entry, values), sort_keys=True), file) for entry in file.entries
        )
    elif file.format == "template":
        literal = json.dumps(program, ensure_ascii=False)
        yield Piece(pattern, "file", templates.render(file.template, program_json=literal, version=__version__), file)
    else:
        data = fill(file.data | (file.with_hooks if choices.hooks else {}), values)
        if file.part == "skill":
            data = {"name": PROGRAM, "description": templates.render("hosts/description.txt.j2").strip(), **data}
        text = _text(file, data, _body(file.part, choices.program))
        yield Piece(pattern, "block" if file.format == "block" else "file", text, file)


def in_a_shell(program: str, *, cmd: bool = False) -> str:
    """On Windows, as `cmd` reads it, or else as both PowerShell and Git Bash do: a host may use either.

    PowerShell takes a word that starts with a quote for text, not for a program, so the quote opens after the drive.
    """
    if not system.WINDOWS:
        return shlex.quote(program)
    if re.fullmatch(r"[\w.:/~-]+", program):
        return program
    if re.search("[$`%]", program):  # expanded even between double quotes
        return PROGRAM
    return f'"{program}"' if cmd else re.sub(r"^(.*?/+)(.*)", r'\1"\2"', program)


def fill(value: Any, values: Mapping[str, Any]) -> Any:
    """A placeholder that stands alone keeps its value's type, and a list is spread into the list around it."""
    if isinstance(value, dict):
        return {key: filled for key, inner in value.items() if (filled := fill(inner, values)) != {}}
    if isinstance(value, list):
        items = [fill(inner, values) for inner in value]
        return [one for item in items for one in (item if isinstance(item, list) else [item])]
    if not isinstance(value, str):
        return value
    whole = _PLACEHOLDER.fullmatch(value)
    return values[whole[1]] if whole else _PLACEHOLDER.sub(lambda found: values[found[1]], value)


def has_agents(host: Host, project: Path) -> bool:
    patterns = [place for file in host.files if file.part == "agent" for place in (file.user, file.project)]
    return any(
        all(host.place(pattern.replace("{role}", role.name), project).is_file() for role in _roles())
        for pattern in patterns
    )


_roles = cache(roles)


def _role_values(host: Host, role: RoleText) -> Table:
    withheld = [tool for ability, tools in host.tools.items() if ability not in role.abilities for tool in tools]
    return {
        "role": role.name,
        "description": role.description,
        "body": role.body + "\n",
        "granted": [tool for ability in role.abilities for tool in host.tools.get(ability, ())],
        "withheld": withheld,
        "denied": dict.fromkeys(withheld, "deny"),
    }


def _body(part: Part, program: str | None) -> str:
    if part == "skill":
        return templates.render("skill.md.j2", program=program and in_a_shell(program))
    return templates.render("hosts/context.md.j2") if part == "context" else ""


def _text(file: File, data: Table, body: str) -> str:
    if file.format == "json":
        return json.dumps(data, indent=2) + "\n"
    if file.format == "toml":
        import tomli_w

        return tomli_w.dumps(data, multiline_strings=True)
    if not data:
        return "\n" * (file.format == "block") + body
    return f"---\n{_front_matter(data)}---\n\n{body}"


def _front_matter(data: Table) -> str:
    """As Prettier would write it, and with one line a value: Cursor's parser is not full YAML."""
    import yaml

    class Dumper(yaml.SafeDumper):
        def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
            super().increase_indent(flow, indentless=False)

        def choose_scalar_style(self) -> str:
            return str(super().choose_scalar_style()).replace("'", '"')

    return yaml.dump(data, Dumper=Dumper, sort_keys=False, allow_unicode=True, width=10**6)
