"""Offer the tools over stdio. What a model reads about them is in `descriptions.toml`."""

import functools
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent, ToolAnnotations

from loop_engineer import __version__
from loop_engineer.base.errors import UserError, explained
from loop_engineer.mcp_server import tools


class _Server(MCPServer):
    async def call_tool(self, name: str, arguments: dict[str, Any], *more: Any, **named: Any) -> Any:
        """The SDK drops an argument that it does not know, so a misspelt `dry_run` or limit would cost money."""
        for tool in await self.list_tools():
            known = tool.input_schema["properties"]
            if tool.name == name and (unknown := arguments.keys() - known):
                raise ToolError(f"{name} has no argument {min(unknown)[:80]!r}. Its arguments: {', '.join(known)}.")
        return await super().call_tool(name, arguments, *more, **named)


def serve() -> None:
    texts = tomllib.loads(Path(__file__).with_name("descriptions.toml").read_text("utf-8"))
    server = _Server("loop-engineer", instructions=texts["server"], version=__version__, log_level="WARNING")
    for tool in (*tools.READING, *tools.ACTING):
        hints = ToolAnnotations(read_only_hint=tool in tools.READING)
        server.add_tool(_answering(tool), description=texts[tool.__name__], annotations=hints, structured_output=False)
    server.run()


def _answering(tool: Callable[..., object]) -> Callable[..., CallToolResult]:
    """The SDK hides the text of any error but its own."""

    @functools.wraps(tool)
    def call(**arguments: object) -> CallToolResult:
        try:
            with explained():
                text = msgspec.json.encode(tool(**arguments)).decode()
        except UserError as error:
            raise ToolError(str(error)) from error
        return CallToolResult(content=[TextContent(text=text)], structured_content=msgspec.json.decode(text))

    return call
