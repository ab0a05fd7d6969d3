"""`uninstall`: take out what `install` put in."""

import click

from loop_engineer.cli import installing
from loop_engineer.hosts import install


@click.command("uninstall")
@installing.install_options
def command(project: bool, dry_run: bool, force: bool, as_json: bool, **flags: bool) -> None:
    """Remove our files from coding agents. With no host named: Claude Code. Loops are left alone."""
    scope, names = installing.scope_of(project), installing.named(flags) or [installing.DEFAULT_HOST]
    done = install.uninstall(scope, names, install.Options(dry_run, force))
    notes: dict[str, list[str]] = {one.owner.host: [] for one in done.installs}
    if as_json:
        installing.print_json(scope, done, dry_run, notes)
    elif done.installs:
        print(installing.account(done, dry_run, notes))
    else:
        place = "for this user. For a project's files, add --project" if scope.user else f"in {scope.project}"
        print(f"Nothing is installed for {', '.join(names)} {place}.")
