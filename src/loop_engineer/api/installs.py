"""Install into hosts and uninstall from them, with an account of what was done."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from loop_engineer.base.errors import UserError
from loop_engineer.hosts import catalog, manifest
from loop_engineer.hosts import install as installer
from loop_engineer.hosts.catalog import Host, names
from loop_engineer.hosts.install import Done, Options, after_install
from loop_engineer.hosts.manifest import Scope

__all__ = ["Options", "names"]


class Account(NamedTuple):
    scope: Scope
    done: Done
    dry_run: bool
    notes: dict[str, list[str]]  # by host

    def json(self) -> object:
        hosts = [{"host": name, "notes": lines} for name, lines in self.notes.items()]
        scope = "user" if self.scope.user else "project"
        return {"version": 1, "scope": scope, "dry_run": self.dry_run, "hosts": hosts, "changes": self.done.changes}

    def text(self) -> str:
        _, done, dry_run, notes = self
        lines = ["Dry run: nothing was changed."] if dry_run else []
        for name in dict.fromkeys([*notes, *(name for one in done.changes for name in one.hosts)]):
            changes = [one for one in done.changes if name in one.hosts]
            counts = ", ".join(f"{count} {action}" for action, count in Counter(one.action for one in changes).items())
            lines.append(f"{catalog.host(name).title}: {counts or 'nothing to do'}")
            shown = (one for one in changes if one.note or (dry_run and one.action != "unchanged"))
            lines += dict.fromkeys(f"  {one.action} {one.path}{': ' + one.note if one.note else ''}" for one in shown)
            lines += [f"  {line}" for line in notes.get(name, ())]
        return "\n".join(lines)


def install(hosts: list[str], options: Options, project: Path | None) -> Account:
    """In the project, if one is given, and otherwise for the user."""
    done = installer.install(scope := Scope(project or Path.cwd(), user=not project), hosts, options)
    return Account(scope, done, options.dry_run, {one.owner.host: after_install(scope, one) for one in done.installs})


def uninstall(hosts: list[str], options: Options, project: Path | None) -> Account:
    done = installer.uninstall(scope := Scope(project or Path.cwd(), user=not project), hosts, options)
    return Account(scope, done, options.dry_run, {one.owner.host: [] for one in done.installs})


def install_if_missing(host: Host, root: Path) -> list[str]:
    """For a person who names a host that has no install. The loop stands whether or not this works."""
    try:
        if any(
            one.owner.host == host.name for user in (False, True) for one in manifest.load(Scope(root, user)).installs
        ):
            return []
        account = install([host.name], Options(), root)
        added = dict.fromkeys(f"  {one.action} {one.path}" for one in account.done.changes if not one.note)
        undo = f"{manifest.PROJECT_FILE} lists them. To remove them: loop-engineer uninstall --{host.name} --project"
        said = "\n".join([account.text(), *added, undo])
    except (UserError, OSError) as error:
        said = f"That failed: {error}"
    return [f"{host.title} had no install, so it gets one in this project.", said]
