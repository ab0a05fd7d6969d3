"""What is left for the user to do after an install."""

from contextlib import suppress
from pathlib import Path

from loop_engineer.base.errors import UserError
from loop_engineer.hosts import catalog, host_config
from loop_engineer.hosts.editing import is_our_hook
from loop_engineer.hosts.manifest import Install, Scope
from loop_engineer.hosts.render import fill, needs_allow


def after_install(scope: Scope, install: Install) -> list[str]:
    host = catalog.host(install.owner.host)
    files = [file for file in host.files if (file.user if scope.user else file.project)]
    notes = [] if scope.user or not host.project_note else [host.project_note]
    if any(file.part == "skill" for file in files):
        notes.append(f"Start {host.title} afresh in your project, and type {host.start}")
    if how := consent_due(scope, install):
        notes.append(how)
    if not install.allow and any(map(needs_allow, files)):
        notes.append("To be asked less during a loop, install with --allow, which adds to the host's settings.")
    return notes


def consent_due(scope: Scope, install: Install) -> str | None:
    """How to switch the stop hook on, if the host waits for the user's word."""
    host = catalog.host(install.owner.host)
    consent, hook = host.stop.consent, next((file for file in host.files if file.part == "hook"), None)
    if not (consent and hook and install.hooks and (pattern := hook.user if scope.user else hook.project)):
        return None
    home = Path(install.owner.home) if install.owner.home else None
    path, agreed, entries = host.place(pattern, scope.project, home), [], []
    with suppress(UserError):
        agreed = host_config.listed(host.place(consent.file, scope.project, home), consent.keys)
        entries = host_config.members(path, hook.keys) if hook.keys else []
    index = next((index for index, entry in enumerate(entries) if is_our_hook(entry)), 0)
    return None if fill(consent.name, {"hook_file": str(path), "hook_index": str(index)}) in agreed else consent.how
