"""`install` and `uninstall`: the skill, the agents, a context file and the stop hook, in each host."""

from pathlib import Path

import click

from loop_engineer.api import installs, projects
from loop_engineer.cli.options import json_option, print_json, stacked

DEFAULT_HOST = "claude"

host_options = stacked(
    *(click.option(f"--{name}", is_flag=True) for name in installs.names()),
    click.option("--all", "every", is_flag=True, help="Every host."),
    click.option("--project", is_flag=True, help="In this project, not in your home folder."),
    click.option("--dry-run", is_flag=True, help="Only say what would change."),
    click.option("--force", is_flag=True, help="Also files that are not ours or were edited, after a backup."),
    json_option,
)


def named(flags: dict[str, bool]) -> list[str]:
    return [name for name in installs.names() if flags["every"] or flags[name]]


@click.command("install")
@host_options
@click.option("--update", is_flag=True, help="Render the files again for every host that is installed.")
@click.option("--no-hooks", is_flag=True, help="Leave hooks and plugins out. Loops work without them.")
@click.option(
    "--allow", is_flag=True, help="Edit the host's settings so that next, status, note and gate need no approval."
)
def install_command(project: bool, as_json: bool, **flags: bool) -> None:
    """Install into coding agents. With no host named: Claude Code."""
    options = installs.Options(*(flags[name] for name in installs.Options._fields))
    names = named(flags) or ([] if options.update else [DEFAULT_HOST])
    account = installs.install(names, options, projects.root_for(Path.cwd()) if project else None)
    if as_json:
        print_json(account.json())
    elif account.notes:
        print(account.text())
    else:
        print("Nothing is installed yet, so there is nothing to update. Name a host, as in `install --cursor`.")


@click.command("uninstall")
@host_options
def uninstall_command(project: bool, dry_run: bool, force: bool, as_json: bool, **flags: bool) -> None:
    """Remove our files from coding agents. With no host named: Claude Code. Loops are left alone."""
    root, names = projects.root_for(Path.cwd()) if project else None, named(flags) or [DEFAULT_HOST]
    account = installs.uninstall(names, installs.Options(dry_run, force), root)
    if as_json:
        print_json(account.json())
    elif account.notes:
        print(account.text())
    else:
        place = f"in {root}" if root else "for this user. For a project's files, add --project"
        print(f"Nothing is installed for {', '.join(names)} {place}.")
