"""What `install` and `uninstall` share: their options, and the account of what they did."""

from collections import Counter
from pathlib import Path

import click
import msgspec

from loop_engineer.cli.goal_options import F
from loop_engineer.hosts import catalog
from loop_engineer.hosts.install import Done
from loop_engineer.hosts.manifest import Scope

DEFAULT_HOST = "claude"


def install_options(function: F) -> F:
    options = [
        *(click.option(f"--{name}", is_flag=True) for name in catalog.names()),
        click.option("--all", "every", is_flag=True, help="Every host."),
        click.option("--project", is_flag=True, help="In this project, not in your home folder."),
        click.option("--dry-run", is_flag=True, help="Only say what would change."),
        click.option("--force", is_flag=True, help="Also files that are not ours or were edited, after a backup."),
        click.option("--json", "as_json", is_flag=True, help="Print one JSON object."),
    ]
    for option in reversed(options):
        function = option(function)
    return function


def named(flags: dict[str, bool]) -> list[str]:
    return [name for name in catalog.names() if flags["every"] or flags[name]]


def scope_of(project: bool) -> Scope:
    if not project:
        return Scope(Path.cwd(), user=True)
    from loop_engineer.core.prepare import root_for

    return Scope(root_for(Path.cwd()), user=False)


def print_json(scope: Scope, done: Done, dry_run: bool, notes: dict[str, list[str]]) -> None:
    hosts = [{"host": name, "notes": lines} for name, lines in notes.items()]
    whole = {"version": 1, "scope": "user" if scope.user else "project", "dry_run": dry_run, "hosts": hosts}
    print(msgspec.json.encode({**whole, "changes": done.changes}).decode())


def account(done: Done, dry_run: bool, notes: dict[str, list[str]]) -> str:
    lines = ["Dry run: nothing was changed."] if dry_run else []
    for name in dict.fromkeys([*notes, *(name for one in done.changes for name in one.hosts)]):
        changes = [one for one in done.changes if name in one.hosts]
        counts = ", ".join(f"{count} {action}" for action, count in Counter(one.action for one in changes).items())
        lines.append(f"{catalog.host(name).title}: {counts or 'nothing to do'}")
        shown = (one for one in changes if one.note or (dry_run and one.action != "unchanged"))
        lines += dict.fromkeys(f"  {one.action} {one.path}{': ' + one.note if one.note else ''}" for one in shown)
        lines += [f"  {line}" for line in notes.get(name, ())]
    return "\n".join(lines)
