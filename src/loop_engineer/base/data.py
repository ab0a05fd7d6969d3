"""The four data folders, inside the package in a wheel and at the top of a checkout; and the roles in `agents/`."""

from pathlib import Path
from typing import NamedTuple

_PACKAGE = Path(__file__).parent.parent
_ROOT = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent.parent

TEMPLATES = _ROOT / "skill_templates"
ROLES = _ROOT / "agents"
KNOWLEDGE = _ROOT / "knowledge_sources"
HOSTS = _ROOT / "installers"


class RoleText(NamedTuple):
    name: str
    description: str
    abilities: tuple[str, ...]  # of: read, write, edit, shell, web
    body: str


def role(name: str) -> RoleText:
    _, header, body = (ROLES / f"{name}.md").read_text("utf-8").split("---\n", 2)
    fields = dict(line.split(": ", 1) for line in header.splitlines())
    return RoleText(name, fields["description"], tuple(fields["abilities"].split(", ")), body.strip())


def roles() -> list[RoleText]:
    return [role(path.stem) for path in sorted(ROLES.glob("*.md"))]
