"""`gui`: the dashboard."""

from pathlib import Path

import click

from loop_engineer.core import prepare
from loop_engineer.git.command import repository
from loop_engineer.store import project


@click.command("gui")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="Default: 4317, or a free one if it is taken.")
@click.option("--no-open", is_flag=True, help="Print the address, and open no browser.")
def command(port: int | None, no_open: bool) -> None:
    """Watch, start, stop and resume this project's loops in a browser."""
    from loop_engineer.web.server import Dashboard

    dashboard = Dashboard(_root(Path.cwd()), port)
    print(f"{dashboard.url}\nKeep that address to yourself. Ctrl-C closes the dashboard; loops go on.", flush=True)
    if not no_open:
        dashboard.show()
    dashboard.serve()


def _root(cwd: Path) -> Path:
    """The page starts runs, so it never takes a `loop-stack/` from above the repository."""
    near, repo = project.nearest(cwd), repository(cwd)
    return near if near and (not repo or near.is_relative_to(repo.top)) else prepare.root_for(cwd)
