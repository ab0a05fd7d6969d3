"""`gui` and `mcp`: the dashboard and the MCP server."""

from pathlib import Path

import click

from loop_engineer.api import projects


@click.command("gui")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="Default: 4317, or a free one if it is taken.")
@click.option("--no-open", is_flag=True, help="Print the address, and open no browser.")
def gui_command(port: int | None, no_open: bool) -> None:
    """Watch, start, stop and resume this project's loops in a browser."""
    from loop_engineer.web.server import Dashboard

    dashboard = Dashboard(projects.root_to_serve(Path.cwd()), port)
    print(f"{dashboard.url}\nKeep that address to yourself. Ctrl-C closes the dashboard; loops go on.", flush=True)
    if not no_open:
        dashboard.show()
    dashboard.serve()


@click.command("mcp")
def mcp_command() -> None:
    """Serve MCP on standard input and output, so that an agent can start and follow headless runs."""
    from loop_engineer.mcp_server.server import serve

    serve()
