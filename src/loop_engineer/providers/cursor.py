"""Cursor's CLI, from its documentation."""

import json
from collections.abc import Iterator

from loop_engineer.engine.types import Usage
from loop_engineer.providers.base import (
    Call,
    Entry,
    Json,
    Launch,
    Output,
    Provider,
    Reply,
    action,
    folder,
    json_object,
    last,
    option,
    total,
)


def launch(call: Call) -> Launch:
    """`--force` allows what the user has not denied. Without it no address is fetched, and in ask mode nothing runs."""
    rights = [
        *([] if call.write or call.shell else ["--mode", "ask"]),
        *(["--force"] if call.shell or (call.web and not call.write) else []),
    ]
    rights += ["--sandbox", "enabled"] if call.sandbox == "its own" else []
    args = ["-p", "--trust", *rights, "--output-format", "stream-json", "--workspace", str(call.workdir)]
    model = f"{call.model}[effort={call.effort}]" if call.model and call.effort else call.model
    return Launch([*args, "--add-dir", str(call.stack), *option("--model", model), call.pointer])


def describe(event: Json) -> Iterator[Entry]:
    if event.get("type") == "assistant":
        yield Entry("says", "".join(part.get("text", "") for part in event.get("message", {}).get("content", ())))
    for tool, facts in event.get("tool_call", {}).items():
        if event.get("subtype") == "started":
            yield Entry("does", action(tool.removesuffix("ToolCall"), facts.get("args")))
        else:
            result = facts.get("result", {})
            yield Entry("is denied", "") if "rejected" in result else Entry("gets", json.dumps(result))


def read(output: Output) -> Reply:
    events = output.events()
    result = last(events, "result")
    if not result or result.get("is_error"):
        return Reply(error=result.get("result") or output.complaint)
    # `result` runs all of the agent's messages together, so take the last one from the stream.
    parts = last(events, "assistant").get("message", {}).get("content", [])
    text = "".join(part.get("text", "") for part in parts) or result.get("result", "")
    counts = [result.get("usage", {})]
    tokens_in = total(counts, "inputTokens", "cacheReadTokens", "cacheWriteTokens")
    return Reply(text, usage=Usage(tokens_in, total(counts, "outputTokens")))


def logged_in(output: Output) -> bool | None:
    return (
        False if "Not logged in" in output.stdout + output.stderr else json_object(output.stdout).get("isAuthenticated")
    )


PROVIDER = Provider(
    "cursor",
    "cursor-agent",  # its other name, `agent`, could be anyone's program
    launch,
    read,
    login=("login",),
    install_hint="Get it from cursor.com/cli.",
    login_hint="Run `cursor-agent login`.",
    status=("status", "--format", "json"),
    logged_in=logged_in,
    key_variables=("CURSOR_API_KEY",),
    takes_effort=True,
    caveat="it takes an effort only with a model",
    describe=describe,
    uses="your rules, hooks, skills, denied commands and approved MCP servers are on",
    project_settings=(".cursor",),
    home=lambda: (folder("CURSOR_CONFIG_DIR", ".cursor"), folder("XDG_CONFIG_HOME", ".config") / "cursor"),
    guarded=("hooks.json", "mcp.json"),
    has_sandbox=True,
)
