"""The MCP server: a thin front end over `api` and `views`."""
