"""`install`: put the skill, the agents, a context file and the stop hook into hosts."""

import click

from loop_engineer.cli import installing
from loop_engineer.hosts import after_install, install


@click.command("install")
@installing.install_options
@click.option("--update", is_flag=True, help="Render the files again for every host that is installed.")
@click.option("--no-hooks", is_flag=True, help="Leave hooks and plugins out. Loops work without them.")
@click.option("--allow", is_flag=True, help="Edit the host's settings so that next, status and note need no approval.")
def command(project: bool, as_json: bool, **flags: bool) -> None:
    """Install into coding agents. With no host named: Claude Code."""
    scope, options = installing.scope_of(project), install.Options(*(flags[name] for name in install.Options._fields))
    names = installing.named(flags) or ([] if options.update else [installing.DEFAULT_HOST])
    done = install.install(scope, names, options)
    notes = {one.owner.host: after_install.after_install(scope, one) for one in done.installs}
    if as_json:
        installing.print_json(scope, done, options.dry_run, notes)
    elif done.installs:
        print(installing.account(done, options.dry_run, notes))
    else:
        print("Nothing is installed yet, so there is nothing to update. Name a host, as in `install --cursor`.")
