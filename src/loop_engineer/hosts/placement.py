"""Decide where each piece of some installs goes, so that none hides a user's file or doubles the skill."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from loop_engineer.base.errors import UserError
from loop_engineer.hosts import catalog, host_config
from loop_engineer.hosts.catalog import Host
from loop_engineer.hosts.manifest import Install, Owner, Scope, Slot
from loop_engineer.hosts.render import Choices, Piece, pieces


class Wanted(NamedTuple):
    piece: Piece
    owners: tuple[Owner, ...]


class LeftOut(NamedTuple):
    owner: Owner
    path: Path
    why: str


class Layout(NamedTuple):
    wanted: dict[Slot, Wanted]
    left_out: list[LeftOut]


def lay_out(scope: Scope, installs: Sequence[Install], leaving: Collection[Path]) -> Layout:
    """`leaving` are the real paths of our files that will go unless they are wanted again."""
    strict = {host.title: places(host, scope.project) for host in catalog.hosts() if host.skills.one_copy}
    skills = {path for places in strict.values() for path in places if path.is_file() and path not in leaving}
    layout = Layout({}, [])
    # A host that bears only one copy comes last, since it can use another host's.
    for install in sorted(installs, key=lambda one: catalog.host(one.owner.host).skills.one_copy):
        owner, host = install.owner, catalog.host(install.owner.host)
        home = Path(owner.home) if owner.home else None
        for piece in pieces(host, Choices(install.program, install.hooks, install.allow)):
            path, *others = (host.place(name, scope.project, home) for name in (piece.pattern, *piece.file.instead))
            why = None
            if piece.file.part == "skill":
                path = next((one for one in (path, *others) if not _doubles(one, skills, strict)), path)
                if not (why := _doubles(path, skills, strict)):
                    skills.add(real(path))
            elif piece.kind == "block":
                path = next((other for other in others if other.is_file()), path)
                hidden = [name for name in piece.file.hides if (scope.project / name).exists()]
                if hidden and (not path.exists() or real(path) in leaving):
                    why = f"it would hide your {hidden[0]} from some hosts"
            if why:
                layout.left_out.append(LeftOut(owner, path, why))
            else:
                slot = Slot(scope.name(path), piece.kind, piece.file.keys, piece.rule)
                earlier = layout.wanted[slot].owners if slot in layout.wanted else ()
                layout.wanted[slot] = Wanted(piece, (*earlier, owner))
    return layout


def _doubles(path: Path, skills: set[Path], strict: dict[str, set[Path]]) -> str | None:
    copy = real(path)
    for title, places in strict.items():
        if copy in places and (others := sorted(skills & places - {copy})):
            return f"{title} already sees {others[0]}, and would load neither of two copies"
    return None


SKILL = "loop-engineer/SKILL.md"


def folders(host: Host, project: Path) -> list[Path]:
    """Its skill folders when it is started in `project`, each once however it is linked."""
    found = [host.place(pattern, folder) for pattern in host.skills.folders for folder in _up_to_git_top(project)]
    if more := host.skills.more:
        with suppress(UserError):  # then the host cannot read the setting either
            extra = host_config.listed(host.place(more.file, project), more.keys)
            found += [host.folder / os.path.expanduser(os.path.expandvars(name)) for name in extra]
    return list(dict.fromkeys(map(real, found)))


def places(host: Host, project: Path) -> set[Path]:
    return {real(folder / SKILL) for folder in folders(host, project)}


def seen(host: Host, project: Path) -> list[Path]:
    return sorted(path for path in places(host, project) if path.is_file())


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _up_to_git_top(project: Path) -> list[Path]:
    upward = [project, *project.parents]
    top = next((number for number, folder in enumerate(upward) if (folder / ".git").exists()), 0)
    return upward[: top + 1]
