"""Notice when a host's own restrictions get in a loop's way."""

import re
from contextlib import suppress
from pathlib import Path

from loop_engineer.base import files
from loop_engineer.base.errors import UserError
from loop_engineer.engine.state import State
from loop_engineer.git import command as git
from loop_engineer.hosts.catalog import Host, Sandbox
from loop_engineer.store.paths import STACK, Folder

_UNIGNORED = re.compile(rf"^!(\*\*/|/)?{STACK}(/|/\*\*)? *$", re.MULTILINE)


def hidden_briefs(host: Host, root: Path) -> tuple[str, str] | None:
    """The cause and the fix, if git's ignore rules would keep the host from reading its briefs."""
    if not host.unignore_file or not git.ignored(root, [f"{STACK}/any loop/steps/001-planner.md"]):
        return None
    with suppress(UserError):
        if _UNIGNORED.search(files.read_text(root / host.unignore_file, files.MB)):
            return None
    text = f"git ignores {STACK}/, so {host.title} cannot read a loop's briefs."
    return text, f"Add the line `!{STACK}/` to {root / host.unignore_file}."


def newly_sandboxed(folder: Folder, state: State, sandbox: Sandbox) -> bool:
    """Does a failed check show a sign of the host's sandbox, for the first time?"""
    runs = [run for _, gate in state.gates[-2:] for run in gate.runs if run.status != "passed"]
    logs = (path.read_bytes() for run in runs if (path := folder.path / run.log).is_file())
    return "sandbox" not in state.warnings.values() and any(
        sign.encode() in log for log in logs for sign in sandbox.signs
    )
