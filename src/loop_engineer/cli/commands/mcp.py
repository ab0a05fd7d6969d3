"""`mcp`: the MCP server."""

import click


@click.command("mcp")
def command() -> None:
    """Serve MCP on standard input and output, so that an agent can start and follow headless runs."""
    from loop_engineer.mcp_server.server import serve

    serve()
