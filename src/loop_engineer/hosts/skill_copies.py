"""Find the copies of our skill that a host would load."""

import os
from contextlib import suppress
from pathlib import Path

from loop_engineer.base.errors import UserError
from loop_engineer.hosts import host_config
from loop_engineer.hosts.catalog import Host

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
