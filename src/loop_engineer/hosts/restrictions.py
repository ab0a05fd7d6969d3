"""Notice when git's ignore rules would keep a host from reading its briefs."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from loop_engineer.base import files
from loop_engineer.base.errors import UserError
from loop_engineer.git import command as git
from loop_engineer.hosts.catalog import Host
from loop_engineer.store.paths import STACK

_UNIGNORED = re.compile(rf"^!(\*\*/|/)?{STACK}(/|/\*\*)? *$", re.MULTILINE)


class Blind(NamedTuple):
    text: str
    fix: str


def of(host: Host, root: Path) -> Blind | None:
    if not host.unignore_file or not git.ignored(root, [f"{STACK}/loop/steps/001-planner.md"]):
        return None
    with suppress(UserError):
        if _UNIGNORED.search(files.read_text(root / host.unignore_file, files.MB)):
            return None
    text = f"git ignores {STACK}/, so {host.title} cannot read a loop's briefs."
    return Blind(text, f"Add the line `!{STACK}/` to {root / host.unignore_file}.")
